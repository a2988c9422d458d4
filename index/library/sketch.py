"""Knowing a song's audio again when other libraries have decoded and analysed it.

A sound's id holds only while every sample and every atom does. Between releases a decoder's
rounding changes, as does how much of the encoder's padding it drops.
"""

import numpy as np

from tunehound.index.arrays import Ints
from tunehound.index.library.analyse import Sound
from tunehound.index.library.files import Sketch
from tunehound.index.match import points
from tunehound.index.song import Song

PADDING_SECONDS = 0.15  # a frame of AAC at 8 kHz is 0.128

_ROUNDING = 1e-5  # of an RMS; FFmpeg 8.1 and 9.1 differ by up to 2e-7
_MARKS = 32
_FOUND = 0.75  # of the marks; other music has next to none


def sketch_of(song: Song, atoms: bytes) -> Sketch:
    keys = _keys(atoms)
    marks = keys[:: len(keys) // _MARKS + 1]
    return Sketch(song.tags.codec, song.duration, song.rms, tuple(marks.tolist()))


def is_sketch_of(sketch: Sketch, sound: Sound, codec: str) -> bool:
    """Whether a new analysis is of the same audio. A copy in another codec is not."""
    padding = abs(sketch.duration - sound.duration)
    slack = _ROUNDING + 2 * padding / sound.duration  # padding need not be silent
    return bool(
        padding <= PADDING_SECONDS
        and sketch.codec in ("", codec)
        and abs(sketch.rms - sound.profile.rms) <= slack * sketch.rms
        and np.isin(sketch.marks, _keys(sound.atoms)).sum() > _FOUND * len(sketch.marks)
    )


def _keys(atoms: bytes) -> Ints:
    song = points.unpack(atoms)
    return song["frame"].astype(np.int64) * points.CELLS + song["cell"]
