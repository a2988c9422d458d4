"""What may play. Every song can be named; a playlist draws only on its pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from tunehound.index.arrays import Flags, Floats
from tunehound.index.catalogue import Catalogue, representative
from tunehound.index.playlists.recipe import JINGLE_SECONDS, SET_SECONDS, Recipe
from tunehound.index.rules.syntax import Rule, parse_rule
from tunehound.index.song import Song

# Negated, so that a copy which is tagged as speech bars one that is not.
_MUSIC = f"^speech:true length:{JINGLE_SECONDS}..{SET_SECONDS}"
_NOT_MUSIC = f"speech, jingles under {JINGLE_SECONDS} s and sets over {SET_SECONDS // 60} minutes"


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


def rules_of(recipe: Recipe, standing: Sequence[str]) -> list[Rule]:
    """Return the rules in force: the recipe's own, that of music, and the standing ones.

    Nobody is at hand to mend a standing rule, so the want of the model must not stop the music.
    """
    usual = [] if recipe.everything or recipe.raw else [_MUSIC, *standing]
    return [parse_rule(recipe.where), *(parse_rule(text, lenient=True) for text in usual)]


def why_empty(
    catalogue: Catalogue, recipe: Recipe, standing: Sequence[str], seeds: Sequence[Song]
) -> str:
    """Name the rule that leaves no song but the seeds, if one does."""
    others = np.ones(len(catalogue.songs), np.bool_)
    for seed in seeds:
        others[[catalogue.places[s.id] for s in catalogue.by_recording[seed.recording]]] = False
    song, nothing = ("other song", "nothing else") if seeds else ("song", "nothing")
    holder = "the rule finds" if recipe.where else "the library holds"
    reasons = (
        f"no {song} passes the rule {recipe.where}",
        f"{holder} {nothing} but {_NOT_MUSIC}; --everything lets them in",
        *[f"the setting may_play lets no {song} play today; --everything lifts it"] * len(standing),
    )
    for rule, why in zip(rules_of(recipe, standing) if others.any() else (), reasons, strict=False):
        others &= catalogue.columns.passing(rule, by_recording=True)
        if not others.any():
            return why
    return ""
