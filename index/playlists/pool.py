"""What may play. Every song can be named; a playlist draws only on its pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tunehound.index.arrays import Flags, Floats
from tunehound.index.catalogue import Catalogue, representative
from tunehound.index.playlists.recipe import Recipe
from tunehound.index.rules.syntax import Rule, parse_rule
from tunehound.index.song import Song

MUSIC = "speech:false length:0:20..25:00"

_NOT_MUSIC = (
    "the library holds nothing else but speech, jingles under 20 s and sets over 25 minutes;"
    " --everything lets them in"
)
_STANDING = "the setting may_play lets no other song play today; --everything lifts it"


@dataclass(frozen=True)
class Pool:
    """The songs that one playlist may hold, besides its seeds."""

    catalogue: Catalogue
    songs: Flags  # in the catalogue's order
    rows: Flags  # those that hold such a song

    @classmethod
    def of(cls, catalogue: Catalogue, rules: Sequence[Rule]) -> Self:
        songs = np.ones(len(catalogue.songs), np.bool_)
        for rule in rules:
            songs &= catalogue.columns.passing(rule, by_recording=True)
        rows = np.zeros(len(catalogue.sounds), np.bool_)
        rows[catalogue.song_rows[songs]] = True
        return cls(catalogue, songs, rows)

    def best_by(self, scores: Floats, wanted: int) -> Self:
        """Narrow it to the rows that score best: a tenth, or enough to choose `wanted` from."""
        scored = scores[self.rows & ~np.isnan(scores)]
        count = min(len(scored), max(2 * wanted, len(scored) // 10))
        rows = self.rows & (scores >= (np.partition(scored, -count)[-count] if count else np.inf))
        return type(self)(self.catalogue, self.songs & rows[self.catalogue.song_rows], rows)

    def holds(self, song: Song) -> bool:
        return bool(self.songs[self.catalogue.places[song.id]])

    def best_copy(self, song: Song) -> Song | None:
        """The copy of a song that is to play, unless all that may play are offline."""
        copies = self.catalogue.by_recording[song.recording]
        best = representative(copies, [*filter(self.holds, copies)] or copies)
        return None if best.offline else best


def limits(recipe: Recipe, standing: Sequence[str]) -> list[tuple[Rule, str]]:
    """Return each rule in force, with what to tell the user if it leaves no song."""
    usual = [(MUSIC, _NOT_MUSIC), *((text, _STANDING) for text in standing)]
    own = [(recipe.where, f"no other song passes the rule {recipe.where}")] if recipe.where else []
    in_force = own + ([] if recipe.everything or recipe.raw else usual)
    return [(parse_rule(text), why) for text, why in in_force]


def why_empty(
    catalogue: Catalogue, rules: Sequence[tuple[Rule, str]], seeds: Sequence[Song]
) -> str:
    """Name the rule that leaves no song but the seeds, if one does."""
    others = np.ones(len(catalogue.songs), np.bool_)
    for seed in seeds:
        others[[catalogue.places[s.id] for s in catalogue.by_recording[seed.recording]]] = False
    for place, (rule, why) in enumerate(rules if others.any() else ()):
        others &= catalogue.columns.passing(rule, by_recording=True)
        if not others.any():
            is_narrowed = place and why == _NOT_MUSIC
            why = why.replace("the library", "the rule") if is_narrowed else why
            return why if seeds else why.replace(" other", "").replace(" else", "")
    return ""
