"""A song: one audio file in the library."""

from typing import Literal

from msgspec import Struct

Change = Literal["added", "updated", "moved", "removed", "offline", "online"]
"""What can happen to a song."""

Reason = Literal["unknown", "silence", "too_short", "empty_library"]
"""Why a query names no song."""


class Song(Struct, frozen=True, gc=False):
    """What the store knows of a file, apart from its analysis."""

    id: int
    path: str  # absolute; bytes that are not UTF-8 are surrogates, as in os.fsdecode
    title: str
    artist: str  # empty if unknown, as is album
    album: str
    duration: float  # seconds
    size: int  # bytes
    modified_ns: int
    sound: int  # digest of its analysis, which files that decode alike share
    recording: int  # copies share this: the same audio from end to end, in any format
    lead: float  # seconds by which its audio starts later than its recording's
    offline: bool  # its file is gone, or its drive is not mounted
    rms: float = 0.0  # of its samples, with full scale at 1


def best_file(song: Song) -> tuple[bool, bool, float, int]:
    """Orders copies: the greatest is online, tagged, has the most bytes a second, came first."""
    tagged = bool(song.artist or song.album)
    return not song.offline, tagged, song.size / max(song.duration, 1), -song.id
