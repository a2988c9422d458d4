"""From the value in a term, such as `1990..1999`, to a test. A bad value raises ValueError."""

import os
import re
from collections.abc import Callable
from typing import Any, get_args

lazy import re2

from tunehound.index.errors import TunehoundError
from tunehound.index.model.vocabulary import sounds_in
from tunehound.index.playlists.recipe import Energy
from tunehound.index.rules.fields import Kind
from tunehound.index.tags import plain

Test = Callable[[Any], bool]

_FLAGS = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_ENERGIES = get_args(Energy)


def _text(pattern: str) -> Test:
    if pattern.startswith(":"):
        return _regular_expression(pattern[1:])
    if pattern.startswith("=~"):
        whole = plain(pattern[2:])
        return lambda text: whole == plain(text) or whole in plain(text).split("; ")
    if pattern.startswith("="):
        return lambda text: pattern[1:] == text or pattern[1:] in text.split("; ")
    part = plain(pattern)
    return lambda text: part in plain(text)


def _regular_expression(pattern: str) -> Test:
    """RE2 takes linear time, so no client's pattern can hold up the daemon."""
    options = re2.Options()
    options.log_errors = False
    try:
        search = re2.compile(pattern.encode(errors="replace"), options).search
    except re2.error as error:
        raise ValueError(f"the regular expression is wrong: {os.fsdecode(error.args[0])}") from None
    return lambda text: search(text.encode(errors="replace")) is not None


def _path(pattern: str) -> Test:
    """A whole path means that file, or all within that folder. Anything else is plain text."""
    if not pattern.startswith(("/", "~/")):
        return _text(pattern)
    folder = os.path.normpath(os.path.expanduser(pattern)).rstrip("/") + "/"
    inside = plain(folder)
    return lambda path: plain(f"{path}/").startswith(inside)


def _ends(pattern: str, read: Callable[[str], Any], example: str) -> tuple[Any, Any]:
    """Read `A`, `A..B`, `A..` or `..B`. An open end is None."""
    low, dots, high = pattern.partition("..")
    try:
        ends = [read(end) if end else None for end in (low, high if dots else low)]
    except ValueError:
        ends = [None, None]
    if ends == [None, None]:
        raise ValueError(f"give a value or a range, such as {example}")
    return ends[0], ends[1]


def _range(read: Callable[[str], int], example: str) -> Callable[[str], Test]:
    def test_of(pattern: str) -> Test:
        if pattern.startswith(":"):
            matches = _regular_expression(pattern[1:])
            return lambda number: matches(str(number))
        low, high = _ends(pattern, read, example)
        if None not in (low, high) and low > high:
            raise ValueError("the range runs backwards")
        if low == high:
            return lambda number: number == low
        return lambda number: number >= (low or 1) and (high is None or number <= high)

    return test_of


def _seconds(text: str) -> int:
    if not re.fullmatch(r"\d+(:[0-5]\d){0,2}", text):
        raise ValueError
    return sum(int(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


def _energy(pattern: str) -> Test:
    low, high = _ends(pattern.lower(), _ENERGIES.index, "soft, mild, hard or soft..mild")
    if not (classes := _ENERGIES[low : None if high is None else high + 1]):
        raise ValueError("the range runs backwards")
    return classes.__contains__


def _flag(pattern: str) -> Test:
    if (wanted := _FLAGS.get(pattern.lower())) is None:
        raise ValueError("give true or false")
    return lambda flag: flag == wanted


def _sounds(pattern: str) -> Test:
    """`rock` finds `hard rock` too."""
    try:
        starts = [f" {sound.removesuffix('s')}" for sound in sounds_in(pattern)]
    except TunehoundError as error:
        raise ValueError(error.message) from None
    return lambda sounds: all(start in f" {' '.join(sounds)}" for start in starts)


def _day(text: str) -> tuple[int, ...]:
    if not re.fullmatch(r"(0?[1-9]|1[0-2])(-(0?[1-9]|[12]\d|3[01]))?", text):
        raise ValueError
    return tuple(map(int, text.split("-")))


def _date(pattern: str) -> Test:
    """Tests a (month, day). A range may run over the new year."""
    low, high = _ends(pattern, _day, "12 for December, or 11-27..01-06")
    first, last = (*(low or (1,)), 1)[:2], (*(high or (12,)), 31)[:2]
    if first <= last:
        return lambda day: first <= day <= last
    return lambda day: not last < day < first


TESTS: dict[Kind, Callable[[str], Test]] = {
    "text": _text,
    "path": _path,
    "number": _range(int, "1990..1999"),
    "length": _range(_seconds, "2:30..5:00, or ..300 in seconds"),
    "energy": _energy,
    "flag": _flag,
    "sounds": _sounds,
    "date": _date,
}
