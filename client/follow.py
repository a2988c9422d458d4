"""Following a stream without end, across restarts of the daemon."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from tunehound.client.blocking import Client
from tunehound.client.chunks import Gap
from tunehound.client.hearing import Heard, Options
from tunehound.daemon.history.clock import iso
from tunehound.daemon.protocol.replies import Match, NoMatch, Playlist, Progress
from tunehound.index.errors import Code, TunehoundError

_PASSING = (Code.NO_DAEMON, Code.BUSY, Code.TIMEOUT)
_RECALL_SECONDS = 20  # a song that is not heard again this soon after a restart has stopped


def follow(
    client: Client,
    audio: Iterable[Any],
    rate: int,
    options: Options,
    on_outage: Callable[[TunehoundError], object],
    *,
    live: bool = True,
    spare_names: Iterable[str] = (),
) -> Iterator[Heard]:
    """Yield what `identify` would with `follow`, had the daemon never gone away.

    With no daemon at the very start, it fails as any call does. If another listener has its name
    then, it takes the next of the `spare_names`.
    """
    chunks, sent, spares = iter(audio), 0, iter(spare_names)
    origin = options.get("started")  # the Unix time of the very first sample

    def counted() -> Iterator[Any]:
        nonlocal sent
        for chunk in chunks:
            sent += chunk.samples if isinstance(chunk, Gap) else len(chunk)
            yield chunk

    playing: Match | None = None
    connected = False
    while True:
        start, unheard, repeated = sent / rate, playing is not None, False
        options = options | {"follow": True, "started": None if origin is None else origin + start}
        try:
            for reply in client.identify(counted(), rate, live=live, **options):
                connected, spares = True, iter(())
                if isinstance(reply, Match | NoMatch):
                    reply = replace(reply, at=reply.at + start, heard=reply.heard + start)
                    previous, playing = playing, reply if isinstance(reply, Match) else None
                    repeated = bool(
                        unheard and previous and playing and previous.song == playing.song
                    )
                    unheard = False
                elif isinstance(reply, Progress):
                    if unheard and reply.heard > _RECALL_SECONDS:
                        playing, unheard = None, False
                        yield _stop(start, reply, options.get("name", ""))
                    origin = None if reply.started is None else reply.started - start
                    reply = replace(reply, heard=reply.heard + start, started=origin)
                if not (repeated and isinstance(reply, Match | Playlist)):
                    yield reply
            return
        except TunehoundError as error:
            if error.code == Code.IN_USE and (spare := next(spares, None)):
                options["name"] = spare
                continue
            if error.code == Code.TIMEOUT and live:  # a pipe stalled, and left no Gap to show it
                origin = None
            if error.code not in _PASSING or not sent:
                raise
            if connected:
                on_outage(error)
            connected = False
            time.sleep(0.2)


def _stop(start: float, progress: Progress, name: str) -> NoMatch:
    """Say that the song stopped as the daemon did."""
    return NoMatch(start, start + progress.heard, "unknown", name, iso(progress.started or 0))
