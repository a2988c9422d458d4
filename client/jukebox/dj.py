"""Keeping MPD's queue two songs ahead with music like what it holds."""

import time
from collections.abc import Iterator
from itertools import chain

from tunehound.client.blocking import Client
from tunehound.client.jukebox.connection import Entry
from tunehound.client.jukebox.player import Player, Refused, connect
from tunehound.client.jukebox.skips import Skips
from tunehound.client.jukebox.taste import Taste
from tunehound.daemon.protocol.replies import Song
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.playlists.recipe import Recipe

AHEAD = 2
_HISTORY = 10  # entries of ours that stay in the queue after they have played
_LOOK_BACK = 20  # entries of the queue that are looked up in the library
_IDLE_SECONDS = 60  # then reconnect, since a dead TCP peer sends nothing either
_RETRY_SECONDS = 1


class Dj:
    """Follows what the person queues, and adds to it by a recipe."""

    def __init__(self, client: Client, recipe: Recipe) -> None:
        self._client, self._recipe = client, recipe
        self._taste, self._skips = Taste(client, recipe), Skips()
        self._needs_seed = not (recipe.where or recipe.sounds)
        self._songs: dict[Entry, Song | None] = {}  # by the id of their entry in the queue
        self._own: dict[Entry, tuple[int, Song]] = {}  # likewise: our entries, with their places
        self._stale: set[Entry] = set()  # ours, and picked before the latest skip
        self._request: Song | None = None  # the person's latest choice, until it has been followed

    def run(self) -> Iterator[Song | TunehoundError]:
        """Work for ever, yielding each song that is queued and each trouble that is outlived."""
        with connect(self._client) as player:
            player.state()  # a wrong address or password is an error, not a passing trouble
        told = ""
        for news in chain(self._try_recipe(), self._work()):
            trouble = news.message if isinstance(news, TunehoundError) else ""
            if news and not (trouble and trouble == told):
                yield news
            told = trouble

    def _try_recipe(self) -> Iterator[TunehoundError]:
        """A mistake must show now, and not hours later when the person's queue runs out."""
        try:
            if not self._needs_seed:
                self._client.playlist(recipe=self._recipe)
        except TunehoundError as error:
            if error.code != Code.NO_SUCH_SONG:
                raise
            yield error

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
                if error.code in (Code.NO_NCD, Code.NO_MODEL, Code.BAD_USAGE, Code.BAD_MESSAGE):
                    raise
                if error.code == Code.NO_SUCH_SONG:  # it has left the library
                    self._taste.chosen = self._request = None
                if not isinstance(error.__cause__, TimeoutError):
                    yield error
                time.sleep(_RETRY_SECONDS)

    def _step(self, player: Player) -> Iterator[Song]:
        while True:
            entries, state = player.entries(), player.state()  # so that no stop goes unnoticed
            if state.entry not in entries[state.place : state.place + 1] and state.playing:
                continue  # the queue changed between the two questions
            current, ahead = state.place, entries[state.place + 1 :]
            self._learn(player, entries, current)
            if skipped := self._skips.skipped(state, self._songs.get(state.entry or Entry(""))):
                self._taste.note_skipped(skipped)
                # In random mode, the songs further down may all have played.
                self._stale = set() if state.shuffled else self._own.keys() & ahead
            if not state.playing:
                return
            if old := [e for e, (place, _) in self._own.items() if place < current - _HISTORY]:
                player.delete(old[0])
            elif len(set(ahead) - self._stale) < AHEAD or not state.has_next:
                yield self._append(player, entries)
            elif stale := self._stale.intersection(ahead):  # last, so that the queue never runs dry
                self._taste.note_dropped(self._own[entry := stale.pop()][1])
                player.delete(entry)
            else:
                return

    def _learn(self, player: Player, entries: list[Entry], current: int) -> None:
        """Look up the entries that are new. Those that are not ours are the person's choices."""
        places = {entry: place for place, entry in enumerate(entries)}
        self._own = {e: (places[e], song) for e, (_, song) in self._own.items() if e in places}
        self._songs = {entry: song for entry, song in self._songs.items() if entry in places}
        for place in range(max(0, current - _LOOK_BACK), min(len(entries), current + _LOOK_BACK)):
            if entries[place] not in self._songs:
                song = self._songs[entries[place]] = _song(player, entries[place])
                if song:
                    self._taste.note_queued(song)
                    is_chosen = entries[place] not in self._own and self._taste.note_chosen(song)
                    self._request = song if is_chosen else None

    def _append(self, player: Player, entries: list[Entry]) -> Song:
        known = (self._songs.get(entry) for entry in reversed(entries) if entry not in self._stale)
        if not (last := self._request or next(filter(None, known), None)) and self._needs_seed:
            advice = "queue one that is or, if MPD has them under other names, see --map"
            raise Refused(Code.MPD, f"no song in MPD's queue is in the library; {advice}")
        refusal = None
        for song in self._taste.offers(last):
            try:
                self._own[player.enqueue(song, len(entries))] = len(entries), song
            except Refused as error:
                refusal = error
            else:
                return song
        raise refusal or Refused(Code.MPD, self._taste.trouble)

    def _reclaim(self, player: Player) -> None:
        """A restarted MPD renumbers its queue, so know our entries again by place and by song."""
        entries = player.entries()
        self._own = {
            entries[place]: (place, song)
            for place, song in self._own.values()
            if place < len(entries) and (now := _song(player, entries[place])) and now.id == song.id
        }
        self._songs, self._stale = {}, set()


def _song(player: Player, entry: Entry) -> Song | None:
    found = player.song_at(entry)
    return found[0] if found else None
