"""From a file or a stream of samples to Gabor atoms."""
