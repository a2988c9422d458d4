"""An internet radio station, as an iterator of chunks that never ends and keeps time."""

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from itertools import chain
from queue import Empty, Full, Queue
from threading import Event, Thread
from typing import NamedTuple, Self

import av

from tunehound.client.chunks import Gap
from tunehound.client.plays.pacer import Pacer
from tunehound.client.plays.receiver import RATE, Reception, explained, receive
from tunehound.index.audio.decoder import Block
from tunehound.index.errors import Code, TunehoundError

_BACKLOG_BLOCKS = 480  # that may wait for a daemon, before we hang up on the station
_LATE_SECONDS = {"stream": 3, "hls": 20}  # that audio may be with nothing lost: a page, a segment
_RETRY_SECONDS = (0, 0.5, 1, 2, 4)  # the last goes on for ever


class _Connected(NamedTuple):
    patience: float | None  # None for a recording, which ends and has no clock


class _Arrived(NamedTuple):
    block: Block
    time: float


class _Lost(NamedTuple):
    error: TunehoundError | None  # None at a recording's end
    stalled: bool = False


class Station:
    """An Icecast or HLS stream, or an .m3u or .pls that names some. Lost audio comes as Gaps.

    It must answer at first. After that it is tried for ever, and `on_trouble` hears of each outage.
    """

    rate = RATE

    def __init__(
        self, address: str, on_trouble: Callable[[TunehoundError], object] = lambda _: None
    ) -> None:
        self.is_live = True
        self._on_trouble, self._pacer = on_trouble, Pacer(self.rate)
        self._news: Queue[_Connected | _Arrived | _Lost] = Queue(_BACKLOG_BLOCKS)
        self._closed, self._was_live = Event(), False
        Thread(target=self._receive, args=(address,), name="station", daemon=True).start()
        paced = self._paced()
        try:
            self._chunks = chain([next(paced, Gap(0))], paced)
        except BaseException:
            self.close()
            raise
        self.started = self._pacer.origin  # the Unix time of the first sample, if it is live

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()

    def __iter__(self) -> Iterator[Block | Gap]:
        return self._chunks

    def _paced(self) -> Iterator[Block | Gap]:
        pacer, is_down = self._pacer, False
        while not self._closed.is_set():
            try:
                news = self._news.get(timeout=1)
            except Empty:
                yield from pacer.wait(time.time())
                continue
            match news:
                case _Connected(patience):
                    self.is_live = patience is not None
                    pacer.connect(patience or 0)
                case _Arrived(block, when):
                    chunks = pacer.take(block, when) if self.is_live else [block]
                    is_down = is_down and not chunks
                    yield from chunks
                case _Lost(error, stalled):
                    yield from pacer.disconnect(stalled=stalled)
                    if not error:
                        return
                    if pacer.origin is None:  # it never began, or is a recording
                        raise error
                    if not is_down:
                        self._on_trouble(error)
                    is_down = True
                    yield from pacer.wait(time.time())

    def _receive(self, address: str) -> None:
        """Runs on its own thread, so that audio is timed as it comes, whoever is slow."""
        failures = 0
        while not self._closed.is_set():
            began, lost = time.monotonic(), _Lost(None)
            try:
                with ExitStack() as stack:
                    self._relay(receive(address, stack))
            except Exception as error:  # of any kind, or the reader would wait for ever
                lost = _Lost(explained(error), isinstance(error, av.ExitError | TimeoutError))
            self._post(lost)
            if not lost.error:
                return
            failures = 0 if time.monotonic() > began + _RETRY_SECONDS[-1] else failures + 1
            self._closed.wait(_RETRY_SECONDS[min(failures, len(_RETRY_SECONDS) - 1)])

    def _relay(self, reception: Reception) -> None:
        kind, blocks = reception
        if (is_recording := kind == "recording") and self._was_live:
            raise TunehoundError(Code.UNREADABLE, "a recording stands in for the stream")
        self._was_live = not is_recording
        self._post(_Connected(_LATE_SECONDS.get(kind)))
        for block in blocks:
            if self._closed.is_set():
                return
            if is_recording:
                self._post(_Arrived(block, 0))
                continue
            try:
                self._news.put(_Arrived(block, time.time()), timeout=1)
            except Full:
                raise TunehoundError(Code.BUSY, "its audio was not taken in time") from None
        if not is_recording:
            raise TunehoundError(Code.UNREADABLE, "the stream ended")

    def _post(self, news: _Connected | _Arrived | _Lost) -> None:
        while not self._closed.is_set():
            with suppress(Full):
                return self._news.put(news, timeout=1)
        return None
