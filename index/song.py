"""A song: one audio file in the library."""

from msgspec import Struct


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
