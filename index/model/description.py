"""What the model hears in a song: its embedding, and the strength of each tag."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats
from tunehound.index.model.mel import patch
from tunehound.index.model.network import Network
from tunehound.index.model.vocabulary import SOUNDS
from tunehound.index.model.weights import unpack as unpack_weights

EMBEDDING = 200
WIDTH = EMBEDDING + len(SOUNDS)

_SHOWN = 5  # tags
_SILENCE = 1e-4  # RMS
_LOUDEST = 4.0  # a sample beyond this is damage
_REPEATED = SOUNDS.index("female vocalist")  # the plural is there too


class Description(NamedTuple):
    vector: bytes  # WIDTH half floats: the embedding, and then the strengths
    tags: bytes  # the strongest, as places in SOUNDS


def describe(weights: bytes, excerpts: Sequence[Floats]) -> Description:
    """Silent excerpts count only if there are no others."""
    network = _network(weights)
    excerpts = [excerpt.clip(-_LOUDEST, _LOUDEST) for excerpt in excerpts]
    heard = [excerpt for excerpt in excerpts if excerpt.std() > _SILENCE] or excerpts[:1]
    embeddings = np.array([network.embed(patch(excerpt)) for excerpt in heard])
    strengths = network.strengths(network.tags(embeddings).mean(axis=0))
    tags = [tag for tag in np.argsort(-strengths).tolist() if tag != _REPEATED][:_SHOWN]
    vector = np.concatenate([embeddings.mean(axis=0), strengths]).astype(np.float16)
    return Description(vector.tobytes(), bytes(tags))


def sounds_of(tags: bytes) -> tuple[str, ...]:
    return tuple(SOUNDS[tag] for tag in tags if tag < len(SOUNDS))


@lru_cache(1)
def _network(weights: bytes) -> Network:
    return Network(unpack_weights(weights))
