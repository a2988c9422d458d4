"""What was played: tracklists, the history, radio streams, and the files made of them."""
