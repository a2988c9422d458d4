"""What the DJ knows of the evening, and which song it would therefore play next."""

import math
import random
from collections import deque
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from tunehound.client.blocking import Client
from tunehound.daemon.protocol import limits
from tunehound.daemon.protocol.replies import ScoredSong, Song
from tunehound.index.playlists.recipe import JINGLE_SECONDS, Recipe

_RECENT = 200  # songs that are not picked again, as long as there are others
_CHOICES = 40  # that chance picks from, and that are tried in turn, as MPD may refuse some
_CHANCE = 0.1  # a song that scores this much less is e times less likely,
_FAR = 0.2  # and one that is this much below the best has no chance
_RUN = 0.2  # what a song's score loses if its artist is that of one of the last two


class Taste:
    """Stays near the person's latest choice, and steers away from the last songs skipped."""

    def __init__(self, client: Client, recipe: Recipe, chance: random.Random | None = None) -> None:
        self.chosen: Song | None = None
        self.trouble = ""  # why there was nothing to offer
        self._client, self._chance = client, chance or random.Random()
        # For one step, STM is DOM. APM may find nothing; the nearest song keeps the music going.
        models = dict.fromkeys(("dom" if recipe.model == "stm" else recipe.model, "dom"))
        self._recipes = [replace(recipe, model=model, size=_CHOICES + 1) for model in models]
        self._recent: list[Song] = []  # the latest last
        self._skipped: deque[int] = deque(maxlen=limits.STEERING)

    def note_chosen(self, song: Song) -> bool:
        """Say whether it is now the choice. An announcement or a jingle only interrupts."""
        is_interlude = song.speech or song.duration < JINGLE_SECONDS
        if is_interlude and self.chosen and not self._recipes[0].everything:
            return False
        self.chosen = song
        return True

    def note_queued(self, song: Song) -> None:
        self.note_dropped(song)
        self._recent = [*self._recent[-_RECENT:], song]

    def note_dropped(self, song: Song) -> None:
        """It left the queue unheard, so it may be picked again."""
        self._recent = [other for other in self._recent if other.id != song.id]

    def note_skipped(self, song: Song) -> None:
        if not self.chosen or song.id != self.chosen.id:
            self._skipped.append(song.id)

    def offers(self, last: Song | None) -> Iterator[Song]:
        """Yield songs to follow one that have not played lately; then those played least lately."""
        recent, near = self._recent, [self.chosen] if self.chosen else []
        unlike = [key for key in self._skipped if not (near and key == near[0].id)]
        while True:
            for recipe in self._recipes:
                seeds = ([last] if last else []) if recipe.model == "dom" or not near else near
                exclude = recent if seeds else []
                made = self._client.playlist(
                    *seeds, recipe=recipe, exclude=exclude, near=near, unlike=unlike
                )
                self.trouble = made.note or "the library has no other song"
                yield from self._shuffled(made.songs[len(seeds) :])
            if not recent:
                return
            recent = recent[max(1, len(recent) // 8) :]

    def _shuffled(self, songs: Sequence[ScoredSong]) -> list[ScoredSong]:
        """A wide choice also saves some of the best for late in the evening."""
        floor = max((song.score for song in songs), default=0) - _FAR
        near = sorted((song for song in songs if song.score >= floor), key=self._appeal)
        return [*reversed(near), *(song for song in songs if song.score < floor)]

    def _appeal(self, song: ScoredSong) -> float:
        is_run = song.artist and any(song.artist == other.artist for other in self._recent[-2:])
        luck = -math.log(self._chance.expovariate(1))
        return song.score + _CHANCE * luck - _RUN * bool(is_run)
