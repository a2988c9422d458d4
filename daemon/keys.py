"""CURVE keys: the daemon's own, the list of clients that it lets in, and a client's key file.

In the store, keys/daemon.secret holds the daemon's secret key and keys/allowed/NAME one client's
public key. The client's file holds its secret key and the daemon's public key, a line each.
"""

import os
import re
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import NamedTuple

import zmq

from tunehound.index.errors import Code, TunehoundError

_NAME = re.compile(r"\w[\w.-]*")  # so the `kitchen~` that an editor leaves lets nobody in


class ClientKeys(NamedTuple):
    secret: bytes
    public: bytes
    daemon: bytes


class DaemonKeys:
    """The keys in a store."""

    def __init__(self, store: Path) -> None:
        self._secret, self.allowed = store / "keys" / "daemon.secret", store / "keys" / "allowed"
        self._admitted: set[bytes] = set()

    def secret(self) -> bytes:
        try:
            secret = self._secret.read_bytes().strip()
            zmq.curve_public(secret)
        except OSError, ValueError, zmq.ZMQError:
            message = f"TCP needs a key in {self._secret}: run `tunehound keys NAME` first"
            raise TunehoundError(Code.BAD_USAGE, message) from None
        return secret

    def callback(self, _domain: str, key: bytes) -> bool:
        """Tell ZeroMQ's authenticator whether to let a key in. The list is read anew each time."""
        if allowed := self._allows(key):
            self._admitted.add(key)
        return allowed

    def any_withdrawn(self) -> bool:
        """Tell, once, that a key which was let in is no longer allowed."""
        before, self._admitted = self._admitted, set(filter(self._allows, self._admitted))
        return before != self._admitted

    def _allows(self, key: bytes) -> bool:
        for file in self.allowed.glob("*"):
            with suppress(OSError, UnicodeError):  # one bad entry locks nobody else out
                listed = file.read_text(encoding="utf-8-sig").strip().encode()
                if listed == key and _NAME.fullmatch(file.name):
                    return True
        return False

    def admit(self, name: str, key_file: Path) -> None:
        """Make a client's key file and allow its key, making the daemon's own key if need be."""
        if not _NAME.fullmatch(name):
            raise TunehoundError(Code.BAD_USAGE, "a name holds letters, digits, dots and dashes")
        for taken in (self.allowed / name, key_file):
            if taken.exists():
                raise TunehoundError(Code.BAD_USAGE, f"{taken} exists; delete it to make a new key")
        for folder in (self.allowed.parents[1], self.allowed.parent, self.allowed):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with ExitStack() as undo:  # half a key, as on a full disk, would block the next try
            if not self._secret.exists():
                _write_private(self._secret, undo, zmq.curve_keypair()[1])
            public, secret = zmq.curve_keypair()
            _write_private(key_file, undo, secret, zmq.curve_public(self.secret()))
            _write_private(self.allowed / name, undo, public)
            undo.pop_all()


def read_client_keys(file: Path | None) -> ClientKeys:
    advice = "make one with `tunehound keys NAME` on the daemon's machine, and give it with --key"
    if file is None:
        raise TunehoundError(Code.WRONG_KEY, f"a TCP endpoint needs a key file: {advice}")
    try:
        secret, daemon = file.read_text(encoding="utf-8-sig").encode().split()
        zmq.curve_public(daemon)
        return ClientKeys(secret, zmq.curve_public(secret), daemon)
    except OSError as error:
        raise TunehoundError(Code.WRONG_KEY, f"cannot read {file}: {error.strerror}") from None
    except ValueError, zmq.ZMQError:
        raise TunehoundError(Code.WRONG_KEY, f"{file} is not a key file: {advice}") from None


def _write_private(path: Path, undo: ExitStack, *lines: bytes) -> None:
    with open(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600), "wb") as file:
        undo.callback(path.unlink)
        file.writelines(line + b"\n" for line in lines)
        file.flush()
        os.fsync(file.fileno())
