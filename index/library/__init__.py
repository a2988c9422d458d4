"""The songs that a daemon knows: on disk, in memory, and as queries see them."""
