"""The wire protocol: typed messages to and from frames, with no I/O. See docs/protocol.md."""
