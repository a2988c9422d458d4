"""The ASGI application: the routes and the page, behind the gate."""

from functools import cache, partial
from pathlib import Path
from typing import Any
from zlib import crc32

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from tunehound.client.web import openapi
from tunehound.client.web.api import identify, library, media, navidrome, now, plays, session
from tunehound.client.web.gate import Gate
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.responses import failure
from tunehound.client.web.routing import Call, Routes
from tunehound.client.web.shared import Shared
from tunehound.index.errors import Code

PAGE = Path(__file__).with_name("page")

_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}
_PARTS = session, identify, now, library, media, plays, navidrome
ENDPOINTS = Routes(endpoint for part in _PARTS for endpoint in part.routes)
_description = cache(lambda: openapi.describe(ENDPOINTS))


@ENDPOINTS.add("GET", "/api/openapi.json", guests=True)
async def get_description(call: Call) -> dict[str, Any]:
    """This description."""
    return _description()


def build(shared: Shared) -> ASGIApp:
    """The page's files are the same for everyone, so they alone need no token."""
    routes = [
        Route(each.path, partial(each.respond, shared), methods=[each.method]) for each in ENDPOINTS
    ]
    page = [_file_route(file) for file in PAGE.iterdir() if file.suffix in _TYPES]
    handlers = {HTTPException: _no_such_route, Exception: _internal_error}
    return Gate(Starlette(routes=[*routes, *page], exception_handlers=handlers), shared.config)


def _file_route(file: Path) -> Route:
    """From memory, which is quicker, and keeps the page in step with a server that is upgraded."""
    content = file.read_bytes()
    headers = {"etag": f'"{crc32(content):x}"'}

    async def respond(request: Request) -> Response:
        if request.headers.get("if-none-match") == headers["etag"]:
            return Response(None, 304, headers)
        return Response(content, 200, headers, _TYPES[file.suffix])

    return Route("/" + file.name.removeprefix("index.html"), respond)


async def _no_such_route(request: Request, _error: Exception) -> Response:
    message = f"there is no such route for {request.method}; see /api/openapi.json"
    return failure(Refusal(Code.NOT_FOUND, message))


async def _internal_error(_request: Request, _error: Exception) -> Response:
    return failure(Refusal(Code.INTERNAL, "the web server failed; its log says why"))
