"""Playing music through MPD."""
