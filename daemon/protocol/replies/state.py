"""The state of the daemon, and of a request."""

from pathlib import Path
from typing import Literal

from tunehound.daemon.protocol.replies.library import Failed, Scan
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code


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
