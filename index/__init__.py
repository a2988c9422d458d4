"""Audio in, knowledge out: analysis, matching, playlists and the store. No sockets, no printing."""
