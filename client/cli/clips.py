"""The files of an `identify` command, several at a time but reported in order."""

import sys
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from tunehound.client.hearing import FILE_BLOCK_SECONDS, Heard
from tunehound.index.audio.decoder import Block, open_audio
from tunehound.index.errors import Code, TunehoundError

_PIPE_BLOCK_SECONDS = 0.25  # a pipe may run in real time
_AT_ONCE = 3  # the daemon works on some files while another is decoded
_AHEAD = 16  # finished files that may wait for their turn


class Clip:
    """A file to identify; `-` is standard input."""

    def __init__(self, source: str, ask: Callable[..., Iterator[Heard]], *, follow: bool) -> None:
        self.source, self._ask, self._follow = source, ask, follow
        self._unread: Iterator[Block] = iter(())
        self._seconds = 0.0

    def replies(self) -> Iterator[Heard]:
        piped = self.source == "-"
        if piped and sys.stdin.isatty():
            raise TunehoundError(Code.BAD_USAGE, "standard input is a terminal; pipe audio to it")
        file = sys.stdin.buffer if piped else self.source
        with open_audio(file, _PIPE_BLOCK_SECONDS if piped else FILE_BLOCK_SECONDS) as audio:
            self._unread = self._timed(audio.blocks, audio.rate)
            yield from self._ask(self._unread, audio.rate, live=False)
        self._unread = iter(())

    def now(self) -> float:
        """Return the time at which the clip ends or, when following, how far it has been read."""
        if not self._follow:
            deque(self._unread, maxlen=0)
        return self._seconds

    def _timed(self, blocks: Iterator[Block], rate: int) -> Iterator[Block]:
        for block in blocks:
            self._seconds += len(block) / rate
            yield block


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
