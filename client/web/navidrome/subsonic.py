"""The two calls of the Subsonic API that list a server's songs."""

import secrets
from collections.abc import Iterator
from hashlib import md5
from typing import Any

import httpx
import msgspec

from tunehound.client.web.refusal import Refusal
from tunehound.index.errors import Code

_PAGE = 500
_TIMEOUT_SECONDS = 8  # Navidrome gives its plugin 10
_NO_TOKENS = (10, 41, 42)  # how servers say that they want the password itself
_NOT_FOUND = 70


class Track(msgspec.Struct, frozen=True, rename="camel"):
    """A song as the server has it. Navidrome makes `path` up from the tags, unless told not to."""

    id: str | int
    title: str | int = ""
    artist: str | int = ""
    album: str | int = ""
    artist_id: str | int = ""
    path: str = ""
    size: int = 0
    duration: float = 0


class Subsonic:
    """Every call is a POST, which keeps the password out of the server's log."""

    def __init__(self, url: str, user: str, password: str) -> None:
        self._url, self._user, self._password = url.rstrip("/"), user, password
        self._salted = True
        # Navidrome tells players apart by this and by `c`, and keeps "Report Real Path" for each.
        headers = {"user-agent": "tunehound"}
        self._http = httpx.Client(headers=headers, timeout=_TIMEOUT_SECONDS, trust_env=False)

    def tracks(self) -> Iterator[Track]:
        offset, only_songs = 0, {"query": "", "artistCount": 0, "albumCount": 0}
        while True:
            reply = self._call("search3", **only_songs, songCount=_PAGE, songOffset=offset)
            if not (page := reply.get("searchResult3", {}).get("song")):
                return
            offset += len(page)
            yield from map(_track, page)

    def track(self, id: str) -> Track | None:
        found = self._call("getSong", id=id).get("song")
        return found and _track(found)

    def _call(self, name: str, **fields: Any) -> dict[str, Any]:
        salt, password = secrets.token_hex(8), self._password.encode()
        token = md5(password + salt.encode(), usedforsecurity=False).hexdigest()
        salted = self._salted
        login = {"t": token, "s": salt} if salted else {"p": f"enc:{password.hex()}"}
        form = {"u": self._user, "v": "1.12.0", "c": "tunehound", "f": "json", **login, **fields}
        try:
            response = self._http.post(f"{self._url}/rest/{name}.view", data=form)
            reply: dict[str, Any] = response.json()["subsonic-response"]
            error = reply.get("error", {})
        except (httpx.HTTPError, httpx.InvalidURL) as cause:
            raise _failure(f"cannot be reached: {cause}") from None
        except ValueError, LookupError, TypeError, AttributeError:
            raise _failure(f"does not speak Subsonic (HTTP {response.status_code})") from None
        if error.get("code") in _NO_TOKENS and salted:
            self._salted = False
            return self._call(name, **fields)
        if error and error.get("code") != _NOT_FOUND:
            raise _failure(f"says: {error.get('message')}")
        return reply


def _track(fields: Any) -> Track:
    try:
        return msgspec.convert(fields, Track, strict=False)
    except msgspec.ValidationError as error:
        raise _failure(f"lists a song that makes no sense: {error}") from None


def _failure(what: str) -> Refusal:
    return Refusal(Code.UNREADABLE, f"the server at `subsonic_url` {what}", 502)
