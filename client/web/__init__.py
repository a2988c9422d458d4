"""The page and the HTTP API: a client of the daemon. Start reading at `app.py`."""
