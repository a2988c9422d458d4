"""The daemon's sockets, and who gets through them.

A Unix socket admits whoever may write to its file, and trusts them with the library. TCP admits
the holders of allowed CURVE keys, to ask only.
"""

import asyncio
import fcntl
import os
import socket
import stat
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import zmq
import zmq.asyncio
from zmq.auth.asyncio import AsyncioAuthenticator

from tunehound.daemon import systemd
from tunehound.daemon.config import DaemonConfig
from tunehound.daemon.endpoints import Endpoint, keep_alive, parse_endpoint
from tunehound.daemon.keys import DaemonKeys
from tunehound.daemon.protocol import limits
from tunehound.index.errors import Code, TunehoundError

_LINGER_MS = 200
_QUEUED_REPLIES = 256  # for each client; one that reads none cannot make the daemon hoard more
_QUEUED_EVENTS = 10_000


class Sockets(NamedTuple):
    """The two sockets of one endpoint."""

    endpoint: Endpoint
    requests: zmq.asyncio.Socket
    events: zmq.asyncio.Socket


@contextmanager
def open_sockets(config: DaemonConfig, keys: DaemonKeys) -> Iterator[list[Sockets]]:
    """Bind a ROUTER and a PUB socket for each endpoint. Call it with an event loop running."""
    endpoints = [parse_endpoint(text) for text in (config.endpoint, config.remote) if text]
    inherited = systemd.inherited_sockets()
    with ExitStack() as stack:
        context = zmq.asyncio.Context()
        stack.callback(context.destroy, _LINGER_MS)
        if any(endpoint.is_tcp for endpoint in endpoints):
            authenticator = AsyncioAuthenticator(context)
            authenticator.configure_curve_callback("*", keys)
            authenticator.start()
            stack.callback(authenticator.stop)

        def bind(kind: int, address: str, queued: int) -> zmq.asyncio.Socket:
            own = context.socket(kind)
            own.sndhwm, own.rcvhwm = queued, limits.UNANSWERED_CHUNKS
            own.maxmsgsize = limits.DISCONNECT_BYTES
            scheme, _, path = address.partition("://")
            try:
                if scheme == "tcp":
                    own.curve_secretkey, own.curve_server = keys.secret(), True
                    own.ipv6 = "[" in address
                    keep_alive(own)
                else:
                    own.use_fd = inherited.get(path) or stack.enter_context(_listening(Path(path)))
                own.bind(address)
            except (zmq.ZMQError, OSError) as error:
                code = Code.IN_USE if error.errno == zmq.EADDRINUSE else Code.BAD_USAGE
                reason = os.strerror(error.errno or 0)
                raise TunehoundError(code, f"cannot listen at {address}: {reason}") from None
            return own

        listening = []
        for endpoint in endpoints:
            requests = bind(zmq.ROUTER, endpoint.requests, _QUEUED_REPLIES)
            requests.router_mandatory = True
            listening.append(
                Sockets(endpoint, requests, bind(zmq.PUB, endpoint.events, _QUEUED_EVENTS))
            )
        yield listening


async def expel_withdrawn(listening: Sequence[Sockets], keys: DaemonKeys) -> None:
    """ZeroMQ cannot drop one peer, so drop all on TCP. Those still allowed connect again."""
    remote = [s for each in listening if each.endpoint.is_tcp for s in (each.requests, each.events)]
    while remote:
        await asyncio.sleep(1)
        if keys.any_withdrawn():
            unbound = {own: own.getsockopt_string(zmq.LAST_ENDPOINT) for own in remote}
            for own, address in unbound.items():
                own.unbind(address)
            while unbound:
                await asyncio.sleep(0.05)  # the port is freed on another thread
                for own in list(unbound):
                    with suppress(zmq.ZMQError):
                        own.bind(unbound[own])
                        del unbound[own]


@contextmanager
def _listening(path: Path) -> Iterator[int]:
    """Make a private Unix socket. ZeroMQ's own bind would replace a file, or a live socket."""
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)  # two daemons that start together take turns
        _clear(path)
        with socket.socket(socket.AF_UNIX) as listener:
            os.fchmod(listener.fileno(), 0o600)
            listener.bind(os.fspath(path))
            listener.listen(socket.SOMAXCONN)
            descriptor = listener.detach()
    finally:
        os.close(folder)
    try:
        yield descriptor
    finally:
        path.unlink(missing_ok=True)


def _clear(path: Path) -> None:
    """Delete the socket that a dead daemon left behind, and nothing else."""
    if not os.path.lexists(path):
        return
    if not stat.S_ISSOCK(path.lstat().st_mode):
        raise TunehoundError(Code.BAD_USAGE, f"{path} exists and is not a socket")
    with socket.socket(socket.AF_UNIX) as probe:
        try:
            probe.connect(os.fspath(path))
        except ConnectionRefusedError:
            path.unlink()
        else:
            raise TunehoundError(Code.IN_USE, f"another daemon is listening at ipc://{path}")
