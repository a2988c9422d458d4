"""Keeping the library in step with the files on disk."""
