"""What the web server refuses, and how long it waits. docs/web.md lists the same."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from tunehound.client.web.refusal import Refusal
from tunehound.index.errors import Code

CLIP_BYTES = {"owner": 256_000_000, "guest": 100_000_000}
CLIP_SECONDS = 600  # of it are read; only leading silence can take that long
CLIP_WORK_SECONDS = 30
MIX_BYTES, MIX_SECONDS = 4_000_000_000, 12 * 3600
CHUNK_BYTES = 1_000_000  # of a microphone's samples, in one request
SONGS = 500  # in one reply or request

# At once.
CONNECTIONS = 1000
REQUESTS = 128
LISTENS = 64
CLIPS = 40
MIXES = 2
CONVERSIONS = 8
EVENT_STREAMS = 128

GUEST_SHARE = 0.75  # of each, so that guests cannot lock the owner out
GUEST_QUERIES_A_MINUTE = 120  # from one address

STALL_SECONDS = 15  # for which an upload, a microphone or a decoder may give nothing
SLOWEST_UPLOAD = 20_000  # bytes a second, on average
LISTEN_SECONDS = 60
DECODER_BYTES = 2 << 30  # of address space


class Slots:
    """Lets so many of something run at once. One more is refused, not kept waiting."""

    def __init__(self, count: int, things: str) -> None:
        self._count, self._things = count, things
        self._taken = self._guests = 0

    @contextmanager
    def take(self, *, guest: bool = False) -> Iterator[None]:
        if self._taken >= self._count or (guest and self._guests >= GUEST_SHARE * self._count):
            raise Refusal(Code.BUSY, f"too many {self._things} at once; try again in a moment")
        self._taken, self._guests = self._taken + 1, self._guests + guest
        try:
            yield
        finally:
            self._taken, self._guests = self._taken - 1, self._guests - guest


class Rate:
    """Counts each address's queries, and forgets them all after a minute."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._counts: dict[str, int] = {}

    def count(self, address: str) -> None:
        if time.monotonic() > self._since + 60:
            self._since, self._counts = time.monotonic(), {}
        self._counts[address] = self._counts.get(address, 0) + 1
        if self._counts[address] > GUEST_QUERIES_A_MINUTE:
            message = f"a guest may ask {GUEST_QUERIES_A_MINUTE} times a minute; wait a little"
            raise Refusal(Code.BUSY, message)
