"""The sound distance, once the pretrained model has described songs; and asking by sound."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.catalogue import Catalogue
from tunehound.index.model.description import EMBEDDING, WIDTH
from tunehound.index.model.vocabulary import SOUNDS, no_model, sounds_in
from tunehound.index.playlists.descriptor_distance import DescriptorDistance
from tunehound.index.playlists.ranking import Distance
from tunehound.index.profile import descriptor
from tunehound.index.profile.space import SAMPLE

DescriptionLoader = Callable[[Sequence[int]], bytes]
"""From sounds to the descriptor and then the description's vector of each, all joined."""

_DESCRIPTOR = 0.5  # its spread beside the embedding's
_WEIGHTS = np.concatenate(
    [
        _DESCRIPTOR * descriptor.WEIGHTS / np.linalg.norm(descriptor.WEIGHTS),
        np.full(EMBEDDING, EMBEDDING**-0.5, np.float32),
    ]
)
_PRESENT = 1.0  # the least strength at which a song has a sound
_TYPICAL = 3.0  # the strength that scores a half


@dataclass(frozen=True)
class Descriptions:
    """The described sounds of a catalogue. Each has a *place*, in the order that they came."""

    distance: DescriptorDistance = field(default_factory=lambda: DescriptorDistance(_WEIGHTS))
    places: dict[int, int] = field(default_factory=dict)  # by sound
    rows: Ints = field(default_factory=lambda: np.zeros(0, np.intp))  # by place
    strengths: np.ndarray = field(default_factory=lambda: np.zeros((0, len(SOUNDS)), np.float16))
    fitted: int = 0  # places when the space was fitted
    complete: bool = False  # every song that is online is described

    def updated(self, catalogue: Catalogue, load: DescriptionLoader) -> Self:
        songs = catalogue.songs.values()
        if not (described := [song.sound for song in songs if song.sounds]):
            return type(self)()
        complete = all(song.sounds or song.offline for song in songs)
        if not (new := list(dict.fromkeys(s for s in described if s not in self.places))):
            return replace(self, complete=complete)
        count = len(self.places) + len(new)
        if self.fitted and (count <= SAMPLE or count >= 2 * self.fitted or self.fitted < SAMPLE):
            return type(self)().updated(catalogue, load)
        vectors = np.frombuffer(load(new), np.float16).reshape(-1, len(descriptor.WEIGHTS) + WIDTH)
        return type(self)(
            self.distance.extended(vectors[:, : len(_WEIGHTS)]),
            self.places | {sound: place for place, sound in enumerate(new, len(self.places))},
            np.concatenate([self.rows, [catalogue.rows[sound] for sound in new]]),
            np.concatenate([self.strengths, vectors[:, len(_WEIGHTS) :]]),
            self.fitted or count,
            complete,
        )

    def fits(self, words: str, rows: int) -> Floats:
        """Score each row from 0 to 1 by the weakest of the sounds that are asked for, or NaN."""
        asked = [SOUNDS.index(sound) for sound in sounds_in(words)]
        if not self.places:
            raise no_model()
        strengths = np.full(rows, np.nan, np.float32)
        strengths[self.rows] = self.strengths[:, asked].astype(np.float32).min(axis=1)
        strengths[strengths < _PRESENT] = np.nan
        return strengths / (strengths + _TYPICAL)


@dataclass(frozen=True)
class ModelDistance:
    """A pair with a song that is not described yet goes by the fallback, which scores alike."""

    descriptions: Descriptions
    catalogue: Catalogue
    fallback: Distance

    def similarities(self, row: int) -> Floats:
        described, sounds = self.descriptions, self.catalogue.sounds
        if (place := described.places.get(sounds[row])) is None:
            return self.fallback.similarities(row)
        if described.complete:
            similarities = np.zeros(len(sounds), np.float32)
        else:
            similarities = self.fallback.similarities(row)
        similarities[described.rows] = described.distance.similarities(place)
        return similarities
