"""Printing for people or, with --json, for programs; and the exit status of each outcome."""

import json
import os
import re
import sys
from collections.abc import Iterable, Sequence
from enum import IntEnum
from typing import Any

import msgspec

from tunehound.client.cli.colour import Styled, painted
from tunehound.daemon.protocol.replies import Match, NoMatch, Playlist, Song
from tunehound.index.errors import Code, TunehoundError

# Controls, line separators, marks that reorder text, and bytes that are not UTF-8.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")
_BAD_INPUT = (
    *(Code.BAD_AUDIO, Code.BAD_MESSAGE, Code.BAD_USAGE, Code.TOO_LARGE, Code.NOT_AUDIO),
    *(Code.NOT_FOUND, Code.UNREADABLE, Code.NO_SUCH_SONG, Code.AMBIGUOUS_SONG, Code.NO_NCD),
    Code.NO_MODEL,
)
_REASONS = {
    "unknown": "no song in the library sounds like this",
    "silence": "there was only silence",
    "too_short": "the sound is too short",
    "empty_library": "the library is empty; fill it with `tunehound add DIR`",
}
MODEL_HINT = "`tunehound model add` gives better playlists, from a pretrained model of 29 MB"
_MODELS = {
    "dom": "Songs that sound like it (DOM)",
    "stm": "A smooth mix, each song like the one before (STM)",
    "apm": "Songs that get louder and softer as it does (APM)",
    "energy": "Songs that are about as loud (energy)",
}


class Status(IntEnum):
    """A command's exit status."""

    DONE = 0
    NO_MATCH = 1
    BAD_INPUT = 2
    NO_DAEMON = 3
    FAILED = 4


class Output:
    """Results go to standard output; notes, and errors for people, to standard error."""

    def __init__(self, *, json: bool) -> None:
        self.json = json
        sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]

    def show(self, thing: Any, lines: Iterable[str] = (), **fields: Any) -> None:
        """Print a struct or a dict, after these other fields; or, for people, the lines."""
        if self.json:
            own = msgspec.to_builtins(thing, enc_hook=os.fspath)
            lines = [json.dumps({"type": own.pop("type", None), **fields, **own})]
        else:
            lines = (painted(safe(line), line, sys.stdout) for line in lines)
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        sys.stdout.flush()

    def note(self, text: str) -> None:
        """Tell a person something that is not a result."""
        print(painted(safe(text), text, sys.stderr), file=sys.stderr, flush=True)

    def error(self, error: TunehoundError, source: object = None) -> Status:
        where = {"source": str(source)} if source else {}
        self.show({"type": "error", **where, "code": error.code, "message": error.message})
        if not self.json:
            self.note(Styled(f"tunehound: {f'{source}: ' if source else ''}{error}", "bad"))
        if error.code == Code.NO_DAEMON:
            return Status.NO_DAEMON
        return Status.BAD_INPUT if error.code in _BAD_INPUT else Status.FAILED


def safe(text: str) -> str:
    """Spell out whatever could steer a terminal or break a line."""
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1], text)


def clock(seconds: float) -> str:
    minutes, rest = divmod(max(0, round(seconds)), 60)
    return (
        f"{minutes // 60}:{minutes % 60:02}:{rest:02}" if minutes >= 60 else f"{minutes}:{rest:02}"
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def credit(song: Song) -> str:
    return f"{song.artist} – {song.title}" if song.artist else song.title


def song_line(song: Song) -> str:
    album, offline = song.album and f" ({song.album})", " [offline]" * song.offline
    return (
        f"{song.id:>6} {clock(song.duration):>7}  {song.energy:<6} {credit(song)}{album}{offline}"
    )


def place(song: Song) -> str:
    """Where a song is: its file and, for a track of an image, its span."""
    span = "" if song.end is None else f" [{clock(song.start)}–{clock(song.end)}]"
    return f"{song.path}{span}"


def playlist_lines(playlist: Playlist, heading: str = "") -> Sequence[str]:
    rows = (f"{song.score:>8.3f}{song_line(song)}" for song in playlist.songs)
    columns = f"{'score':>8}{'id':>6} {'length':>7}  energy song"
    note = [Styled(f"Nothing follows: {playlist.note}.", "warning")] if playlist.note else []
    return [
        Styled(heading or _MODELS[playlist.model], "heading"),
        Styled(columns, "aside"),
        *rows,
        *note,
    ]


def changes(speed: float, pitch: float) -> list[str]:
    """Say how a song was changed. As on a turntable, a speed alone means that pitch too."""
    words = [f"{abs(speed - 1):.1%} {'fast' if speed > 1 else 'slow'}"] if speed != 1 else []
    if pitch != speed:
        shift = f"{abs(pitch - 1):.1%} {'higher' if pitch > 1 else 'lower'}"
        words.append("pitch kept" if pitch == 1 else f"pitch {shift}")
    return words


def answer_lines(answer: Match | NoMatch) -> Sequence[str]:
    if isinstance(answer, NoMatch):
        return [Styled(f"No match: {_REASONS[answer.reason]}.", "warning")]
    song, speed = answer.song, "".join(f", {part}" for part in changes(answer.speed, answer.pitch))
    return [
        Styled(credit(song) + (song.album and f" ({song.album})"), "good"),
        f"  at {clock(answer.offset)}{speed}; heard {answer.heard - answer.at:.1f} s, "
        f"match sum {answer.match_sum:.2f}, confidence {min(answer.confidence, 0.9999):.2%}",
        f"  id {song.id}: {place(song)}" + " [offline]" * song.offline,
        *(f"  also in id {other.id}: {credit(other)}" for other in answer.alternatives),
    ]


def stop_line(stop: NoMatch) -> str:
    return f"stopped: {_REASONS[stop.reason]}"


def change_line(answer: Match | NoMatch) -> str:
    """One line for a change of song in an endless stream."""
    if isinstance(answer, NoMatch):
        return f"[{clock(answer.at)}] {stop_line(answer)}"
    song = answer.song
    return f"[{clock(answer.at)}] {credit(song)} (id {song.id}, at {clock(answer.offset)})"
