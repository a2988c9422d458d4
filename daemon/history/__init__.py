"""What named sources played: from the audio's own time to rows by the clock, and back out."""
