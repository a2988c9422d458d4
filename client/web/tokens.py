"""The owner's token and the guests'. Each is a file, read for every request."""

import hmac
import os
import secrets
from contextlib import suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Literal, get_args

Role = Literal["owner", "guest"]
ROLES: tuple[Role, ...] = get_args(Role)


class Tokens:
    """Makes those that are missing. A token whose file has gone or changed admits nobody."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        folder.mkdir(0o700, parents=True, exist_ok=True)
        for role in ROLES:
            if not self.of(role):
                self.renew(role)

    def of(self, role: Role) -> str:
        with suppress(FileNotFoundError):
            return (self._folder / f"{role}.token").read_text().strip()
        return ""

    def renew(self, role: Role) -> None:
        save_secret(self._folder / f"{role}.token", f"{secrets.token_urlsafe(18)}\n".encode())

    def media_key(self, role: Role) -> str:
        """A lesser secret, for the cookie that <img> and <audio> need.

        Browsers send a cookie to every port of a host, so it must not be the token.
        """
        token = self.of(role)
        return token and hmac.new(token.encode(), b"media", "sha256").hexdigest()

    def role_of(self, secret: str, *, media: bool = False) -> Role | None:
        """Say whose token this is or, with `media`, whose media key."""
        for role in ROLES:
            wanted = self.media_key(role) if media else self.of(role)
            if wanted and hmac.compare_digest(wanted.encode(), secret.encode()):
                return role
        return None


def save_secret(path: Path, content: bytes) -> None:
    """Replace a file whole. Only its folder's owner may read it, even if root writes it."""
    with NamedTemporaryFile(dir=path.parent, delete=False) as file:
        try:
            file.write(content)
            file.flush()
            os.fchown(file.fileno(), path.parent.stat().st_uid, -1)
            os.fsync(file.fileno())
            os.replace(file.name, path)
        except BaseException:
            os.unlink(file.name)
            raise


def link(url: str, token: str) -> str:
    """A fragment is never sent, so the token reaches no proxy's log."""
    return f"{url}#token={token}"
