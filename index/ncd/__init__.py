"""Normalised compression distance: an offline job, and the table that it publishes."""
