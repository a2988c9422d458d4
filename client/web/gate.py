"""What every request passes: checks of its Host and Origin, and headers that confine the reply."""

from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tunehound.client.config import Config
from tunehound.client.web import addresses
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.responses import failure
from tunehound.index.errors import Code

# No HSTS: it would stop a phone from accepting our own certificate.
_HEADERS = {
    "content-security-policy": "default-src 'self'; media-src 'self' blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "cross-origin-resource-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cache-control": "no-cache",
}


class Gate:
    """Keeps other sites out. Under DNS rebinding, Origin and Host agree, so both are checked."""

    def __init__(self, app: ASGIApp, config: Config) -> None:
        self._app, self._names = app, addresses.names(config)
        self._public = _origin(addresses.public_url(config) or "")

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def confined(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        app = self._app
        if objection := self._objection(Headers(scope=scope)):
            app = failure(Refusal(Code.FORBIDDEN, objection))
        await app(scope, receive, confined)

    def _objection(self, headers: Headers) -> str | None:
        host = headers.get("host", "")
        name = (_origin(f"http://{host}") or ("", 0))[0].rstrip(".")
        if name not in self._names and not addresses.is_address(name):
            return f"this server does not go by the name {name}; add it to the setting `web_names`"
        if (given := headers.get("origin")) is None:
            return None
        own = _origin(f"{given.partition(':')[0]}://{host}")
        if not (origin := _origin(given)) or origin not in (own, self._public):
            return f"a page at {given} may not call this server; behind a proxy, set `web_url`"
        return None


def _origin(url: str) -> tuple[str, int] | None:
    with suppress(ValueError):
        place = urlsplit(url)
        if place.hostname:
            return place.hostname, place.port or (443 if place.scheme == "https" else 80)
    return None
