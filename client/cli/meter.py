"""The live line of `listen`: how loud the room is, and how near an answer."""

import sys

from tunehound.daemon.protocol.replies import Progress
from tunehound.index.settings import THRESHOLD

_FLOOR_DB = -70
_WIPE = "\r\x1b[K"


def draw(level_db: float, progress: Progress) -> None:
    level, match = _bar(1 - level_db / _FLOOR_DB, 10), _bar(progress.match_sum / THRESHOLD, 20)
    sums = f"{progress.match_sum:.2f}/{THRESHOLD}"
    _write(
        f"level {level} {max(level_db, -99):3.0f} dB  match {match} {sums}  {progress.heard:.1f} s"
    )


def wipe() -> None:
    _write("")


def _bar(fraction: float, width: int) -> str:
    return ("█" * int(min(max(fraction, 0), 1) * width)).ljust(width, "·")


def _write(line: str) -> None:
    if sys.stderr.isatty():
        print(_WIPE + line, end="", file=sys.stderr, flush=True)
