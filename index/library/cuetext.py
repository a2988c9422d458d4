"""The text of a CUE sheet, read as forgivingly as players read it. No file is opened here."""

import re
from dataclasses import dataclass, field

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.encoding import guess_encoding

FRAMES_A_SECOND = 75

_COMMAND = re.compile(r"(?:REM\s+)?(\w+)\s*(.*)", re.IGNORECASE)
_TIME = re.compile(r"(\d{1,6}):(\d{1,2})(?::(\d{1,2})|(\.\d+))?")
_FILE = re.compile(r'"(.*)"\s*\w*|(.*?)(?:\s+\w+)?')
# The tag that a command gives, before the first track and within one.
_SHARED = {
    **{name.upper(): name for name in ("genre", "date", "year", "discnumber", "composer", "label")},
    **{"SONGWRITER": "composer", "PUBLISHER": "label", "CATALOGNUMBER": "catalognumber"},
}
_OF_ALBUM = {**_SHARED, "TITLE": "album", "PERFORMER": "albumartist", "CATALOG": "catalog"}
_OF_TRACK = {**_SHARED, "TITLE": "title", "PERFORMER": "artist", "ISRC": "isrc"}


@dataclass
class Entry:
    """A track as the sheet has it. It belongs to the FILE in which its INDEX 01 lies."""

    line: int
    fields: dict[str, list[str]]
    file: int = 0  # which of the sheet's files
    start: float | None = None  # seconds into that file
    gap: tuple[int, float] | None = None  # the file and time of its INDEX 00


@dataclass
class Sheet:
    """The album's tags, the names after FILE, and the audio tracks in order."""

    fields: dict[str, list[str]] = field(default_factory=dict)
    files: list[str] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)


def unusable(reason: str) -> TunehoundError:
    return TunehoundError(Code.NOT_AUDIO, f"the CUE sheet cannot be used: {reason}")


def decode(content: bytes) -> str:
    return content.decode(guess_encoding(content), errors="replace")


def parse(text: str) -> Sheet:
    """Read a sheet. Unknown commands are passed over; a track without a clear start is an error."""
    sheet, entry, any_track = Sheet(), None, False
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.lstrip("\ufeff").strip().strip("\0\x1a")
        if not (command := _COMMAND.fullmatch(line)):
            continue
        word, rest = command[1].upper(), command[2]
        remark = command.start(1) > 0
        if remark and word not in _SHARED:
            continue
        if word == "FILE" and (name := _FILE.fullmatch(rest)):
            sheet.files.append(name[1] or name[2] or "")
        elif word == "TRACK":
            entry, any_track = Entry(number, {"tracknumber": rest.split()[:1]}), True
            if not re.search("MODE|CDI", rest.upper()):  # those hold data
                sheet.entries.append(entry)
        elif word == "INDEX" and entry:
            _index(entry, rest, max(len(sheet.files) - 1, 0), number)
        elif tag := (_OF_TRACK if entry else _OF_ALBUM).get(word):
            (entry or sheet).fields[tag] = [_unquoted(rest)]
    if not any_track:
        raise unusable("it lists no tracks")
    _settle(sheet.entries)
    return sheet


def _unquoted(text: str) -> str:
    """Only the outer quotes go: nothing escapes the one in `"12" mix"`."""
    return text[1:].removesuffix('"') if text.startswith('"') else text


def _index(entry: Entry, text: str, file: int, line: int) -> None:
    words = text.split()
    time = _TIME.fullmatch(words[1]) if len(words) > 1 and words[0].isdecimal() else None
    if not time:
        raise unusable(f"line {line} should read like INDEX 01 03:25:40")
    frames, fraction = int(time[3] or 0), float(time[4] or 0)
    seconds = int(time[1]) * 60 + int(time[2]) + frames / FRAMES_A_SECOND + fraction
    if not words[0].strip("0"):
        entry.gap = file, seconds
    elif words[0].lstrip("0") == "1" and entry.start is not None:
        raise unusable(f"line {line} gives its track a second INDEX 01")
    elif entry.start is None:
        entry.file, entry.start = file, seconds


def _settle(entries: list[Entry]) -> None:
    """Give each track a start, and see that each follows the last."""
    last = (-1, 0.0)
    for entry in entries:
        if entry.start is None:
            if not entry.gap:
                raise unusable(f"the track on line {entry.line} has no INDEX")
            entry.file, entry.start = entry.gap
        if (entry.file, entry.start) <= last:
            raise unusable(f"the track on line {entry.line} does not start after the one before")
        last = entry.file, entry.start
