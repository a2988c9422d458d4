"""The wire protocol and the server that speaks it."""
