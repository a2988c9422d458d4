"""A song: an audio file in the library, or one track of it."""

from typing import Literal, NewType

from msgspec import Struct

from tunehound.index.tags import Tags

SongId = NewType("SongId", int)
"""What users know a song by. It is never used again for another."""

SoundId = NewType("SoundId", int)
"""The digest of an analysis, which songs that decode alike share."""

RecordingId = NewType("RecordingId", int)
"""What copies share: the same audio from end to end, in any format."""

Change = Literal["added", "updated", "moved", "removed", "offline", "online"]
"""What can happen to a song."""

Reason = Literal["unknown", "silence", "too_short", "empty_library"]
"""Why a query names no song."""

VersionKind = Literal["edit", "fragment", "truncated"]
"""How a song differs from the whole one that it is taken from."""


class Song(Struct, frozen=True, gc=False):
    """What the store knows of a song, apart from the bulk of its analysis."""

    id: SongId
    path: str  # absolute; bytes that are not UTF-8 are surrogates, as in os.fsdecode
    title: str  # as it is shown: without a tag, the file's name
    artist: str  # empty if unknown, as is album
    album: str
    duration: float  # seconds
    size: int  # of the whole file, in bytes
    modified_ns: int
    sound: SoundId
    recording: RecordingId
    lead: float  # seconds by which its audio starts later than its recording's
    offline: bool  # its file is gone, or its drive is not mounted
    rms: float = 0.0  # of its samples, with full scale at 1
    start: float = 0.0  # seconds into the file
    end: float | None = None  # None if it is the whole file
    sheet: str = ""  # the CUE sheet that cuts it out, unless that is embedded
    position: int = 0  # its place in the sheet, from 1
    tags: Tags = Tags()
    bandwidth: float | None = None  # Hz; None if its sound dates from before that was measured
    speech: bool = False  # by its tags or its sound
    sounds: tuple[str, ...] = ()  # the model's tags, strongest first; none until it is described
