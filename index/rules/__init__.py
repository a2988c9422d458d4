"""Rules that select songs, in the syntax of beets' queries: `genre:jazz ^year:..1959`."""
