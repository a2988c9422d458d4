"""Plays as files for other programs: spreadsheets, players and video sites.

Each function yields lines without their ends. Whatever a tag holds, it stays text.
"""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from functools import lru_cache
from itertools import chain, pairwise
from operator import attrgetter
from types import SimpleNamespace

from tunehound.client.cli.output import clock, credit
from tunehound.daemon.protocol.replies import Entry, Play, Song, Total
from tunehound.index.errors import Code, TunehoundError

UNKNOWN = "Unknown"

_PLAY_COLUMNS = ("seconds", "position", "speed", "pitch", "confidence")
_TAGS = ("title", "artist", "album", "composer", "label", "catalogue_number", "isrc")
_tags_of = attrgetter(*_TAGS)
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")
_FORMULA = re.compile(r";(?=\s*[-=+@\uff1d\uff0b\uff0d\uff20])")
_CUE_FRAMES = 75  # a second
_CUE_CHARACTERS = 200  # of a tag: players cut longer lines, and read the rest as a command
_LEAST_UNKNOWN_SECONDS = 10  # that earn a track of their own
_LEAST_CHAPTER_SECONDS = 10  # YouTube shows no chapters if one is shorter


def csv_lines(entries: Iterable[Entry]) -> Iterator[str]:
    """One row for each entry. Those of the history have clock times, in this machine's zone."""

    def row(entry: Entry) -> list[object]:
        span = [*map(_local, (entry.started, entry.ended))] if entry.started else []
        cells = [
            entry.__struct_config__.tag,
            _as_text(entry.name),
            *(span or (entry.start, entry.end)),
        ]
        cells.append(round(entry.end - entry.start, 1))
        if not isinstance(entry, Play):
            return [*cells, *[""] * (len(header) - len(cells))]
        facts = round(entry.offset, 1), entry.speed, entry.pitch, entry.confidence
        return [*cells, *facts, *_song_cells(entry.song)]

    header = ["type", "source", "start", "end", *_PLAY_COLUMNS, *_TAGS, "path"]
    return _csv(chain([header], map(row, entries)))


def totals_csv_lines(totals: Iterable[Total]) -> Iterator[str]:
    rows = ([total.plays, round(total.seconds, 1), *_song_cells(total.song)] for total in totals)
    return _csv(chain([["plays", "seconds", *_TAGS, "path"]], rows))


def cue_lines(entries: Sequence[Entry], file_name: str) -> Iterator[str]:
    """A cue sheet for the recording of this name, to be saved beside it."""
    kind = "MP3" if file_name.lower().endswith(".mp3") else "WAVE"
    yield f"TITLE {_quoted(file_name.rpartition('.')[0] or file_name)}"
    if _one_line(file_name) != file_name or '"' in file_name:
        message = "no cue sheet can name a file with a quote or a control character; rename it"
        raise TunehoundError(Code.BAD_USAGE, message)
    yield f'FILE "{file_name}" {kind}'
    for number, (start, song) in enumerate(_tracks(entries, 1 / _CUE_FRAMES), 1):
        seconds, frames = divmod(round(start * _CUE_FRAMES), _CUE_FRAMES)
        yield f"  TRACK {number:02} AUDIO"
        yield f"    TITLE {_quoted(song.title if song else UNKNOWN)}"
        if song and song.artist:
            yield f"    PERFORMER {_quoted(song.artist)}"
        if song and re.fullmatch("[A-Z0-9]{12}", song.isrc):
            yield f"    ISRC {song.isrc}"
        yield f"    INDEX 01 {seconds // 60:02}:{seconds % 60:02}:{frames:02}"


def chapter_lines(entries: Sequence[Entry]) -> Iterator[str]:
    """Times to paste under a video."""
    for start, song in _tracks(entries, _LEAST_CHAPTER_SECONDS + 1):  # times are rounded
        yield f"{clock(start)} {_one_line(credit(song)) if song else UNKNOWN}"


def _tracks(entries: Sequence[Entry], least: float) -> list[tuple[float, Song | None]]:
    """Cut a recording end to end, from 0. Songs that overlap change in the middle of the fade."""
    kept = [
        entry
        for entry in sorted(entries, key=lambda entry: entry.start)
        if entry.end - entry.start >= (least if isinstance(entry, Play) else _LEAST_UNKNOWN_SECONDS)
    ]
    songs = [entry.song if isinstance(entry, Play) else None for entry in kept]
    tracks = [(0.0, songs[0] if songs else None)]
    for (before, entry), song in zip(pairwise(kept), songs[1:], strict=True):
        is_fade = entry.start < before.end < entry.end
        start = (entry.start + before.end) / 2 if is_fade else entry.start
        if song or tracks[-1][1]:
            tracks.append((max(start, tracks[-1][0] + least), song))
    return tracks


def _song_cells(song: Song) -> Iterator[str]:
    return map(_as_text, (*_tags_of(song), str(song.path)))


def _local(time: str) -> str:
    return datetime.fromisoformat(time).astimezone().isoformat(timespec="seconds")


def _csv(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Text that users wrote must have been through `_as_text`."""
    writer = csv.writer(SimpleNamespace(write=str), lineterminator="")  # so it returns each line
    return map(writer.writerow, rows)


@lru_cache(1 << 15)
def _as_text(cell: str) -> str:
    """A spreadsheet runs what begins like a formula, but not after an apostrophe.

    Where its lists are split by semicolons, a cell begins after each of those too.
    """
    return _FORMULA.sub(";'", f";{_one_line(cell)}")[1:]


def _quoted(text: str) -> str:
    return '"' + _one_line(text)[:_CUE_CHARACTERS].replace('"', "”").replace("\\", "/") + '"'


def _one_line(text: str) -> str:
    if text.isprintable():
        return text
    return _CONTROLS.sub(" ", text).encode(errors="backslashreplace").decode()
