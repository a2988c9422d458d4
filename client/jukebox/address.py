"""Where MPD is, as its own clients find it."""

import os
import re
from typing import NamedTuple

from tunehound.index.errors import Code, TunehoundError

_SYSTEM_SOCKET = "/run/mpd/socket"


class Address(NamedTuple):
    """A host or a socket, and what it takes to talk to it."""

    host: str
    port: int
    password: str
    timeout: float

    @classmethod
    def from_environment(cls) -> Address:
        """Read MPD_HOST as mpc does: a host, /socket or @abstract, each after any `password@`."""
        host, password = os.environ.get("MPD_HOST", ""), ""
        if "@" in host and not host.startswith(("@", "/")):
            password, _, host = host.partition("@")
        port = os.environ.get("MPD_PORT")
        if not host and not port:
            sockets = f"{os.environ.get('XDG_RUNTIME_DIR', '/run')}/mpd/socket", _SYSTEM_SOCKET
            host = next(filter(os.path.exists, sockets), "")
        port, timeout = port or "6600", os.environ.get("MPD_TIMEOUT") or "10"
        if not re.fullmatch(r"\d{1,5}", port) or int(port) > 65_535:
            raise TunehoundError(Code.BAD_USAGE, f"MPD_PORT must be a port's number, not {port}")
        if not re.fullmatch(r"\d{1,6}(\.\d*)?", timeout) or not float(timeout):
            message = f"MPD_TIMEOUT must be seconds above 0, not {timeout}"
            raise TunehoundError(Code.BAD_USAGE, message)
        return cls(os.path.expanduser(host) or "localhost", int(port), password, float(timeout))

    @property
    def is_local(self) -> bool:
        return self.host.startswith(("@", "/"))
