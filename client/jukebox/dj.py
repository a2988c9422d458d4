"""Keeping MPD's queue two songs ahead with music like what it holds."""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from tunehound.client.blocking import Client
from tunehound.client.jukebox.player import Entry, Player, Refused, connect
from tunehound.daemon.protocol.replies import Song
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe

AHEAD = 2
_HISTORY = 10  # entries of ours that stay in the queue after they have played
_RECENT = 200  # songs that are not picked again, as long as there are others
_CHOICES = 10  # tried in turn, as MPD may refuse some
_LOOK_BACK = 20  # entries of the queue that are looked up in the library
_IDLE_SECONDS = 60  # then reconnect, since a dead TCP peer sends nothing either
_RETRY_SECONDS = 1


class Dj:
    """Follows what the person queues, and adds to it by a recipe."""

    def __init__(self, client: Client, recipe: Recipe) -> None:
        self._client = client
        # APM may find no song with a pattern in common; the nearest one keeps the music going.
        models = dict.fromkeys((recipe.model, "dom"))
        self._recipes = [replace(recipe, model=model, size=_CHOICES + 1) for model in models]
        self._recent: list[int] = []  # ids, the latest last
        self._songs: dict[Entry, Song | None] = {}  # by the id of their entry in the queue
        self._own: dict[Entry, tuple[int, Song]] = {}  # likewise: our entries, with their places
        self._request: Song | None = None  # the person's latest choice, until it has been followed

    def run(self) -> Iterator[Song | TunehoundError]:
        """Work for ever, yielding each song that is queued and each trouble that is outlived."""
        with connect(self._client) as player:
            player.state()  # a wrong address or password is an error, not a passing trouble
        told = ""
        for news in self._work():
            trouble = news.message if isinstance(news, TunehoundError) else ""
            if news and not (trouble and trouble == told):
                yield news
            told = trouble

    def _work(self) -> Iterator[Song | TunehoundError | None]:
        """Yield None whenever all is well."""
        while True:
            try:
                with connect(self._client) as player:
                    self._reclaim(player)
                    while True:
                        try:
                            yield from self._step(player)
                            yield None
                        except Refused as refusal:  # asking again is no use until something changes
                            yield refusal
                        player.await_change(_IDLE_SECONDS)
            except TunehoundError as error:
                if error.code in (Code.NO_NCD, Code.BAD_USAGE, Code.BAD_MESSAGE):
                    raise
                if not isinstance(error.__cause__, TimeoutError):
                    yield error
                time.sleep(_RETRY_SECONDS)

    def _step(self, player: Player) -> Iterator[Song]:
        while (state := player.state()).playing:
            entries, current = player.entries(), state.place
            self._learn(player, entries, current)
            if old := [e for e, (place, _) in self._own.items() if place < current - _HISTORY]:
                player.delete(old[0])
                continue
            # In random mode, the songs further down may all have played.
            if len(entries) - current - 1 >= AHEAD and state.has_next:
                return
            known = (self._songs.get(entry) for entry in reversed(entries))
            if not (seed := self._request or next(filter(None, known), None)):
                advice = "queue one that is or, if MPD has them under other names, see --map"
                raise Refused(Code.MPD, f"no song in MPD's queue is in the library; {advice}")
            yield self._append(player, seed, len(entries))

    def _learn(self, player: Player, entries: list[Entry], current: int) -> None:
        """Look up the entries that are new. Those that are not ours are the person's choices."""
        places = {entry: place for place, entry in enumerate(entries)}
        self._own = {e: (places[e], song) for e, (_, song) in self._own.items() if e in places}
        self._songs = {entry: song for entry, song in self._songs.items() if entry in places}
        for place in range(max(0, current - _LOOK_BACK), min(len(entries), current + _LOOK_BACK)):
            if entries[place] not in self._songs:
                song = self._songs[entries[place]] = _song(player, entries[place])
                if song:
                    self._recent = [*(i for i in self._recent[-_RECENT:] if i != song.id), song.id]
                    self._request = song if entries[place] not in self._own else None

    def _append(self, player: Player, seed: Song, place: int) -> Song:
        """Queue the nearest song that has not played lately; in a small library, least lately."""
        recent, refusal = self._recent, Refused(Code.MPD, "the library has no other song")
        while True:
            made = (self._client.playlist(seed, recipe=r, exclude=recent) for r in self._recipes)
            for song in (song for playlist in made for song in playlist.songs[1:]):
                try:
                    self._own[player.enqueue(song, place)] = place, song
                except Refused as error:
                    refusal = error
                else:
                    return song
            if not recent:
                raise refusal
            recent = recent[max(1, len(recent) // 8) :]

    def _reclaim(self, player: Player) -> None:
        """A restarted MPD renumbers its queue, so know our entries again by place and by song."""
        entries = player.entries()
        self._own = {
            entries[place]: (place, song)
            for place, song in self._own.values()
            if place < len(entries) and (now := _song(player, entries[place])) and now.id == song.id
        }
        self._songs = {}


def _song(player: Player, entry: Entry) -> Song | None:
    found = player.song_at(entry)
    return found[0] if found else None
