"""The routes that Navidrome's AudioMuse-AI plugin calls, as of its version 8.

Every id here is Navidrome's. Its other parameters are passed over.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta, Struct

from tunehound.client import Recipe
from tunehound.client.web import limits
from tunehound.client.web.navidrome.directory import Directory, Mapped
from tunehound.client.web.navidrome.subsonic import Track
from tunehound.client.web.refusal import Refusal
from tunehound.client.web.routing import Call, Routes, Text
from tunehound.daemon.protocol.replies import ScoredSong
from tunehound.index.errors import Code, TunehoundError

routes = Routes()

Count = Annotated[int, Meta(ge=0)]  # the apps choose it, so one too large is cut, not refused


_SEEDS = 8  # of an artist's songs
_SONGS_AN_ARTIST = 5
_WALKS = 6  # at most, for one path
_STRIDES = 20  # the most steps that are walked for each song that is wanted
_LONGEST_WALK = 1000  # as a Recipe allows


class Item(Struct):
    """A song. Navidrome falls back on the title and the author if it does not know the id."""

    item_id: str
    title: str
    author: str
    album: str
    distance: float  # from 0 to 1


class SonicPath(Struct):
    """Songs from one to another, with both ends."""

    path: list[Item]


class Component(Struct):
    """Songs of the seed artist, and of the other, which artist radio plays in turn."""

    artist1_representative_songs: list[Item]
    artist2_representative_songs: list[Item]


class Artist(Struct):
    """An artist who sounds like the seed."""

    artist: str
    artist_id: str
    component_matches: list[Component]


@routes.add("GET", "/api/navidrome")
async def get_mapping(call: Call) -> Mapped:
    """How many of Navidrome's songs map to ours."""
    return await _directory(call).summary()


@routes.add("GET", "/api/similar_tracks")
async def similar_tracks(call: Call, item_id: Text, n: Count = 10) -> list[Item]:
    """Instant Mix: the songs nearest to one."""
    seed = await _directory(call).song(item_id)
    made = await call.client.playlist(seed, recipe=Recipe("dom", _with_spares(n)))
    return [_item(*pair) for pair in await _tracks(call, made.songs[1:], n)]


@routes.add("GET", "/api/find_path")
async def find_path(
    call: Call, start_song_id: Text, end_song_id: Text, count: Count = 0, max_steps: Count = 25
) -> SonicPath:
    """A smooth path between two songs, of at most `count`."""
    directory = _directory(call)
    start, end = await directory.song(start_song_id), await directory.song(end_song_id)
    size = max(2, min(count or max_steps, limits.SONGS))
    if end in {copy.id for copy in await call.client.copies(start)}:  # there is no way to go
        song = await call.client.find(start)
        ids = dict.fromkeys([start_song_id, end_song_id])
        return SonicPath([Item(id, song.title, song.artist, song.album, 0) for id in ids])

    # A song that Navidrome lacks leaves a hole. So walk in smaller steps, to have songs to spare;
    # and if there are too few, walk again without those that it lacks.
    lacking: list[ScoredSong] = []
    best: list[tuple[Track, ScoredSong]] = []
    wanted, share = size - 2, directory.share()
    for _ in range(_WALKS):
        spare = 2 * math.sqrt(wanted * (1 - share))  # two standard deviations
        steps = min(math.ceil((wanted + spare) / share), _STRIDES * wanted, _LONGEST_WALK - 2)
        recipe = Recipe("stm", steps + 2)
        made = await call.client.playlist(start, recipe=recipe, to=end, exclude=lacking)
        first, *between, last = made.songs
        best = max(pairs := await _tracks(call, between, steps), best, key=len)
        if len(pairs) >= wanted or len(between) < steps:  # the latter took every song
            break
        kept = {song.id for _, song in pairs}
        lacking += [song for song in between if song.id not in kept]
        share = max(1, len(pairs)) / steps
    items = (_item(*pair) for pair in _spread(best, wanted))
    return SonicPath([_asked(start_song_id, first), *items, _asked(end_song_id, last)])


@routes.add("GET", "/api/similar_artists")
async def similar_artists(call: Call, artist: Text, n: Count = 10) -> list[Artist]:
    """Artist radio: the artists whose songs are nearest to one artist's, by its id."""
    directory = _directory(call)
    own = [*dict.fromkeys(await directory.songs_by(artist))]
    seeds = [song for song in _spread(own, _SEEDS) if await _remains(call, song)] or own[:1]
    recipe = Recipe("dom", _with_spares(len(seeds) + 5 * n))
    made = await call.client.playlist(*seeds, recipe=recipe)
    others = defaultdict[str, list[Item]](list)
    for track, song in await _tracks(call, made.songs, len(made.songs)):
        if str(track.artist_id) not in ("", artist):
            others[str(track.artist_id)].append(_item(track, song))
    ours = [_item(t) for t in map(directory.track, _spread(own, limits.SONGS)) if t]
    artists = []
    for rank, (id, items) in enumerate([*others.items()][:n]):
        # Each is paired with other songs of the seed's, so that the radio does not repeat them.
        share = ours[rank % len(ours) :: max(1, min(n, len(others)))]
        component = Component(share[:_SONGS_AN_ARTIST], items[:_SONGS_AN_ARTIST])
        artists.append(Artist(items[0].author, id, [component]))
    return artists


async def _remains(call: Call, song: int) -> bool:
    """The map may still hold a song that has been removed."""
    try:
        await call.client.find(song)
    except TunehoundError as error:
        if error.code != Code.NO_SUCH_SONG:
            raise
        return False
    return True


def _directory(call: Call) -> Directory:
    if not call.shared.navidrome:
        message = "set `subsonic_url`, `subsonic_user` and `subsonic_password` to serve Navidrome"
        raise Refusal(Code.NOT_FOUND, message)
    return call.shared.navidrome


async def _tracks(
    call: Call, songs: Sequence[ScoredSong], count: int
) -> list[tuple[Track, ScoredSong]]:
    """Navidrome may have another copy of a song than the one that we prefer, or none."""
    directory = _directory(call)
    pairs: list[tuple[Track, ScoredSong]] = []
    for song in songs:
        if len(pairs) == count:
            break
        copies = [song] if directory.track(song.id) else await call.client.copies(song.id)
        if track := next(filter(None, (directory.track(copy.id) for copy in copies)), None):
            pairs.append((track, song))
    return pairs


def _item(track: Track, song: ScoredSong | None = None) -> Item:
    texts = track.id, track.title, track.artist, track.album
    id, title, author, album = map(str, texts)
    return Item(id, title, author, album, _distance(song) if song else 0)


def _asked(id: str, song: ScoredSong) -> Item:
    return Item(id, song.title, song.artist, song.album, _distance(song))


def _distance(song: ScoredSong) -> float:
    return round(min(1.0, max(0.0, 1 - song.score)), 4)


def _with_spares(count: int) -> int:
    """Some songs will not map."""
    return min(count + count // 2 + 10, limits.SONGS)


def _spread[Thing](things: list[Thing], count: int) -> list[Thing]:
    """Return at most so many, evenly spaced."""
    count = min(count, len(things))
    return [things[(2 * n + 1) * len(things) // (2 * count)] for n in range(count)]
