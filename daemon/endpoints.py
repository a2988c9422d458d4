"""Where a daemon is found: one ZeroMQ endpoint for requests, and one beside it for events."""

import os
import re
from typing import Any, NamedTuple

import platformdirs
import zmq

_SYSTEM_SOCKET = "/run/tunehound/daemon.sock"
_LONGEST_PATH = 100  # the kernel allows 107 bytes, and the events socket adds 7


class Endpoint(NamedTuple):
    """The addresses of a daemon's two sockets."""

    requests: str
    events: str

    @property
    def is_tcp(self) -> bool:
        return self.requests.startswith("tcp://")


def default_endpoint() -> str:
    """Return the user's own socket or, if only the system service has one, that."""
    own = platformdirs.user_state_path("tunehound") / "daemon.sock"
    use_system = not os.path.exists(own) and os.access(_SYSTEM_SOCKET, os.W_OK)
    return f"ipc://{_SYSTEM_SOCKET if use_system else own}"


def parse_endpoint(text: str) -> Endpoint:
    """Abstract sockets (ipc://@name) are refused: they have no owner, so anyone could connect."""
    if local := re.fullmatch(r"ipc://([^@*\0].*)", text):
        path = os.path.abspath(os.path.expanduser(local[1]))
        if len(os.fsencode(path)) > _LONGEST_PATH:
            raise ValueError(f"the socket's path is longer than {_LONGEST_PATH} bytes: {path}")
        return Endpoint(f"ipc://{path}", f"ipc://{path}.events")
    remote = re.fullmatch(r"(tcp://[\w.*:\[\]-]+):(\d+)", text)
    if remote and 0 < int(remote[2]) < 65535:
        return Endpoint(text, f"{remote[1]}:{int(remote[2]) + 1}")
    raise ValueError(f"an endpoint looks like ipc:///path/to/socket or tcp://host:5858, not {text}")


def keep_alive(socket: zmq.Socket[Any]) -> None:
    """Have TCP notice, within half a minute, a peer that lost power and so never said goodbye.

    ZeroMQ's own heartbeats would do, but can abort a process whose queue is full.
    """
    socket.tcp_keepalive, socket.tcp_keepalive_idle = 1, 10
    socket.tcp_keepalive_intvl, socket.tcp_keepalive_cnt = 5, 4
