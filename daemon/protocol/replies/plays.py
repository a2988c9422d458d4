"""What was played: in a recording, by a source now, or in the history."""

from tunehound.daemon.protocol.replies.library import Song
from tunehound.daemon.protocol.wire import Message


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
