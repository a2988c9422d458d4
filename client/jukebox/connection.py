"""Connections to MPD, and the entries that it lists."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NewType

import mpd

from tunehound.client.jukebox.address import Address
from tunehound.index.errors import Code, TunehoundError

Entry = NewType("Entry", str)
"""The id of an entry in the queue. A restarted MPD gives new ones."""


@contextmanager
def open_connection() -> Iterator[Any]:
    address, connection = Address.from_environment(), mpd.MPDClient()
    connection.timeout = address.timeout
    try:
        connection.connect(address.host, address.port)
        if address.password:
            connection.password(address.password)
        yield connection
    except (mpd.MPDError, OSError, UnicodeError) as error:
        place = address.host if address.is_local else f"{address.host}:{address.port}"
        cause = getattr(error, "strerror", None) or getattr(error, "msg", None) or error
        raise TunehoundError(Code.MPD, f"MPD at {place}: {cause}") from error
    finally:
        with suppress(mpd.MPDError, OSError):
            connection.disconnect()


def listing_of(entry: Entry) -> dict[str, Any]:
    """Ask on a connection of its own, which a name or a tag that is not UTF-8 would spoil."""
    with suppress(TunehoundError), open_connection() as aside:
        return dict(aside.playlistid(entry)[0])
    return {}


def range_of(listed: dict[str, Any]) -> tuple[float, float]:
    """Return the seconds at which a listed song starts and ends in its file; 0 is no bound."""
    start, _, end = listed.get("range", "").partition("-")
    return float(start or 0), float(end or 0)
