"""Starting the daemon in order, keeping it going, and stopping it in reverse."""

import asyncio
import gc
import logging
import os
import signal
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from importlib import import_module
from typing import Any

from tunehound.daemon import systemd
from tunehound.daemon.config import DaemonConfig
from tunehound.daemon.keys import DaemonKeys
from tunehound.daemon.protocol import limits, wire
from tunehound.daemon.protocol.replies import Event
from tunehound.daemon.server import Exchange, Server
from tunehound.daemon.sockets import expel_withdrawn, open_sockets
from tunehound.index.errors import TunehoundError
from tunehound.index.library import database
lazy from tunehound.daemon.service import Service
lazy from tunehound.index.library.library import Library
lazy from tunehound.index.library.store import Store
lazy from tunehound.index.library.warm_up import warm_up

log = logging.getLogger(__name__)

_RETRY_SECONDS = 10


async def serve(config: DaemonConfig, on_ready: Callable[[], None]) -> None:
    """Run until cancelled. Requests that come while the library loads wait for it."""
    with ExitStack() as stack:
        stack.enter_context(database.claim(config.store))
        stack.callback(gc.unfreeze)  # see _uncollected
        keys = DaemonKeys(config.store)
        listening = stack.enter_context(open_sockets(config, keys))
        loaded: asyncio.Future[Service] = asyncio.Future()

        def publish(event: Event) -> None:
            for sockets in listening:
                if not sockets.events.closed:  # a thread's last news may come after the stop
                    sockets.events.send_multipart(wire.pack(wire.NO_REQUEST, event))

        async def handle(exchange: Exchange) -> None:
            await (await asyncio.shield(loaded)).handle(exchange)

        server = Server(handle)
        try:
            async with asyncio.TaskGroup() as tasks:
                tasks.create_task(_pulse(server))
                tasks.create_task(expel_withdrawn(listening, keys))
                for sockets in listening:
                    tasks.create_task(server.serve(sockets))
                library = await asyncio.to_thread(_load, config)
                service = Service(config, library, publish)
                stack.callback(service.close)
                for chore in service.chores():
                    tasks.create_task(_persist(chore))
                loaded.set_result(service)
                on_ready()
                log.info("ready at %s", " and ".join(each.endpoint.requests for each in listening))
        except* TunehoundError as errors:
            raise errors.exceptions[0] from None
        finally:
            await server.close()
            await _end_other_tasks()


async def _end_other_tasks() -> None:
    """The loop is the daemon's own. No task may wake to find the store or a socket closed."""
    while others := asyncio.all_tasks() - {asyncio.current_task()}:
        for task in others:
            task.cancel()
        await asyncio.wait(others)


def _load(config: DaemonConfig) -> Library:
    """Loading need not wait for the check: only a migration writes, and that checks first."""
    with ThreadPoolExecutor(1) as beside, _uncollected():
        import_module("tunehound.daemon.service")  # only now, as clients would not wait so long
        checked = beside.submit(database.check, config.store)
        try:
            log.info("starting; the first time, compiling takes up to a minute")
            warm_up()
            library = Library(Store(config.store, write=True), config.exclude, config.may_play)
        finally:
            checked.result()  # damage explains any other failure
    library.remember(map(os.fspath, config.folders))
    log.info("%d songs in %s", len(library.snapshot.songs), config.store)
    return library


@contextmanager
def _uncollected() -> Iterator[None]:
    """What a start makes is kept for good, and the collector would walk it again and again."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


async def _pulse(server: Server) -> None:
    """Runs on the serving loop, so that systemd's watchdog notices if that hangs."""
    while True:
        await asyncio.sleep(limits.ALIVE_SECONDS)
        await server.pulse()
        systemd.notify("WATCHDOG=1")


async def _persist(chore: Callable[[], Coroutine[None, None, None]]) -> None:
    """A chore that fails, on a full disk for one, must not stop the daemon from answering."""
    while True:
        try:
            await chore()
        except TunehoundError as error:
            log.error("%s", error)
        except Exception:
            log.exception("a background chore failed")
        await asyncio.sleep(_RETRY_SECONDS)


def run(config: DaemonConfig) -> None:
    """Serve until SIGTERM or SIGINT. A merge or a compile may still be running on return."""
    loop = asyncio.new_event_loop()
    serving = loop.create_task(serve(config, lambda: systemd.notify("READY=1")))
    for number in (signal.SIGTERM, signal.SIGINT):
        loop.add_signal_handler(number, serving.cancel)
    with suppress(asyncio.CancelledError):
        loop.run_until_complete(serving)
    log.info("stopped")


@contextmanager
def running(config: DaemonConfig) -> Iterator[None]:
    """Serve from a thread of this process, for the length of a `with` block."""
    loop = asyncio.new_event_loop()
    ready: Future[None] = Future()
    serving = loop.create_task(serve(config, lambda: ready.set_result(None)))
    with ThreadPoolExecutor(1, "daemon") as thread:
        ended: Future[Any] = thread.submit(loop.run_until_complete, serving)
        try:
            wait([ready, ended], return_when=FIRST_COMPLETED)
            if ended.done():
                serving.result()
            yield
        finally:
            loop.call_soon_threadsafe(serving.cancel)
            with suppress(asyncio.CancelledError):
                ended.result()
    loop.close()
