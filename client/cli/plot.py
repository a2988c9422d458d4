"""A picture of why a query was answered as it was."""

import warnings
from pathlib import Path

from tunehound.client.cli.output import credit, safe
from tunehound.daemon.protocol.replies import Evidence, Match, NoMatch
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.settings import THRESHOLD

try:
    from matplotlib.figure import Figure
except ImportError:
    _ADVICE = "--plot needs matplotlib: install Tunehound with its `plot` extra"
    raise TunehoundError(Code.BAD_USAGE, _ADVICE) from None

_HEARD, _MATCHED = "#b8bcc4", "#d1495b"


def draw(evidence: Evidence, answer: Match | NoMatch, path: Path) -> None:
    """Draw the query's atoms, with those that the leading song shares, over the match sum."""
    figure = Figure(figsize=(9, 5.5), dpi=100, layout="constrained")
    atoms, sums = figure.subplots(2, sharex=True, height_ratios=(3, 1))
    named = isinstance(answer, Match)
    for shared, size, colour, label in (
        (False, 5, _HEARD, "heard"),
        (True, 22, _MATCHED, "also in the song" if named else "also in the nearest song"),
    ):
        chosen = [atom for atom in evidence.atoms if atom[2] == shared]
        times, pitches = [atom[0] for atom in chosen], [atom[1] for atom in chosen]
        atoms.scatter(times, pitches, size, colour, label=label, linewidths=0)
    title = credit(answer.song) if isinstance(answer, Match) else "No match"
    atoms.set_title(safe(title), parse_math=False)
    atoms.set(ylabel="atoms (Hz)", ylim=(0, 4000))
    atoms.legend(loc="upper right", ncols=2)
    seconds, values = [look[0] for look in evidence.looks], [look[1] for look in evidence.looks]
    sums.plot(seconds, values, "o-", color=_MATCHED, markersize=3)
    sums.axhline(THRESHOLD, color="black", linewidth=0.8, linestyle="--", label=str(THRESHOLD))
    sums.set(xlabel="seconds heard", ylabel="match sum", ylim=(0, 1.2 * max([THRESHOLD, *values])))
    sums.legend(loc="lower right")
    try:
        with warnings.catch_warnings(action="ignore"):  # one for each letter that the font lacks
            figure.savefig(path, format=path.suffix[1:] or "png")
    except ValueError as error:
        raise TunehoundError(Code.BAD_USAGE, f"--plot: {error}") from None
