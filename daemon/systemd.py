"""What systemd offers a service: sockets that it has opened, notifications, and a watchdog."""

import os
import socket
from contextlib import suppress

_FIRST_DESCRIPTOR = 3


def inherited_sockets() -> dict[str, int]:
    """Return the descriptors of the Unix sockets passed by socket activation, by path."""
    if os.environ.get("LISTEN_PID") != str(os.getpid()):
        return {}
    found = {}
    for descriptor in range(_FIRST_DESCRIPTOR, _FIRST_DESCRIPTOR + int(os.environ["LISTEN_FDS"])):
        listener = socket.socket(fileno=descriptor)
        listener.set_inheritable(False)
        path = listener.getsockname()
        found[path] = listener.detach()
    return found


def notify(state: str) -> None:
    """Tell systemd READY=1 or WATCHDOG=1. Does nothing outside a service."""
    if address := os.environ.get("NOTIFY_SOCKET"):
        with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender, suppress(OSError):
            target = "\0" + address[1:] if address.startswith("@") else address
            sender.sendto(state.encode(), socket.MSG_DONTWAIT, target)
