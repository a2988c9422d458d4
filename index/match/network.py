"""A small convolutional network that says where a song's points would lie, had noise not hid them.

It reads a query's contrasts and gives every frame and cell a value: the dense surface. It is
trained by tests/training/train.py.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from tunehound.index.arrays import Floats, f32, kernel, u64
from tunehound.index.match.contrasts import BINS, CONTRASTS, Contrasts
from tunehound.index.match.points import CELLS

LAYERS = ((16, 1, 1), (16, 2, 2), (16, 3, 4), (2, 1, 1))
"""Channels out, and the spacing of the 3 × 3 taps in frames and in bins. The last gives 2 cells."""

LAG = 4  # frames that the network hears past the one that it speaks of
EDGE = 16  # bins at either end of the spectrum that it leaves out


class DenseSurface:
    """Takes a stream of mono samples. Chunking changes nothing."""

    def __init__(self) -> None:
        self._contrasts, self._early = Contrasts(), LAG
        inputs = (CONTRASTS, *(layer[0] for layer in LAYERS))
        self._pasts = [
            np.zeros((2 * frames, channels, BINS), np.float32)
            for channels, (_, frames, _) in zip(inputs, LAYERS, strict=False)
        ]

    def feed(self, samples: Floats) -> Floats:
        """Return (frame, cell) for the frames that these samples complete."""
        rows = self._contrasts.feed(samples)
        rows[:, :, :EDGE] = rows[:, :, -EDGE:] = 0
        for number, (weights, (_, frames, bins)) in enumerate(zip(_weights(), LAYERS, strict=True)):
            rows = np.concatenate([self._pasts[number], rows])
            self._pasts[number] = rows[-2 * frames :]
            floor = 0.0 if number < len(LAYERS) - 1 else -1e9
            rows = _convolve(rows, weights, frames, bins, floor)
        early = min(self._early, len(rows))
        self._early -= early
        return rows[early:].transpose(0, 2, 1).reshape(-1, CELLS)


@cache
def _weights() -> list[Floats]:
    """Each layer is (channel out, tap), with taps by channel in, frame and bin, then the bias."""
    with files(__package__).joinpath("network.npz").open("rb") as file, np.load(file) as layers:
        return list(layers.values())


@kernel
def _convolve(rows: Floats, weights: Floats, frames: int, bins: int, floor: float) -> Floats:
    """Two channels out at a time, with their taps in registers: three times as fast as BLAS."""
    outputs = np.zeros((len(rows) - 2 * frames, len(weights), BINS), np.float32)
    for frame in range(len(outputs)):
        for out in range(0, len(weights), 2):
            p, q = outputs[frame, out, EDGE:-EDGE], outputs[frame, out + 1, EDGE:-EDGE]
            p[:], q[:] = weights[out, -1], weights[out + 1, -1]
            for channel in range(rows.shape[1]):
                old, middle, new = (
                    rows[frame, channel],
                    rows[frame + frames, channel],
                    rows[frame + 2 * frames, channel],
                )
                u0, u1, u2, u3, u4, u5, u6, u7, u8 = weights[out, 9 * channel : 9 * channel + 9]
                v0, v1, v2, v3, v4, v5, v6, v7, v8 = weights[out + 1, 9 * channel : 9 * channel + 9]
                for k in range(BINS - 2 * EDGE):
                    below, at, above = u64(k + EDGE - bins), u64(k + EDGE), u64(k + EDGE + bins)
                    a, b, c = old[below], old[at], old[above]
                    d, e, f = middle[below], middle[at], middle[above]
                    g, h, i = new[below], new[at], new[above]
                    u = u0 * a + u1 * b + u2 * c + u3 * d + u4 * e + u5 * f + u6 * g + u7 * h
                    v = v0 * a + v1 * b + v2 * c + v3 * d + v4 * e + v5 * f + v6 * g + v7 * h
                    p[k], q[k] = p[k] + u + u8 * i, q[k] + v + v8 * i
            for k in range(BINS - 2 * EDGE):
                p[k], q[k] = max(p[k], f32(floor)), max(q[k], f32(floor))
    return outputs
