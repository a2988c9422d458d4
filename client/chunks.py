"""The audio that a caller gives: arrays of samples, and gaps between them."""

from typing import Any, NamedTuple

lazy import numpy as np

from tunehound.daemon.protocol import limits
from tunehound.index.errors import Code, TunehoundError


class Gap(NamedTuple):
    """Stands in a stream for samples that were lost, so that what follows keeps its time."""

    samples: int


def as_bytes(chunk: Any, channels: int) -> memoryview:
    """A chunk with other channels than the stream began with is mixed to fit."""
    samples = as_samples(chunk)
    if samples.shape[1] != channels:
        samples = samples.mean(axis=1, keepdims=True).repeat(channels, axis=1)
    return memoryview(samples.astype("<f4", copy=False).tobytes())


def as_samples(chunk: Any) -> Any:
    """Return a chunk as floats, samples by channels, with full scale at 1."""
    samples = np.asarray(chunk)
    kind, bits = samples.dtype.kind, 8 * samples.itemsize
    if kind != "f" and not (kind in "iu" and bits <= 32):
        message = "samples must be floats, or integers of 8 to 32 bits; for bytes, use frombuffer"
        raise TunehoundError(Code.BAD_AUDIO, message)
    if samples.ndim == 1:
        samples = samples[:, None]
    if samples.ndim != 2 or not 1 <= samples.shape[1] <= limits.CHANNELS:
        message = f"a chunk is samples, or samples by channels, not of shape {samples.shape}"
        raise TunehoundError(Code.BAD_AUDIO, message)
    return samples if kind == "f" else samples / 2.0 ** (bits - 1) - (kind == "u")
