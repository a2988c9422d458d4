"""Requests that only read the library. Each is a plain function of one snapshot."""

from contextlib import suppress
from itertools import islice

from tunehound.daemon import views
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.playlists.steering import Steering
from tunehound.index.song import Song

_PATTERNS = 20


def look_up(request: requests.Lookup, snapshot: Snapshot) -> list[replies.Reply]:
    def song(pick: requests.Pick) -> Song:
        return views.picked(snapshot, pick)[0]

    match request:
        case requests.ListSongs(text, after, where, limit):
            page = islice(snapshot.search(text, after, where), limit)
            return [replies.Songs(tuple(map(views.shown, page)))]
        case requests.Find(pick, with_copies):
            found = song(pick)
            copies = snapshot.copies[found.recording] if with_copies else ()
            songs = found, *(copy for copy in copies if copy.id != found.id)
            return [replies.Songs(tuple(map(views.shown, songs)))]
        case requests.MakePlaylist(seeds, recipe, to, exclude, near, unlike):
            ends = [*map(song, seeds)], song(to) if to else None
            excluded = {song.id for song in _found(snapshot, exclude)}
            steering = Steering(*(_found(snapshot, p)[: limits.STEERING] for p in (near, unlike)))
            return [views.playlist(snapshot, recipe, *ends, excluded, steering)]
        case requests.ListPatterns((a, b), recipe):
            shared = snapshot.curator.shared_patterns(recipe, song(a), song(b), _PATTERNS)
            return [replies.Patterns(*shared)]


def _found(snapshot: Snapshot, picks: tuple[requests.Pick, ...]) -> list[Song]:
    """An id or a path that is not in the library is passed over; a misspelt word is not."""
    if sum(pick.words is not None and pick.path is None for pick in picks) > limits.SEEDS:
        raise TunehoundError(Code.TOO_LARGE, f"exclude at most {limits.SEEDS} songs by words")
    songs = list[Song]()
    for pick in picks:
        with suppress(*([] if pick.words else [TunehoundError])):
            songs += views.picked(snapshot, pick)
    return songs
