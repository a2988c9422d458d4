"""Tunehound: name the song that is playing, and keep the music going."""
