"""Serving the application until SIGTERM or SIGINT."""

import asyncio
import resource
import signal
import socket
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn
from starlette.types import ASGIApp

from tunehound.client.web import app, decoding, jobs, limits
from tunehound.client.web.shared import Shared
from tunehound.daemon import systemd

_KEEP_ALIVE_SECONDS = 30


class Listener(NamedTuple):
    """A socket, with the files of its certificate if it speaks HTTPS."""

    socket: socket.socket
    certificate: Path | None = None
    key: Path | None = None


def run(shared: Shared, listeners: Sequence[Listener], on_ready: Callable[[], None]) -> None:
    _, most_files = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    application = app.build(shared)
    servers = [_Server(application, listener) for listener in listeners]
    with decoding.helper(jobs.__name__):
        asyncio.new_event_loop().run_until_complete(_serve(shared, servers, on_ready))


async def _serve(shared: Shared, servers: list[_Server], on_ready: Callable[[], None]) -> None:
    """Nothing here is worth finishing, so requests that are open at the end are dropped."""
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    jobs = [stop.wait(), shared.now.run(), *(s.serve([s.listener.socket]) for s in servers)]
    tasks = [asyncio.create_task(job) for job in jobs]
    if shared.navidrome:
        tasks.append(asyncio.create_task(shared.navidrome.keep_fresh()))
    on_ready()  # the sockets are listening, so nobody who comes now is turned away
    systemd.notify("READY=1")
    [ended, *_], _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    ended.result()


class _Server(uvicorn.Server):
    """It keeps no access log, and believes X-Forwarded-For only from a proxy on loopback."""

    def __init__(self, application: ASGIApp, listener: Listener) -> None:
        config = uvicorn.Config(
            application,
            ws="none",
            lifespan="off",
            log_config=None,
            access_log=False,
            server_header=False,
            limit_concurrency=limits.CONNECTIONS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            ssl_certfile=listener.certificate,
            ssl_keyfile=listener.key,
        )
        super().__init__(config)
        self.listener = listener

    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield
