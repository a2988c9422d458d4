"""Songs, lists of them, their files, and changes to the library."""

from pathlib import Path

from msgspec import Struct

from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code
from tunehound.index.playlists.recipe import Energy, Model
from tunehound.index.song import Change, VersionKind


class Song(Struct, frozen=True, gc=False):
    """A song in the library: a file, or one track of it. An unknown tag is empty, or 0."""

    id: int
    path: Path
    title: str
    artist: str
    album: str
    duration: float
    energy: Energy
    offline: bool

    artists: tuple[str, ...] = ()
    album_artist: str = ""
    track: int = 0
    disc: int = 0
    genre: str = ""
    year: int = 0
    composer: str = ""
    label: str = ""
    catalogue_number: str = ""
    isrc: str = ""
    codec: str = ""
    bit_rate: int = 0  # bits a second
    size: int = 0  # of the whole file, in bytes

    start: float = 0.0  # seconds into the file
    end: float | None = None  # None if it is the whole file
    sheet: Path | None = None  # the CUE sheet that cuts it out, unless that is embedded
    position: int = 0  # its place in the sheet, from 1

    speech: bool = False  # by its tags or its sound
    sounds: tuple[str, ...] = ()  # what the pretrained model hears in it, the strongest first


class ScoredSong(Song, frozen=True, kw_only=True):
    """A song in a playlist. A higher score is a better fit."""

    score: float


class Version(Song, frozen=True, kw_only=True):
    """A song that is made of parts of another."""

    kind: VersionKind


class Playlist(Message, frozen=True, tag="playlist"):
    """Songs to play in order, the seed first."""

    model: Model
    songs: tuple[ScoredSong, ...]
    note: str = ""  # for people: why no song follows the seeds


class Patterns(Message, frozen=True, tag="patterns"):
    """The loudness patterns that two songs share: how many, and the longest, as RMS values."""

    count: int
    patterns: list[list[float]]


class Songs(Message, frozen=True, tag="songs"):
    """One page of a listing, or the one song that was found."""

    songs: tuple[Song, ...]


class Duplicates(Message, frozen=True, tag="duplicates"):
    """The copies of one recording, the one with the best audio first."""

    songs: tuple[Song, ...]
    best_tags: int | None = None  # the id of that copy; None if none has tags
    versions: tuple[Version, ...] = ()


class Data(Message, frozen=True, tag="data"):
    """Bytes of a song's file, in the data frame; none at its end."""

    data: bytes = b""


class CoverData(Message, frozen=True, tag="cover"):
    """Bytes of a picture, in the data frame. Its size is 0 if the song has none."""

    mime: str
    size: int
    data: bytes = b""


class Changed(Message, frozen=True, tag="song"):
    """A change to the library, which has been stored."""

    change: Change
    song: Song


class Failed(Message, frozen=True, tag="failed"):
    """A file that could not be indexed."""

    path: Path
    code: Code
    message: str


class Scan(Message, frozen=True, tag="scan"):
    """How far the indexing of some files has come."""

    done: int
    total: int
