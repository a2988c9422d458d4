"""Routes as typed functions, each of which is the owner's alone unless it says otherwise.

A handler takes a Call and then its parameters, from the path or the query string, by keyword. It
returns something to send as JSON, or a Response.
"""

import inspect
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, get_type_hints

import msgspec
from msgspec.inspect import ListType, type_info
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response

from tunehound.client.aio import AsyncClient
from tunehound.client.config import field_and_problem
from tunehound.client.web import limits
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.responses import answer, failure
from tunehound.client.web.shared import Shared
from tunehound.client.web.tokens import Role
from tunehound.daemon.protocol.limits import TEXT_CHARACTERS
from tunehound.index.errors import Code, TunehoundError

Id = Annotated[int, msgspec.Meta(ge=0, le=2**53)]
Ids = Annotated[list[Id], msgspec.Meta(min_length=1, max_length=limits.SONGS)]
Size = Annotated[int, msgspec.Meta(ge=1, le=limits.SONGS)]
Text = Annotated[str, msgspec.Meta(max_length=TEXT_CHARACTERS)]

COOKIE = "tunehound-media"
_NO_TOKEN = "send `Authorization: Bearer TOKEN`, with a token from `tunehound web --links`"


@dataclass(frozen=True)
class Call:
    """A request that has been let in."""

    request: Request
    shared: Shared
    role: Role

    @property
    def guest(self) -> bool:
        return self.role == "guest"

    @property
    def client(self) -> AsyncClient:
        return self.shared.client

    def is_admitted(self) -> bool:
        """A long reply asks again as it goes, since its token may be withdrawn meanwhile."""
        return _role(self.request, self.shared, media=True) == self.role

    def count_query(self) -> None:
        if self.guest:
            self.shared.rate.count(self.request.client.host if self.request.client else "")


@dataclass(frozen=True)
class Endpoint:
    """One route, and all that describes it."""

    method: str
    path: str
    handler: Callable[..., Awaitable[Any]]
    guests: bool = False  # they may call it too
    media: bool = False  # the cookie admits too
    takes: str = ""  # the media type of the body
    gives: str = ""  # that of the reply, unless it is JSON

    @cached_property
    def types(self) -> dict[str, Any]:
        return get_type_hints(self.handler, include_extras=True)

    @cached_property
    def parameters(self) -> type[msgspec.Struct]:
        _, *declared = inspect.signature(self.handler).parameters.values()
        fields = [
            (p.name, self.types[p.name], msgspec.NODEFAULT if p.default is p.empty else p.default)
            for p in declared
        ]
        return msgspec.defstruct("Parameters", fields, kw_only=True)

    @cached_property
    def _lists(self) -> list[str]:
        types = self.types.items()
        return [n for n, kind in types if n != "call" and isinstance(type_info(kind), ListType)]

    async def respond(self, shared: Shared, request: Request) -> Response:
        guest = True
        try:
            if not (role := _role(request, shared, media=self.media)):
                raise Refusal(Code.FORBIDDEN, _NO_TOKEN, 401)
            call = Call(request, shared, role)
            guest = call.guest
            if guest and not self.guests:
                raise Refusal(Code.FORBIDDEN, "this needs the owner's token")
            with shared.requests.take(guest=guest):
                result = await self.handler(call, **self._arguments(request))
        except TunehoundError as error:
            return failure(error, guest=guest)
        except ClientDisconnect:
            return failure(Refusal(Code.CANCELLED, "the request was cut short", 400))
        return result if isinstance(result, Response) else answer(result, guest=guest)

    def _arguments(self, request: Request) -> dict[str, Any]:
        query = request.query_params
        lists = {name: query.getlist(name) for name in self._lists if name in query}
        given = {**query, **lists, **request.path_params}
        try:
            return msgspec.structs.asdict(msgspec.convert(given, self.parameters, strict=False))
        except msgspec.ValidationError as error:
            message = ": ".join(filter(None, field_and_problem(error)))
            raise Refusal(Code.BAD_USAGE, message[:300]) from None


class Routes(list[Endpoint]):
    """A module's endpoints. `@routes.add("GET", "/path")` adds one."""

    def add[Handler: Callable[..., Awaitable[Any]]](
        self, method: str, path: str, **options: Any
    ) -> Callable[[Handler], Handler]:
        def register(handler: Handler) -> Handler:
            self.append(Endpoint(method, path, handler, **options))
            return handler

        return register


def _role(request: Request, shared: Shared, *, media: bool) -> Role | None:
    scheme, _, token = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return shared.tokens.role_of(token.strip())
    return shared.tokens.role_of(request.cookies.get(COOKIE, ""), media=True) if media else None
