"""What the daemon sends, in answer to a request or as an event."""

from pathlib import Path
from typing import Literal

from msgspec import Struct

from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code
from tunehound.index.playlists.recipe import Energy, Model
from tunehound.index.song import Change, Reason, VersionKind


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


class Progress(Message, frozen=True, tag="progress"):
    """Answers one Audio message."""

    heard: float
    match_sum: float
    more: bool  # whether the daemon wants more audio
    started: float | None = None  # when following: the Unix time of position 0, as now reckoned


class Match(Message, frozen=True, tag="match"):
    """The song that a query holds, and the place in it. Times are in seconds."""

    song: Song
    offset: float  # the time in the song at the time `at` in the stream
    at: float  # 0, but when following: then it is when the song was first heard
    heard: float
    match_sum: float
    confidence: float
    speed: float  # how fast the song's time passes
    early: bool
    alternatives: tuple[Song, ...]
    pitch: float = 1.0  # the ratio of its frequencies
    name: str = ""  # of the source, if it has one
    time: str = ""  # `at` by the clock, in ISO 8601

    def position(self, stream_seconds: float) -> float:
        """Return the place that the song has reached at a time in the stream."""
        return self.offset + (stream_seconds - self.at) * self.speed


class NoMatch(Message, frozen=True, tag="no_match"):
    """A query names no song. That is a result, not an error."""

    at: float  # 0, but when following: then it is when the last song stopped
    heard: float
    reason: Reason
    name: str = ""
    time: str = ""


class Stretch(Message, frozen=True, gc=False):
    """Part of a recording or stream, in seconds. In the history it has clock times too."""

    start: float
    end: float
    name: str = ""  # of the source
    started: str = ""  # in ISO 8601, with the offset from UTC
    ended: str = ""
    open: bool = False  # it is still going on


class Play(Stretch, frozen=True, kw_only=True, tag="play"):
    """One playing of a song."""

    song: Song
    offset: float  # the time in the song at `start`
    speed: float  # how fast the song's time passes
    pitch: float  # the ratio of its frequencies
    confidence: float
    resumed: bool = False  # in an event: it began before a break, and has been found again


class Unknown(Stretch, frozen=True, tag="unknown"):
    """Sound that is no song in the library."""


class Outage(Stretch, frozen=True, tag="outage"):
    """A time for which no audio came."""


Entry = Play | Unknown | Outage


class History(Message, frozen=True, tag="history"):
    """One page of entries."""

    entries: tuple[Entry, ...]
    after: tuple[float, int] | None  # asks for the next page; None if there is none


class Total(Message, frozen=True, tag="total"):
    """How often a song was played, and for how many seconds in all."""

    song: Song
    plays: int
    seconds: float


class Totals(Message, frozen=True, tag="totals"):
    """Some totals, the most played first."""

    totals: tuple[Total, ...]


class Source(Message, frozen=True, tag="source"):
    """What a named source is playing."""

    name: str
    live: bool  # its audio is coming in
    heard: str  # the time of its latest audio, in ISO 8601
    play: Play | None = None
    position: float | None = None  # the time in the song now


class Deleted(Message, frozen=True, tag="deleted"):
    """How many entries have left the history."""

    count: int


class Evidence(Message, frozen=True, tag="evidence"):
    """Why a query was answered as it was."""

    atoms: list[tuple[float, float, bool]]  # seconds, Hz, and whether the leading song has it too
    looks: list[tuple[float, float]]  # seconds heard, match sum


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


class Status(Message, frozen=True, tag="status"):
    """The state of the daemon and its library."""

    version: str
    uptime: float
    memory: int  # resident bytes
    songs: int
    hours: float
    offline: int
    failed: int
    failures: tuple[Failed, ...]  # the first of them
    folders: tuple[Path, ...]
    scan: Scan | None
    ncd: bool
    queries: dict[Literal["open", "matched", "unmatched", "unfinished"], int]
    model: bool = False  # the pretrained model has been added
    described: int = 0  # songs, by that model
    sounds: tuple[str, ...] = ()  # the words that it knows


class Alive(Message, frozen=True, tag="alive"):
    """The request is still open."""


class Done(Message, frozen=True, tag="done"):
    """Ends a request that succeeded."""


class Error(Message, frozen=True, tag="error"):
    """Ends a request that failed."""

    code: Code
    message: str


Event = Match | NoMatch | Changed | Entry
Reply = (
    Event
    | Progress
    | Evidence
    | Playlist
    | Patterns
    | Songs
    | Duplicates
    | Data
    | CoverData
    | History
    | Totals
    | Source
    | Deleted
    | Failed
    | Scan
    | Status
    | Alive
    | Done
    | Error
)
