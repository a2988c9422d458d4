"""What a song is like as a whole, gathered while it is decoded. Playlists and NCD read it."""
