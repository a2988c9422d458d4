"""One connection to a daemon. It never blocks: where it must wait, it yields a Wait."""

import os
import time
from collections.abc import Generator
from typing import NamedTuple, get_args

import msgpack
import zmq

from tunehound.client.config import Config
from tunehound.daemon.endpoints import keep_alive, parse_endpoint
from tunehound.daemon.keys import read_client_keys
from tunehound.daemon.protocol import wire
from tunehound.daemon.protocol.replies import Reply
from tunehound.daemon.protocol.requests import Cancel
from tunehound.index.errors import Code, TunehoundError

_CONNECT_SECONDS = 1.3
_HANDSHAKE_SECONDS = 60  # systemd accepts a connection first, and then starts the daemon
_SILENT_SECONDS = 10  # a daemon shows life every second
_GOODBYE_MS = 100
_REFUSED = (
    zmq.EVENT_HANDSHAKE_FAILED_AUTH
    | zmq.EVENT_HANDSHAKE_FAILED_NO_DETAIL
    | zmq.EVENT_HANDSHAKE_FAILED_PROTOCOL
)
_WATCHED = zmq.EVENT_CONNECTED | zmq.EVENT_HANDSHAKE_SUCCEEDED | zmq.EVENT_DISCONNECTED | _REFUSED


class Wait(NamedTuple):
    """Resume when one of these sockets can be read, or after this long."""

    sockets: list[tuple[zmq.Socket[bytes], int]]
    milliseconds: int


class Link:
    """Carries one request at a time or, with `events`, a subscription."""

    def __init__(self, config: Config, *, events: bool = False) -> None:
        self.config = config
        self._endpoint = endpoint = parse_endpoint(config.endpoint)
        keys = read_client_keys(config.key) if endpoint.is_tcp else None
        kind = zmq.SUB if events else zmq.DEALER
        context: zmq.SyncContext = zmq.Context.instance()
        self._socket = context.socket(kind)
        self._socket.linger, self._socket.reconnect_ivl = 0, 50
        self._socket.handshake_ivl = _HANDSHAKE_SECONDS * 1000
        self._socket.ipv6 = "[" in endpoint.requests
        if keys:
            self._socket.curve_secretkey, self._socket.curve_publickey = keys.secret, keys.public
            self._socket.curve_serverkey = keys.daemon
            keep_alive(self._socket)
        if events:
            self._socket.subscribe(b"")
        self._monitor = self._socket.get_monitor_socket(_WATCHED)
        self._socket.connect(endpoint.events if events else endpoint.requests)
        self._seen = 0  # the monitor's events so far, as bits
        self.request_id = wire.NO_REQUEST

    def close(self) -> None:
        """Hang up, cancelling any request that is still open."""
        greeted = self._saw(zmq.EVENT_HANDSHAKE_SUCCEEDED) and not self.lost
        if greeted and self.request_id:
            self.send(Cancel())
        self._socket.disable_monitor()
        self._monitor.close(0)
        self._socket.close(_GOODBYE_MS if greeted else 0)

    @property
    def lost(self) -> bool:
        return self._saw(zmq.EVENT_DISCONNECTED)

    def connect(self) -> Generator[Wait]:
        """ZeroMQ would queue messages for a daemon that is not there, so wait for a handshake."""
        started = time.monotonic()
        while not self._saw(zmq.EVENT_HANDSHAKE_SUCCEEDED):
            if self._endpoint.is_tcp and self._saw(_REFUSED):
                message = f"the daemon at {self._endpoint.requests} does not accept this key"
                raise TunehoundError(Code.WRONG_KEY, f"{message}: {self.config.key}")
            patience = _HANDSHAKE_SECONDS if self._saw(zmq.EVENT_CONNECTED) else _CONNECT_SECONDS
            if self.lost or time.monotonic() > started + patience:
                raise self._absent()
            yield self._wait(50)

    def open(self, request: wire.Message) -> Generator[Wait]:
        yield from self.connect()
        self.request_id += 1
        self.send(request)

    def send(self, message: wire.Message) -> None:
        self._socket.send_multipart(wire.pack(self.request_id, message), zmq.DONTWAIT)

    def receive(self, *, patient: bool = False) -> Generator[Wait, None, Reply]:
        """Return the next reply to the current request. The patient outlast a daemon's restart."""
        waits = 0  # counted, not timed, so that a suspended client does not blame the daemon
        while True:
            lost = waits and self.lost
            if _is_readable(self._socket):
                if reply := self._read():
                    return reply
            elif not patient and (lost or waits > _SILENT_SECONDS):
                fate = "went away" if lost else "has stopped answering"
                raise TunehoundError(Code.NO_DAEMON, f"the daemon {fate} before it was done")
            else:
                waits += 1
                yield self._wait(1000)

    def _read(self) -> Reply | None:
        """Pass over replies to earlier requests, and what only a newer client would understand."""
        frames = self._socket.recv_multipart()
        try:
            request_id, reply = wire.unpack(frames, Reply, limited=False)
        except wire.BadMessage as error:
            is_event = self._socket.type == zmq.SUB
            if error.code == Code.BAD_MESSAGE and (is_event or _is_of_a_new_type(frames[0])):
                return None
            raise
        return reply if request_id in (self.request_id, wire.NO_REQUEST) else None

    def _wait(self, milliseconds: int) -> Wait:
        return Wait([(self._socket, zmq.POLLIN), (self._monitor, zmq.POLLIN)], milliseconds)

    def _saw(self, events: int) -> bool:
        while _is_readable(self._monitor):
            self._seen |= memoryview(self._monitor.recv_multipart()[0][:2]).cast("H")[0]
        return bool(self._seen & events)

    def _absent(self) -> TunehoundError:
        address = self._endpoint.requests
        path = address.removeprefix("ipc://")
        if os.path.exists(path) and not os.access(path, os.W_OK):
            return TunehoundError(Code.FORBIDDEN, f"this user may not use the socket {path}")
        message = f"no daemon answers at {address}; start one with `tunehound serve DIR`"
        return TunehoundError(Code.NO_DAEMON, message)


def _is_of_a_new_type(header: bytes) -> bool:
    try:
        name = msgpack.unpackb(header)["type"]
    except ValueError, TypeError, KeyError:
        return False
    return all(name != kind.__struct_config__.tag for kind in get_args(Reply))


def _is_readable(socket: zmq.Socket[bytes]) -> bool:
    return bool(int(socket.get(zmq.EVENTS)) & zmq.POLLIN)
