"""Which songs follow a song: the models of the thesis "Novel Approaches in Audio Similarity".

A *row* numbers one sound of the library; files that decode alike share it. A *ranking* yields rows
with their scores, best first. Models make rankings, and a line-up picks songs from them.
"""
