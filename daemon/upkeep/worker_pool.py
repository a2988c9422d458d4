"""Workers that exist only while there is something to analyse: idle ones would hold memory."""

import asyncio
import logging
import signal
from collections.abc import Callable
from contextlib import ExitStack

from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.reading import DescriptionOrder, Order, Reading, read
from tunehound.index.workers import Workers, open_workers

log = logging.getLogger(__name__)

_IDLE_SECONDS = 60


class WorkerPool:
    """Local processes or a Dask cluster, as the event loop sees them."""

    def __init__(self, count: int | None, cluster: str | None) -> None:
        self._count, self._cluster = count, cluster
        self._workers: Workers | None = None
        self._stack, self._lock = ExitStack(), asyncio.Lock()
        self._busy = 0
        self._idle_timer: asyncio.TimerHandle | None = None

    async def start(self) -> Workers:
        async with self._lock:
            if self._workers is None:
                opening = open_workers(self._count, self._cluster)
                self._workers = await asyncio.to_thread(self._stack.enter_context, opening)
            self._stop_later()
            return self._workers

    async def read(self, order: Order) -> Reading | TunehoundError:
        return await self.run(read, order)

    async def run[Task: (Order, DescriptionOrder), Result](
        self, work: Callable[[Task], Result], order: Task
    ) -> Result | TunehoundError:
        """Return what comes of a file, or what is wrong with it. Raises if the workers are lost.

        A worker may die through no fault of its file, so each file gets two tries.
        """
        workers = await self.start()
        self._busy += 1
        try:
            for _ in range(2):
                try:
                    return await _call(workers, work, order)
                except TunehoundError as error:
                    if error.code != Code.INTERNAL:
                        return error
                    log.error("a fault of Tunehound's, on %r\n%s", order.path, error)
                    return TunehoundError(error.code, "the analysis failed; the log says why")
                except Exception as error:
                    cause = error
            await self._check(workers)
            if getattr(cause, "exitcode", None) == -signal.SIGKILL:
                message = "its worker was killed, most likely for want of memory"
                return TunehoundError(Code.UNREADABLE, message)
            return TunehoundError(Code.WORKER, f"the decoder crashed or hung ({cause})")
        finally:
            self._busy -= 1
            self._stop_later()

    def close(self) -> None:
        self._workers = None
        self._stack.close()

    async def _check(self, workers: Workers) -> None:
        """Blame no file while the workers fail at everything; the next `start` starts afresh."""
        try:
            await _call(workers, int)
        except Exception:
            if workers is self._workers:
                self._stop()
            who = f"the Dask scheduler at {self._cluster}" if self._cluster else "the workers"
            raise TunehoundError(Code.WORKER, f"lost touch with {who}") from None

    def _stop(self) -> None:
        self._workers = None
        asyncio.get_running_loop().run_in_executor(None, self._stack.pop_all().close)

    def _stop_later(self) -> None:
        def stop_if_idle() -> None:
            if not self._busy:
                self._stop()

        if self._idle_timer:
            self._idle_timer.cancel()
        self._idle_timer = asyncio.get_running_loop().call_later(_IDLE_SECONDS, stop_if_idle)


async def _call[Result](
    workers: Workers, work: Callable[..., Result], *arguments: object
) -> Result:
    """Dask cancels what it has lost, which must not pass for the caller's being cancelled."""
    future = asyncio.wrap_future(workers.executor.submit(work, *arguments))
    try:
        await asyncio.wait([future])
        if future.cancelled():
            raise ConnectionError("the work was dropped")
        return future.result()
    finally:
        future.cancel()
