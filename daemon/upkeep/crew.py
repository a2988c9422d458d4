"""Workers that exist only while there is something to analyse: idle ones would hold memory."""

import asyncio
from contextlib import ExitStack

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.analyse import Sound, Tags, analyse
from tunehound.index.workers import Workers, open_workers

_IDLE_SECONDS = 60


class Crew:
    def __init__(self, count: int | None, cluster: str | None) -> None:
        self._count, self._cluster = count, cluster
        self._workers: Workers | None = None
        self._stack, self._lock = ExitStack(), asyncio.Lock()
        self._busy = 0
        self._dismissal: asyncio.TimerHandle | None = None

    async def hire(self) -> Workers:
        async with self._lock:
            if self._workers is None:
                opening = open_workers(self._count, self._cluster)
                self._workers = await asyncio.to_thread(self._stack.enter_context, opening)
            self._dismiss_later()
            return self._workers

    async def analyse(self, path: str) -> tuple[Tags, Sound]:
        """Analyse a file. A worker may die through no fault of its file, so each gets two tries."""
        executor = (await self.hire()).executor
        self._busy += 1
        try:
            for _ in range(2):
                try:
                    return await asyncio.wrap_future(executor.submit(analyse, path))
                except TunehoundError:
                    raise
                except Exception as error:
                    cause = error
            raise TunehoundError(Code.WORKER, f"the decoder crashed or hung ({cause})")
        finally:
            self._busy -= 1
            self._dismiss_later()

    def close(self) -> None:
        self._workers = None
        self._stack.close()

    def _dismiss_later(self) -> None:
        def dismiss() -> None:
            if not self._busy:
                self._workers = None
                loop.run_in_executor(None, self._stack.pop_all().close)

        if self._dismissal:
            self._dismissal.cancel()
        loop = asyncio.get_running_loop()
        self._dismissal = loop.call_later(_IDLE_SECONDS, dismiss)
