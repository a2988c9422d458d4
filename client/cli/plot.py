"""Pictures: why a query was answered as it was, and a tracklist's timeline."""

import warnings
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

lazy from matplotlib.figure import Figure

from tunehound.client.cli.output import credit, safe
from tunehound.daemon.protocol.replies import Entry, Evidence, Match, NoMatch, Play
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.settings import THRESHOLD

_HEARD, _MATCHED = "#b8bcc4", "#d1495b"
_TALLEST_INCHES = 100


def check_installed() -> None:
    if not find_spec("matplotlib"):
        advice = "--plot needs matplotlib: install Tunehound with its `plot` extra"
        raise TunehoundError(Code.BAD_USAGE, advice)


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
    _save(figure, path)


def draw_timeline(entries: Sequence[Entry], title: str, path: Path) -> None:
    """Draw each play as a bar on its song's line, over a line of what is unknown."""
    songs = {entry.song.id: entry.song for entry in entries if isinstance(entry, Play)}
    lines = {song: line for line, song in enumerate(songs)}
    height = min(1.4 + 0.24 * len(songs), _TALLEST_INCHES)
    figure = Figure(figsize=(11, height), dpi=100, layout="constrained")
    axes = figure.subplots()
    axes.barh(
        [lines[e.song.id] if isinstance(e, Play) else len(songs) for e in entries],
        [(entry.end - entry.start) / 60 for entry in entries],
        left=[entry.start / 60 for entry in entries],
        color=[_MATCHED if isinstance(entry, Play) else _HEARD for entry in entries] or None,
        edgecolor="white",
        linewidth=0.5,
    )
    labels = [*(safe(credit(song))[:50] for song in songs.values()), "unknown"]
    axes.set_yticks(range(len(labels)), labels, parse_math=False, fontsize=9)
    axes.set(xlabel="minutes", xlim=(0, None), ylim=(len(songs) + 0.6, -0.6), axisbelow=True)
    axes.grid(color="#eceef1")
    axes.set_title(safe(title), parse_math=False)
    _save(figure, path)


def _save(figure: Figure, path: Path) -> None:
    try:
        with warnings.catch_warnings(action="ignore"):  # one for each letter that the font lacks
            figure.savefig(path, format=path.suffix[1:] or "png")
    except ValueError as error:
        raise TunehoundError(Code.BAD_USAGE, f"--plot: {error}") from None
