"""Matching Pursuit in the coefficient domain, a stretch of frames at a time.

Take the atom with the most weighted energy, subtract it from the coefficients of the atoms that
overlap it, and repeat. The transform is linear, so an atom is also subtracted from frames that have
not arrived yet; their coefficients are added when they do.
"""

import numpy as np

from tunehound.index.arrays import Complexes, Floats, Ints, Records, i32, kernel
from tunehound.index.audio.gabor import Dictionary
from tunehound.index.settings import Density

ATOM = np.dtype(
    [
        ("frame", np.int64),  # of its centre
        ("rank", np.int32),  # how many atoms its stretch yielded before it
        ("length", np.int32),  # in samples
        ("bin", np.int32),  # its frequency is bin / length cycles a sample
        ("pitch", np.float32),  # cycles a sample of the peak that it was taken from, between bins
        ("value", np.complex64),  # the atom adds 2 Re(value × window × sinusoid) to the signal
        ("salience", np.float32),  # its weighted energy
    ],
    align=True,
)


class Pursuit:
    """The residual of one stream, over the few frames that can still yield an atom."""

    def __init__(self, dictionary: Dictionary, density: Density) -> None:
        self._dictionary, self._density = dictionary, density
        margin = dictionary.products.shape[2] // 2
        shape = (
            len(dictionary.lengths),
            density.frames + 2 * margin,
            max(dictionary.lengths) // 2 + 1,
        )
        self._residual = np.zeros(shape, np.complex64)
        self._weights = np.zeros(shape, np.float32)
        self._frame = 0

    def feed(self, coefficients: tuple[Complexes, ...], weights: tuple[Floats, ...]) -> Records:
        """Decompose whole stretches. Atoms come in the order taken; zero weight bars an atom."""
        frames = len(coefficients[0])
        atoms = np.empty(frames // self._density.frames * self._density.atoms, ATOM)
        state = self._residual, self._weights, *self._dictionary
        count = _pursue(coefficients, weights, self._frame, self._density.atoms, atoms, *state)
        self._frame += frames
        return atoms[:count]


@kernel
def _pursue(
    coefficients: tuple[Complexes, ...],
    new_weights: tuple[Floats, ...],
    first_frame: int,
    quota: int,
    atoms: Records,
    residual: Complexes,
    weights: Floats,
    lengths: Ints,
    _windows: Floats,
    products: Complexes,
    reach: Ints,
    turns: Complexes,
) -> int:
    """Rows of the residual: the stretch, between margins of past frames and frames to come."""
    margin = products.shape[2] // 2
    rows = residual.shape[1] - margin
    energy = np.zeros((len(lengths), rows, residual.shape[2]), np.float32)
    peaks = np.zeros((len(lengths), rows), np.float32)
    count = 0
    for start in range(0, len(coefficients[0]), rows - margin):
        for scale in range(len(lengths)):
            _advance(
                residual[scale],
                weights[scale],
                coefficients[scale][start:],
                new_weights[scale][start:],
                margin,
            )
            for row in range(rows):
                _weigh(residual[scale, row], weights[scale, row], energy[scale, row])
                peaks[scale, row] = _largest(energy[scale, row])
        rank = 0
        while rank < quota:
            scale, row = divmod(peaks.argmax(), rows)
            if not peaks[scale, row] > 0:
                break
            k = _place(energy[scale, row], peaks[scale, row])
            if row == rows - 1:
                # Its peak may lie in the next stretch, so leave it and its flank until then.
                for flank in range(rows - margin, rows):
                    energy[scale, flank, max(k - 2, 0) : k + 3] = 0
                    peaks[scale, flank] = _largest(energy[scale, flank])
                continue
            atom = atoms[count]
            atom.frame = first_frame + start + row - margin
            atom.length = lengths[scale]
            atom.bin = k
            atom.pitch = (k + _lean(residual[scale, row], k)) / lengths[scale]
            atom.value, atom.salience = residual[scale, row, k], peaks[scale, row]
            atom.rank, rank, count = rank, rank + 1, count + 1
            _subtract(
                scale, row, k, residual, weights, energy, peaks, lengths, products, reach, turns
            )
    return count


@kernel
def _advance(
    residual: Complexes, weights: Floats, coefficients: Complexes, new_weights: Floats, margin: int
) -> None:
    """Slide one scale's rows on by a stretch, and add the stretch's coefficients."""
    stretch = len(residual) - 2 * margin
    for row in range(len(residual)):
        own = residual[row].view(np.float32)
        if row < 2 * margin:
            kept = residual[row + stretch].view(np.float32)
            for k in range(len(own)):
                own[k] = kept[k]
        else:
            own[:] = 0
        if row < margin + stretch:
            source = weights[row + stretch] if row < margin else new_weights[row - margin]
            target = weights[row]
            for k in range(len(source)):
                target[k] = source[k]
        if margin <= row < margin + stretch:
            arrived = coefficients[row - margin].view(np.float32)
            for k in range(len(arrived)):
                own[k] += arrived[k]


@kernel
def _subtract(
    scale: int,
    row: int,
    k: int,
    residual: Complexes,
    weights: Floats,
    energy: Floats,
    peaks: Floats,
    lengths: Ints,
    products: Complexes,
    reach: Ints,
    turns: Complexes,
) -> None:
    """Take one atom out of the residual, and bring the energies that it touches up to date."""
    margin, centre = products.shape[2] // 2, products.shape[3] // 2
    longest, value = 2 * (residual.shape[2] - 1), residual[scale, row, k]
    hop, step = longest // len(turns), k * longest // lengths[scale]
    for other in range(len(lengths)):
        stride, lead = longest // lengths[other], (lengths[scale] - lengths[other]) // 2 // hop
        for near in range(max(0, row - margin), row + margin + 1):
            apart = near - row + margin
            width = reach[scale, other, apart]
            low = max(0, -((width - step) // stride))
            high = min(lengths[other] // 2, (step + width) // stride) + 1
            turned = value * turns[step * (near - row + lead) & len(turns) - 1]
            for j in range(low, high):
                residual[other, near, j] -= (
                    turned * products[scale, other, apart, j * stride - step + centre]
                )
            if near >= peaks.shape[1]:
                continue
            peak, stale = peaks[other, near], False
            for j in range(low, high):
                stale |= energy[other, near, j] == peaks[other, near]
                left = residual[other, near, j]
                energy[other, near, j] = (left.real * left.real + left.imag * left.imag) * weights[
                    other, near, j
                ]
                peak = max(peak, energy[other, near, j])
            peaks[other, near] = _largest(energy[other, near]) if stale else peak


@kernel
def _weigh(residual: Complexes, weights: Floats, energy: Floats) -> None:
    for k in range(len(energy)):
        energy[k] = (
            residual[k].real * residual[k].real + residual[k].imag * residual[k].imag
        ) * weights[k]


@kernel
def _largest(energy: Floats) -> float:
    """Floats that are not negative sort as their bits do, and a maximum of integers vectorises."""
    bits, top = energy.view(np.int32), i32(0)
    for k in range(len(bits)):
        top = max(top, bits[k])
    return np.int32(top).view(np.float32)  # type: ignore[return-value]


@kernel
def _place(energy: Floats, peak: float) -> int:
    place = i32(0)
    for k in range(len(energy)):
        place = max(place, i32(k) if energy[k] == peak else i32(0))
    return place


@kernel
def _lean(residual: Complexes, k: int) -> float:
    """How far from bin k its peak lies: exact, as a Gaussian's log spectrum is a parabola."""
    below = np.log(abs(residual[k - 1]) + 1e-20)
    at = np.log(abs(residual[k]))
    above = np.log(abs(residual[k + 1]) + 1e-20)
    bend = 2 * at - below - above
    return min(0.5, max(-0.5, 0.5 * (above - below) / bend)) if bend > 0 else 0.0
