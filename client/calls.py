"""Everything a client can ask, written once for the blocking and the asyncio client.

A call is a generator. Between its results it yields a Wait, for the socket, or a Pull, for the
caller's audio, and the client that drives it does the waiting in its own way.
"""

import os
import re
import sys
from collections.abc import Callable, Generator, Iterable
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any, SupportsIndex

from tunehound.client.link import Link, Wait
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.daemon.protocol.replies import Song
from tunehound.daemon.protocol.requests import Pick
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.tags import Cover

SongName = SupportsIndex | str | os.PathLike[str] | Song
"""A song, its id, its path, or words that pick it by its tags."""

_PATHS_AT_ONCE = 2000


class Pull:
    """Asks the driver for the next item of an iterator, plain or asynchronous; None at its end."""

    def __init__(self, source: Any) -> None:
        self.source = aiter(source) if hasattr(source, "__aiter__") else iter(source)
        self.item: Any = None


type Call[Result] = Generator[Result | Wait | Pull]


def status(link: Link) -> Call[replies.Status]:
    """Return the daemon's state."""
    yield from ask(link, requests.GetStatus())


def songs(
    link: Link, text: str = "", *, where: str = "", after: int = 0, limit: int | None = None
) -> Call[Song]:
    """Yield, in order of id, the songs that pass a rule and whose tags or path hold the words."""
    left = sys.maxsize if limit is None else limit
    while size := min(left, limits.PAGE):
        page = yield from single(link, requests.ListSongs(text, after, where, size))
        yield from page.songs
        if len(page.songs) < size:
            return
        after, left = page.songs[-1].id, left - size


def find(link: Link, song: SongName) -> Call[Song]:
    """Return the one song that a name means."""
    yield (yield from single(link, requests.Find(pick(song)))).songs[0]


def copies(link: Link, song: SongName) -> Call[tuple[Song, ...]]:
    """Return a song, and after it the others that hold the same recording."""
    yield (yield from single(link, requests.Find(pick(song), copies=True))).songs


def duplicates(
    link: Link,
    *,
    versions: bool = False,
    on_progress: Callable[[replies.Scan], object] = lambda _: None,
) -> Call[replies.Duplicates]:
    """Yield each group of songs that hold the same recording; with `versions`, its edits too."""
    for step in ask(link, requests.ListDuplicates(versions)):
        if isinstance(step, replies.Scan):
            on_progress(step)
        else:
            yield step


def add(
    link: Link,
    *paths: str | os.PathLike[str],
    on_progress: Callable[[replies.Scan], object] = lambda _: None,
) -> Call[list[replies.Changed | replies.Failed]]:
    """Index files and folders. Return what changed and what failed, once all is searchable."""
    absolute, outcomes = (Path(os.path.abspath(path)) for path in paths), []
    while batch := tuple(islice(absolute, _PATHS_AT_ONCE)):
        outcomes += yield from gather(link, requests.Add(batch), on_progress)
    yield outcomes


def remove(link: Link, *songs: SongName) -> Call[list[Song]]:
    """Remove songs, or folders of them, from the library, and return them. No file is deleted."""
    changes = yield from gather(link, requests.Remove(_picks(songs)))
    yield [change.song for change in changes]


def playlist(
    link: Link,
    *seeds: SongName,
    recipe: Recipe = Recipe(),  # noqa: B008
    to: SongName | None = None,
    exclude: Iterable[SongName] = (),
    near: Iterable[SongName] = (),
    unlike: Iterable[SongName] = (),
) -> Call[replies.Playlist]:
    """Return a playlist that starts from the seeds. With a rule or sounds, it needs none.

    DOM, STM and paths stay `near` some songs, and steer away from those that it is to be `unlike`.
    """
    end = None if to is None else pick(to)
    others = map(_picks, (exclude, near, unlike))
    yield from ask(link, requests.MakePlaylist(_picks(seeds), recipe, end, *others))


