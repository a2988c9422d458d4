"""The tasks that a rebuild hands to workers: compressed sizes, of songs alone and in pairs.

A song reaches a worker as its symbols, or as a Song whose file the worker decodes. Either way it
becomes a *signal*: bytes, or 16-bit mono samples of the thesis's 30-second excerpt.
"""

import bz2
import io
import math
from collections.abc import Mapping, Sequence
from itertools import chain, zip_longest

import numpy as np
import soundfile

from tunehound.index.arrays import Floats, Ints
from tunehound.index.audio.decoder import open_audio
from tunehound.index.audio.mixer import Mixer
from tunehound.index.errors import TunehoundError
from tunehound.index.ncd.options import Combination, Compressor
from tunehound.index.profile.loudness import SECONDS, excerpt_start
from tunehound.index.song import Song

Source = bytes | Song

_RATE = 44_100
_FULL_SCALE = 32_767
_WRITE = 16_384  # samples at a time: libsndfile's Vorbis writer puts them all on the stack
_FORMATS = {"flac": ("FLAC", "PCM_16"), "vorbis": ("OGG", "VORBIS")}


def ncd(together: Floats, one: Floats, other: Floats) -> Floats:
    """The thesis's equation 3.4, from compressed sizes."""
    return np.asarray((together - np.minimum(one, other)) / np.maximum(one, other), np.float32)


def compressed_sizes(
    groups: Sequence[Sequence[int]],
    sources: Mapping[int, Source],
    compressor: Compressor,
    combination: Combination,
) -> list[float]:
    """The bytes that each group of one or two sources compresses to; NaN if one is unreadable."""
    signals = {key: _signal(source) for key, source in sources.items()}
    return [
        _size(combine([signals[key] for key in group], combination), compressor)
        if all(len(signals[key]) for key in group)
        else math.nan
        for group in groups
    ]


def combine(signals: Sequence[Ints], combination: Combination) -> Ints:
    """Join signals in one of the ways of the thesis's section 2.2."""
    if combination == "concatenate":
        return np.concatenate(signals)
    longest = max(map(len, signals))
    if combination == "mix":
        padded = [np.pad(signal, (0, longest - len(signal))) for signal in signals]
        mixed: Ints = np.sum(padded, axis=0).clip(-_FULL_SCALE, _FULL_SCALE).astype(np.int16)
        return mixed
    step = math.ceil(longest / SECONDS)  # a second of a whole excerpt
    pieces = [np.split(signal, range(step, len(signal), step)) for signal in signals]
    alternating = [piece for piece in chain(*zip_longest(*pieces)) if piece is not None]
    return combine(alternating, "concatenate")


def _size(signal: Ints, compressor: Compressor) -> float:
    if compressor not in _FORMATS:
        # The level only sets the block size, and a block that is too large is slow to allocate.
        return len(bz2.compress(signal.tobytes(), min(9, 1 + signal.nbytes // 80_000)))
    container, codec = _FORMATS[compressor]
    encoded = io.BytesIO()
    with soundfile.SoundFile(encoded, "w", _RATE, 1, codec, format=container) as file:
        for start in range(0, len(signal), _WRITE):
            file.write(signal[start : start + _WRITE])
    return len(encoded.getbuffer())


def _signal(source: Source) -> Ints:
    if isinstance(source, bytes):
        return np.frombuffer(source, np.uint8)
    try:
        excerpt = _excerpt(source)
    except TunehoundError:
        return np.zeros(0, np.int16)
    return np.asarray(np.rint(excerpt.clip(-1, 1) * _FULL_SCALE), np.int16)


def _excerpt(song: Song) -> Floats:
    start = excerpt_start(song.duration) * _RATE
    stop, parts = start + SECONDS * _RATE, []
    if song.end:
        stop = min(stop, round(song.duration * _RATE))
    with open_audio(song.path, block_seconds=5, start=song.start) as audio:
        mixer = Mixer(audio.rate, audio.channels, _RATE)
        for block in audio.blocks:
            parts.append(mixer.feed(block))
            if sum(map(len, parts)) >= stop:
                break
        parts.append(mixer.feed(np.zeros((0, audio.channels), np.float32), last=True))
    return np.nan_to_num(np.concatenate(parts)[start:stop])
