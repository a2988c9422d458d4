"""Each command's options and help. Every run loads all of this, so it imports nothing heavy."""
