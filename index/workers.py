"""Where heavy work runs: local processes or a Dask cluster, behind one Executor."""

import errno
import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from multiprocessing.context import SpawnContext, SpawnProcess
from multiprocessing.synchronize import RLock
from threading import Thread
from typing import Any, NamedTuple

from pebble import ProcessPool
lazy from distributed import Client

from tunehound.index.errors import Code, TunehoundError


class Workers(NamedTuple):
    executor: Executor
    slots: int  # tasks that run at once


@contextmanager
def open_workers(count: int | None = None, cluster: str | None = None) -> Iterator[Workers]:
    """Start `count` processes, by default one for each core, or join a Dask scheduler."""
    with _cluster(cluster) if cluster else _local(count or len(os.sched_getaffinity(0))) as workers:
        yield workers


class _Pool(Executor):
    """Unlike the standard library's pool, pebble's outlives a worker that dies, and can kill."""

    def __init__(self, pool: ProcessPool) -> None:
        self._pool = pool

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        future: Future[Result] = self._pool.schedule(fn, list(args), kwargs)
        return future


class _Process(SpawnProcess):
    def start(self) -> None:
        """Ctrl-C is for the parent. A mask is inherited, so it holds from the very start."""
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        try:
            super().start()
        finally:
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)


class _Spawning(SpawnContext):
    """Workers are spawned, since faiss and ZeroMQ do not survive a fork.

    One that is starting opens the pool's locks by name. pebble drops them before it stops its
    workers, so they are also held here.
    """

    Process = _Process

    def __init__(self) -> None:
        self.locks: list[RLock] = []

    def RLock(self) -> RLock:
        self.locks.append(lock := super().RLock())
        return lock


@contextmanager
def _local(count: int) -> Iterator[Workers]:
    context = _Spawning()
    pool = ProcessPool(count, initializer=_start_worker, context=context)
    try:
        yield Workers(_Pool(pool), count)
    finally:
        pool.stop()
        pool.join()
        context.locks.clear()


def _start_worker() -> None:
    """Yield the processor to queries, and never outlive the parent."""

    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
        os._exit(1)

    os.nice(10)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a Python handler would wait for a hung decoder
    Thread(target=follow_parent, daemon=True).start()


class _Cluster(Executor):
    """Dask's own executor takes work while it has no scheduler, and never answers for it."""

    def __init__(self, client: Client) -> None:
        # Not pure: a path that is analysed twice may hold other audio the second time.
        self._client, self._executor = client, client.get_executor(pure=False)

    def submit[Result](
        self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any
    ) -> Future[Result]:
        if self._client.status != "running":
            raise ConnectionError(errno.ENOTCONN, "the Dask scheduler has gone")
        future: Future[Result] = self._executor.submit(fn, *args, **kwargs)
        return future


@contextmanager
def _cluster(address: str) -> Iterator[Workers]:
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except ImportError:
        message = "--cluster needs Dask: install Tunehound with its `cluster` extra"
        raise TunehoundError(Code.BAD_USAGE, message) from None
    except OSError, ValueError:
        raise TunehoundError(Code.WORKER, f"no Dask scheduler answers at {address}") from None
    with client:
        yield Workers(_Cluster(client), max(1, sum(client.nthreads().values())))
