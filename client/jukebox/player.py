"""A connection to MPD, and the translation between our paths and its URIs."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import mpd

from tunehound.index.errors import Code, TunehoundError

_SYSTEM_SOCKET = "/run/mpd/socket"


class Address(NamedTuple):
    host: str
    port: int
    password: str
    timeout: float

    @classmethod
    def from_environment(cls) -> "Address":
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


class Player:
    """`mpd` is the python-mpd2 client; `roots` pairs our folders with their URIs in MPD."""

    def __init__(self, connection: Any, roots: Sequence[tuple[Path, Path]]) -> None:
        self.mpd, self._roots = connection, roots

    def uri(self, path: Path) -> str:
        """A file outside every root keeps its path, which MPD accepts over a local socket."""
        roots = sorted(self._roots, key=lambda root: -len(root[0].parts))
        inside = (to / path.relative_to(ours) for ours, to in roots if path.is_relative_to(ours))
        uri = os.fspath(next(inside, path))
        # python-mpd2 escapes no newline, which would start a second command, and sends only UTF-8.
        if "\n" in uri or uri != uri.encode(errors="replace").decode():
            raise Refused(Code.MPD, f"MPD cannot be given a name like {uri}")
        return uri

    def paths(self, uri: str) -> list[Path]:
        """Return the paths that a URI may stand for."""
        if uri.startswith("/"):
            return [Path(uri)]
        roots = (root for root in self._roots if Path(uri).is_relative_to(root[1]))
        return [folder / Path(uri).relative_to(prefix) for folder, prefix in roots]

    def enqueue(self, path: Path, position: int) -> str:
        """Put a file into the queue and return its entry's id. Raises Refused if MPD will not."""
        uri = self.uri(path)
        try:
            return str(self.mpd.addid(uri, position))
        except mpd.CommandError as error:
            advice = "if MPD has it under another name, see --map"
            raise Refused(Code.MPD, f"MPD refuses {uri} ({error.msg}); {advice}") from None


class Refused(TunehoundError):
    """A song cannot be queued. The connection is still good."""


@contextmanager
def connect(mappings: Sequence[str] = (), folders: Sequence[Path] = ()) -> Iterator[Player]:
    """Connect for one piece of work: after any failure, python-mpd2's replies can be out of step.

    Without `FOLDER=URI` mappings, MPD's own music folder is the root or, if it will not tell, ours.
    """
    address, roots = Address.from_environment(), [parse_mapping(text) for text in mappings]
    connection = mpd.MPDClient()
    connection.timeout = address.timeout
    try:
        connection.connect(address.host, address.port)
        if address.password:
            connection.password(address.password)
        if not roots:
            mounts = [m for m in connection.listmounts() if m.get("storage", "").startswith("/")]
            roots = [(Path(mount["storage"]), Path(mount["mount"])) for mount in mounts]
        yield Player(connection, roots or [(folder, Path()) for folder in folders])
    except (mpd.MPDError, OSError, UnicodeError) as error:
        place = address.host if address.is_local else f"{address.host}:{address.port}"
        cause = getattr(error, "strerror", None) or getattr(error, "msg", None) or error
        raise TunehoundError(Code.MPD, f"MPD at {place}: {cause}") from error
    finally:
        with suppress(mpd.MPDError, OSError):
            connection.disconnect()


def parse_mapping(text: str) -> tuple[Path, Path]:
    folder, equals, prefix = text.rpartition("=")
    if not equals or not folder:
        message = f"a mapping looks like /our/folder=its/uri/in/mpd, or /our/folder=, not {text}"
        raise TunehoundError(Code.BAD_USAGE, message)
    return Path(os.path.abspath(os.path.expanduser(folder))), Path(prefix)
