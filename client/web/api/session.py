"""What the page asks first, and the way in for guests."""

from typing import Literal

import segno
from starlette.responses import FileResponse, Response

from tunehound.client.web import limits
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.responses import answer
from tunehound.client.web.routing import COOKIE, Call, Routes
from tunehound.client.web.tokens import link
from tunehound.daemon.protocol.wire import Message
from tunehound.index.errors import Code
from tunehound.index.settings import THRESHOLD

routes = Routes()


class Session(Message, frozen=True, tag="session"):
    """What the holder of a token can do here."""

    role: Literal["owner", "guest"]
    mpd: bool  # whether it can be reached
    navidrome: bool  # whether it is set up
    samples: tuple[str, ...]  # the demo's
    clip_bytes: int
    mix_bytes: int
    threshold: float = THRESHOLD  # the match sum above which a song is named


@routes.add("GET", "/api/session", guests=True)
async def get_session(call: Call) -> Session:
    """What this token can do."""
    shared = call.shared
    mpd = bool(shared.mpd and shared.mpd.latest)
    sizes = limits.CLIP_BYTES[call.role], limits.MIX_BYTES
    return Session(call.role, mpd, bool(shared.navidrome), tuple(shared.samples), *sizes)


@routes.add("POST", "/api/session", guests=True, gives="application/json")
async def open_session(call: Call) -> Response:
    """The same, with a cookie that lets a browser fetch covers and audio, and nothing else."""
    response = answer(await get_session(call))
    key, secure = call.shared.tokens.media_key(call.role), call.request.url.scheme == "https"
    # With no path, it holds for this route's folder, wherever a proxy has put that.
    response.set_cookie(COOKIE, key, path=None, secure=secure, httponly=True, samesite="strict")
    return response


class Invitation(Message, frozen=True, tag="invitation"):
    """The guests' link, and its QR code as rows in which 1 is dark."""

    url: str
    code: list[str]


@routes.add("GET", "/api/invitation", guests=True)
async def get_invitation(call: Call) -> Invitation:
    """The way in for guests."""
    if not call.shared.guest_url:
        raise Refusal(Code.NOT_FOUND, "only this machine can reach the server; see --host")
    url = link(call.shared.guest_url, call.shared.tokens.of("guest"))
    return Invitation(url, ["".join(map(str, row)) for row in segno.make_qr(url).matrix])


@routes.add("GET", "/api/samples/{name}", guests=True, gives="audio/*")
async def get_sample(call: Call, name: str) -> Response:
    """One of the demo's clips."""
    if name not in call.shared.samples:
        raise Refusal(Code.NOT_FOUND, "there is no such sample")
    return FileResponse(call.shared.samples[name])
