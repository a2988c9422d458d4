"""A query that follows a named source, as the event loop sees it."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from functools import partial
from typing import NamedTuple, Protocol

from tunehound.daemon.history.clock import StreamClock, iso
from tunehound.daemon.history.recorder import Finding, Recorder
from tunehound.daemon.history.table import Table
from tunehound.daemon.protocol import replies
from tunehound.index.errors import Code, TunehoundError

log = logging.getLogger(__name__)

_SAVE_SECONDS = 5  # the most that a crash loses
_LIVE_SECONDS = 15  # without audio, before a source counts as off; HLS comes in segments


class Passage(NamedTuple):
    """The times in the stream that one chunk covers. From `lost` to `start` there is no audio."""

    lost: float
    start: float
    end: float


class Finder(Protocol):
    """What follows the stream."""

    def pending(self) -> list[Finding]:
        """Return the unknown stretches that are still open."""

    def finish(self) -> list[Finding]:
        """Close all that is open, as the stream has been cut off."""


class LiveSource:
    """Hands what a stream brings to its recorder, on the history's thread."""

    def __init__(
        self,
        name: str,
        table: Table,
        thread: Executor,
        publish: Callable[[replies.Event], None],
        finder: Finder,
    ) -> None:
        self.name = name
        self.recorder: Recorder | None = None
        self.spoke = self._sounded = self._saved = time.monotonic()  # any chunk; one with audio
        self._table, self._thread, self._publish, self._finder = table, thread, publish, finder
        self._loop = asyncio.get_running_loop()
        self._seconds = self._heard = 0.0  # the end of its latest audio: in the stream, and Unix
        self._is_lost = self._has_ended = self._is_failing = False

    def state(self) -> replies.Source | None:
        if not (recorder := self.recorder):
            return None
        idle = time.monotonic() - self._sounded
        is_live = idle < _LIVE_SECONDS and not self._is_lost
        playing = recorder.playing(self._seconds + idle) if is_live else (None, None)
        return replies.Source(self.name, is_live, iso(self._heard), *playing)

    async def take(
        self,
        clock: StreamClock,
        passage: Passage,
        hole: tuple[float, float] | None,
        findings: list[Finding],
        *,
        last: bool,
    ) -> None:
        """Store what a chunk brought. A `hole` is a time by the clock that the stream left out."""
        if self._has_ended:
            raise TunehoundError(Code.IN_USE, f"another listener has taken the name {self.name}")
        self.spoke, has_audio = time.monotonic(), passage.end > passage.start
        if not self.recorder:
            self._heard = clock.origin
            self.recorder = await self._loop.run_in_executor(self._thread, self._begin, clock)
        if not self.recorder:
            return
        recorder, steps = self.recorder, list[Callable[[], list[replies.Entry]]]()
        if has_audio:
            self._sounded, self._seconds = self.spoke, passage.end
            self._heard = clock.at(passage.end)
        if passage.lost < passage.start:
            hole = clock.at(passage.lost), clock.at(passage.start)
        if hole:
            self._is_lost = True
            steps.append(partial(recorder.lose, *hole))
        if self._is_lost and (has_audio or last):
            self._is_lost = False
            steps.append(recorder.resume)
        if steps or findings or last or self.spoke > self._saved + _SAVE_SECONDS:
            self._saved, self._has_ended = self.spoke, last
            recorder.reach(passage.end, finished=last)
            steps.append(
                partial(recorder.note, findings + ([] if last else self._finder.pending()))
            )
            await self._loop.run_in_executor(self._thread, self._write, *steps)
        else:
            recorder.reach(passage.end)

    def end(self) -> None:
        """Close all that is open. Whatever the history's thread is given next comes after that."""
        if (recorder := self.recorder) and not self._has_ended:
            finish = self._finder.finish
            self._thread.submit(self._write, lambda: recorder.note(finish()), recorder.resume)
        self._has_ended = True

    def _begin(self, clock: StreamClock) -> Recorder | None:
        with self._forgiving():
            recorder = Recorder(self._table, self._table.source(self.name, clock.origin), clock)
            self._write(recorder.begin)
            return recorder
        return None

    def _write(self, *steps: Callable[[], list[replies.Entry]]) -> None:
        with self._forgiving():
            for step in steps:
                for entry in step():
                    self._loop.call_soon_threadsafe(self._publish, entry)

    @contextmanager
    def _forgiving(self) -> Iterator[None]:
        """A full disk must not stop a jukebox from following the room."""
        try:
            yield
            self._is_failing = False
        except TunehoundError as error:
            if error.code != Code.STORE:
                raise
            if not self._is_failing:
                log.error("plays of %r are not being stored: %s", self.name, error)
            self._is_failing = True
