"""The playlist half of a library snapshot."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from msgspec import structs

from tunehound.index.arrays import Floats, Ints
from tunehound.index.catalogue import Catalogue
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.ncd.table import NcdTable
from tunehound.index.playlists import apm, models
from tunehound.index.playlists.compression import NcdDistance, vorbis_kilobytes
from tunehound.index.playlists.descriptor_distance import DescriptorDistance
from tunehound.index.playlists.energy import energy_ranking
from tunehound.index.playlists.lineup import Entry, Lineup
from tunehound.index.playlists.model_distance import DescriptionLoader, Descriptions, ModelDistance
from tunehound.index.playlists.pool import Pool, rules_of, why_empty
from tunehound.index.playlists.ranking import Distance, Ranking
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.playlists.steering import SteeredDistance, Steering
from tunehound.index.profile import descriptor
from tunehound.index.profile.loudness import STEP
from tunehound.index.profile.space import SAMPLE
from tunehound.index.song import Song, SongId

Loader = Callable[[Sequence[int]], tuple[bytes, bytes, Sequence[float]]]
"""From sounds to their joined descriptors, their joined amplitudes, and their RMS values."""


@dataclass(frozen=True, eq=False)
class Curator:
    """Makes playlists. It never changes, so any number of threads may use it."""

    standing: tuple[str, ...] = ()  # rules that every song in a playlist must pass
    catalogue: Catalogue = field(default_factory=Catalogue)
    _descriptors: DescriptorDistance = field(default_factory=DescriptorDistance)
    _amplitudes: Ints = field(default_factory=lambda: apm.unpack(b""))
    _rms: Floats = field(default_factory=lambda: np.zeros(0, np.float32))
    _descriptions: Descriptions = field(default_factory=Descriptions)
    _fitted: int = 0  # rows when the space was fitted

    def updated(self, songs: Mapping[SongId, Song], load: Loader) -> Self:
        """Return the curator of this library, given whole and by id, loading only what is new.

        The space is fitted again when the rows have doubled or half are vacant, and at every
        new sound while the library is small enough for that to cost little.
        """
        catalogue = self.catalogue.updated(songs)
        rows, new = len(catalogue.sounds), catalogue.sounds[len(self._rms) :]
        outgrown = new and (rows <= SAMPLE or rows >= 2 * self._fitted)
        if self._fitted and (outgrown or 2 * len(catalogue.by_sound) <= rows):
            return type(self)(self.standing).updated(songs, load)
        if not new:
            return replace(self, catalogue=catalogue)
        descriptors, amplitudes, rms = load(new)
        return type(self)(
            self.standing,
            catalogue,
            self._descriptors.extended(descriptor.unpack(descriptors)),
            np.concatenate([self._amplitudes, apm.unpack(amplitudes)], axis=1),
            np.concatenate([self._rms, np.array(rms, np.float32)]),
            self._descriptions,
            self._fitted or rows,
        )

    def described(self, load: DescriptionLoader) -> Self:
        """Return a curator that also knows what the model has said of its songs."""
        return replace(self, _descriptions=self._descriptions.updated(self.catalogue, load))

    def playlist(
        self,
        recipe: Recipe,
        seeds: Sequence[Song],
        to: Song | None = None,
        exclude: Collection[int] = (),
        table: NcdTable | None = None,
        steering: Steering = Steering(),  # noqa: B008
    ) -> list[Entry]:
        """Return songs with their scores, seed first. `exclude` holds ids, and spares the seeds."""
        _check(recipe, seeds, to)
        named = [*seeds, to] if to else seeds
        for song in named:
            self._row(song)
        exclude = set(exclude) - {song.id for song in named}
        pool = Pool.of(self.catalogue, rules_of(recipe, self.standing))
        if recipe.sounds:
            fits = self._descriptions.fits(recipe.sounds, len(self._rms))
            pool = pool.best_by(fits, recipe.size + len(exclude))
        lineup = Lineup(pool, recipe.size, recipe.raw, exclude, recipe.model in ("dom", "stm"))
        if not seeds:
            chances = np.random.default_rng().random(len(self._rms), np.float32)
            ranking = lineup.ranked(fits if recipe.sounds else chances)
            is_whole = recipe.sounds and recipe.model == "dom"
            lineup.pick(lineup.files(ranking), recipe.size if is_whole else 1)
            if not lineup.entries:
                why = self.why_empty(recipe, ()) or "the library has no such song that can play"
                raise TunehoundError(Code.NO_SUCH_SONG, why)
            if is_whole:
                return lineup.entries
            seeds = [self.catalogue.songs[lineup.entries.pop()[0].id]]
        if len(seeds) > 1:
            alone = structs.replace(recipe, weights=())
            lists = [self.playlist(alone, [s], None, exclude, table, steering) for s in seeds]
            models.scoring(lineup, lists, recipe.weights or [1.0] * len(seeds))
        elif recipe.model not in ("dom", "stm"):
            models.ordering(lineup, seeds[0], self._by_loudness(recipe, seeds[0], table, pool))
        elif to:
            models.path(lineup, seeds[0], to, self._distance(recipe, table, steering))
        elif recipe.model == "stm":
            models.smooth_transition(lineup, seeds[0], self._distance(recipe, table, steering))
        else:
            nearness = self._distance(recipe, table, steering).similarities(self._row(seeds[0]))
            models.ordering(lineup, seeds[0], lineup.ranked(nearness))
        return lineup.entries

    def why_empty(self, recipe: Recipe, seeds: Sequence[Song]) -> str:
        """Tell a person which limit leaves no song to follow the seeds, if one does."""
        if (why := why_empty(self.catalogue, recipe, self.standing, seeds)) or not recipe.sounds:
            return why
        fitting = ~np.isnan(self._descriptions.fits(recipe.sounds, len(self._rms)))
        fitting[[*map(self._row, seeds)]] = False
        if (fitting & Pool.of(self.catalogue, rules_of(recipe, self.standing)).rows).any():
            return ""
        return f"no {'other ' * bool(seeds)}song that may play sounds {recipe.sounds}"

    def shared_patterns(
        self, recipe: Recipe, a: Song, b: Song, limit: int
    ) -> tuple[int, list[list[float]]]:
        """Count the amplitude patterns of `a` that `b` holds; list the longest, as RMS values."""
        seed, other = self._amplitudes[:, self._row(a)], self._amplitudes[:, [self._row(b)]]
        shared = apm.patterns(seed, other, recipe)
        listed = [[round(steps * STEP, 2) for steps in p] for p in shared.longest(0, limit)]
        return int(shared.counts[0]), listed

    def _row(self, song: Song) -> int:
        if self.catalogue.songs.get(song.id) != song:
            raise TunehoundError(Code.NO_SUCH_SONG, f"song {song.id} has changed or been removed")
        return self.catalogue.rows[song.sound]

    def _distance(self, recipe: Recipe, table: NcdTable | None, steering: Steering) -> Distance:
        distance: Distance = ModelDistance(self._descriptions, self.catalogue, self._descriptors)
        if recipe.distance == "ncd":
            if table is None:
                message = "there are no compression distances yet: run `tunehound ncd rebuild`"
                raise TunehoundError(Code.NO_NCD, message)
            distance = NcdDistance(table, self.catalogue, distance)
        near, unlike = ([*map(self._row, songs)] for songs in steering)
        return SteeredDistance(distance, near, unlike) if near or unlike else distance

    def _by_loudness(
        self, recipe: Recipe, seed: Song, table: NcdTable | None, pool: Pool
    ) -> Ranking:
        row = self._row(seed)
        if recipe.model == "energy":
            kilobytes = vorbis_kilobytes(table, self.catalogue) if table else None
            rms = np.where(pool.rows, self._rms, np.nan)
            rms[row] = self._rms[row]
            return energy_ranking(row, rms, kilobytes, recipe)
        ignored = ~pool.rows
        ignored[self._own_rows(seed, recipe.raw)] = True
        shared = apm.patterns(self._amplitudes[:, row], self._amplitudes, recipe, ignored)
        return apm.ranking(shared, recipe.min_degree)

    def _own_rows(self, seed: Song, raw: bool) -> list[int]:
        """The rows that hold no song but the seed. A copy would swamp its count of patterns."""
        if not raw:
            return [self._row(copy) for copy in self.catalogue.by_recording[seed.recording]]
        return [self._row(seed)] if len(self.catalogue.by_sound[seed.sound]) == 1 else []


def _check(recipe: Recipe, seeds: Sequence[Song], to: Song | None) -> None:
    if not seeds and (to or not (recipe.where or recipe.sounds)):
        problem = "a playlist needs a song to start from or, unless it is a path, a rule or sounds"
    elif len(recipe.weights) not in (0, len(seeds)):
        problem = f"give one weight for each song: got {len(recipe.weights)} for {len(seeds)}"
    elif to is None:
        return
    elif len(seeds) > 1:
        problem = "a path to a song starts from one song, not several"
    elif recipe.model not in ("dom", "stm"):
        problem = f"a path to a song follows a song distance, and {recipe.model} has none"
    elif recipe.size < 2:
        problem = "a path holds both of its ends, so its size must be at least 2"
    elif to.id == seeds[0].id or (to.recording == seeds[0].recording and not recipe.raw):
        problem = "a path must end at another recording than it starts from"
    else:
        return
    raise TunehoundError(Code.BAD_USAGE, problem)