def patterns(
    link: Link,
    a: SongName,
    b: SongName,
    recipe: Recipe = Recipe("apm"),  # noqa: B008
) -> Call[replies.Patterns]:
    """Return the amplitude patterns that two songs share."""
    yield from ask(link, requests.ListPatterns((pick(a), pick(b)), recipe))


def read(link: Link, song: SongName) -> Call[bytes]:
    """Yield the bytes of a song's file, a piece at a time. A CUE track comes as a FLAC file."""
    found, offset = (yield from song_id(link, song)), 0
    while data := (yield from single(link, requests.Read(found, offset))).data:
        offset += len(data)
        yield data


def read_at(link: Link, song: SongName, offset: int) -> Call[bytes]:
    """Return the piece that `read` would give from a byte on; none at the end."""
    found = yield from song_id(link, song)
    yield (yield from single(link, requests.Read(found, offset))).data


def cover(link: Link, song: SongName) -> Call[Cover | None]:
    """Return a song's cover art, from its file or from beside it, or None."""
    found, data = (yield from song_id(link, song)), b""
    while (piece := (yield from single(link, requests.GetCover(found, len(data))))).data:
        data += piece.data
        if len(data) >= piece.size:
            break
    yield Cover(piece.mime, data) if data else None


def events(link: Link) -> Call[replies.Event]:
    """Yield matches and library changes as they happen, for ever, across restarts of the daemon."""
    with closing(Link(link.config, events=True)) as subscription:
        yield from subscription.connect()
        while True:
            event = yield from subscription.receive(patient=True)
            if isinstance(event, replies.Event):
                yield event


def ask(link: Link, request: requests.Request) -> Call[Any]:
    """Open a request and yield its replies."""
    yield from link.open(request)
    yield from answers(link)


def answers(link: Link) -> Call[Any]:
    """Yield the replies to the open request, up to its end."""
    while not isinstance(reply := (yield from link.receive()), replies.Done):
        if isinstance(reply, replies.Error):
            raise TunehoundError(reply.code, reply.message)
        if not isinstance(reply, replies.Alive):
            yield reply


def pick(name: SongName) -> Pick:
    """Digits are an id. Other text is tried as a path, and then as words."""
    if isinstance(name, Song):
        return Pick(name.id)
    if isinstance(name, SupportsIndex):
        return Pick(int(name))
    if isinstance(name, str) and re.fullmatch("[0-9]{1,15}", name):
        return Pick(int(name))
    if not isinstance(name, str | os.PathLike) or not os.fspath(name).strip():
        raise TunehoundError(Code.BAD_USAGE, "name a song by its id, its path, or words")
    return Pick(None, Path(os.path.abspath(name)), name if isinstance(name, str) else None)


def song_id(link: Link, name: SongName) -> Generator[Wait, None, int]:
    """Return a song's id, asking the daemon only if the name is a path or words."""
    if (picked := pick(name)).id is not None:
        return picked.id
    return int((yield from single(link, requests.Find(picked))).songs[0].id)


def songs_in(names: Iterable[SongName] | SongName) -> Iterable[SongName]:
    """Take a lone name for a list of one, and never for a list of its letters."""
    return names if isinstance(names, Iterable) and not isinstance(names, str) else [names]


def _picks(names: Iterable[SongName]) -> tuple[Pick, ...]:
    return tuple(map(pick, songs_in(names)))


def single(link: Link, request: requests.Request) -> Generator[Wait, None, Any]:
    [reply] = yield from gather(link, request)
    return reply


def gather(
    link: Link,
    request: requests.Request,
    on_progress: Callable[[replies.Scan], object] = lambda _: None,
) -> Generator[Wait, None, list[Any]]:
    yield from link.open(request)
    return (yield from gather_answers(link, on_progress))


def gather_answers(
    link: Link, on_progress: Callable[[replies.Scan], object] = lambda _: None
) -> Generator[Wait, None, list[Any]]:
    gathered = []
    for step in answers(link):
        if isinstance(step, Wait):
            yield step
        elif isinstance(step, replies.Scan):
            on_progress(step)
        else:
            gathered.append(step)
    return gathered
