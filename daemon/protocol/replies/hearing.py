"""What a query is told, as its audio comes in."""

from tunehound.daemon.protocol.replies.library import Song
from tunehound.daemon.protocol.wire import Message
from tunehound.index.song import Reason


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


class Evidence(Message, frozen=True, tag="evidence"):
    """Why a query was answered as it was."""

    atoms: list[tuple[float, float, bool]]  # seconds, Hz, and whether the leading song has it too
    looks: list[tuple[float, float]]  # seconds heard, match sum
