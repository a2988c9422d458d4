"""The files of an `identify` command, several at a time but reported in order."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import BinaryIO

from tunehound.client.chunks import Gap
from tunehound.client.hearing import FILE_BLOCK_SECONDS, Heard
from tunehound.client.plays.addresses import is_station, is_url, without_password
from tunehound.index.audio.decoder import Block, open_audio
from tunehound.index.errors import Code, TunehoundError
lazy from tunehound.client.plays.station import Station

_PIPE_BLOCK_SECONDS = 0.25  # a pipe may run in real time
_AT_ONCE = 4  # the daemon works on some files while another is decoded
_AHEAD = 256  # files that may finish before their turn: a hard one takes as long as 100 others


class Clip:
    """A file or a station to identify; `-` is standard input."""

    def __init__(
        self,
        source: str,
        ask: Callable[..., Iterator[Heard]],
        on_trouble: Callable[[TunehoundError], object],
        *,
        follow: bool,
    ) -> None:
        self.source = without_password(source) if is_url(source) else source
        self._address, self._ask, self._on_trouble, self._follow = source, ask, on_trouble, follow
        self._unread: Iterator[Block | Gap] = iter(())
        self._seconds = 0.0

    def replies(self) -> Iterator[Heard]:
        yield from self._of_station() if is_station(self._address) else self._of_file()
        self._unread = iter(())

    def _of_file(self) -> Iterator[Heard]:
        piped = self.source == "-"
        seconds = _PIPE_BLOCK_SECONDS if piped else FILE_BLOCK_SECONDS
        with open_audio(file_or_pipe(self.source), seconds) as audio:
            self._unread = self._timed(audio.blocks, audio.rate)
            live = self._follow and audio.share() is None  # a pipe, under any name
            yield from self._ask(self._unread, audio.rate, live=live)

    def _of_station(self) -> Iterator[Heard]:
        with Station(self._address, self._on_trouble) as station:
            chunks = self._timed(iter(station), station.rate)
            yield from self._ask(
                chunks, station.rate, live=station.is_live, started=station.started
            )

    def now(self) -> float:
        """Return the time at which the clip ends or, when following, how far it has been read."""
        if not self._follow:
            deque(self._unread, maxlen=0)
        return self._seconds

    def _timed(self, blocks: Iterator[Block | Gap], rate: int) -> Iterator[Block | Gap]:
        for block in blocks:
            self._seconds += (block.samples if isinstance(block, Gap) else len(block)) / rate
            yield block


def file_or_pipe(source: str) -> str | BinaryIO:
    if source == "-" and sys.stdin.isatty():
        raise TunehoundError(Code.BAD_USAGE, "standard input is a terminal; pipe audio to it")
    return sys.stdin.buffer if source == "-" else source


def in_order(clips: Sequence[Clip]) -> Iterator[Iterator[Heard]]:
    """Yield the replies for each clip. Those of a single clip come as the daemon sends them."""
    if len(clips) == 1:
        yield clips[0].replies()
        return
    absent: list[TunehoundError] = []

    def gather(clip: Clip) -> tuple[list[Heard], TunehoundError | None]:
        replies: list[Heard] = []
        try:
            if absent:  # waiting for the daemon again, for each of many files, would take long
                raise absent[0]
            replies.extend(clip.replies())
        except TunehoundError as error:
            absent.extend([error] if error.code == Code.NO_DAEMON else [])
            return replies, error
        return replies, None

    def replay(outcome: Future[tuple[list[Heard], TunehoundError | None]]) -> Iterator[Heard]:
        replies, error = outcome.result()
        yield from replies
        if error:
            raise error

    threads = ThreadPoolExecutor(_AT_ONCE)
    started = deque(threads.submit(gather, clip) for clip in clips[:_AHEAD])
    for upcoming in range(_AHEAD, _AHEAD + len(clips)):
        started.extend(threads.submit(gather, clip) for clip in clips[upcoming : upcoming + 1])
        yield replay(started.popleft())
