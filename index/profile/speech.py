"""Telling speech from music: by a song's tags if they say, and else by its descriptor."""

import re
from functools import lru_cache

import numpy as np

from tunehound.index.profile.descriptor import WEIGHTS, aspects
from tunehound.index.tags import plain

_BOOK_SUFFIXES = ".m4b", ".aax", ".aa"
_SPOKEN = re.compile(
    r"audio ?(book|drama|play|theat|libro|livro)|\bbooks?\b|spoken|speech|podcast|interview|lecture"
    r"|sermon|\bnews\b|\btalk\b|radio ?(drama|play)|\bh(o|oe)r(buch|spiel)|livre audio|luisterboek"
    r"|ljudbok|аудиокнига"
)
_MUSICAL = re.compile(
    r"\b(rap|pop|rock|folk|soul|funk|punk|dub|ska|house|opera)\b|hip.?hop|jazz|metal|electro|techno"
    r"|dance|disco\b|reggae|country|classical|ambient|a ?cap+ella|r&b|music|christmas|grime"
)

_SYLLABLES = 10.2  # log power with which timbre fluctuates at 1.5 to 6 Hz; speech has more
_BEAT = 0.8  # how strongly onsets recur, from 0 to 1; music has more
_NOTES = 0.4  # how far steady partials stand out; music has more


def sounds_spoken(descriptor: bytes) -> bool:
    """Speech changes timbre with every syllable, keeps no beat, and holds no note."""
    if len(descriptor) != 2 * len(WEIGHTS):
        return False
    song = aspects(descriptor)
    return bool(
        song["modulation"].reshape(5, -1)[2:4, 3:6].mean() > _SYLLABLES
        and np.linalg.norm(song["pulse"][4:]) < _BEAT
        and song["notes"].mean() < _NOTES
    )


def is_speech(path: str, genre: str, spoken: bool) -> bool:
    """A genre such as "Other" or "Fantasy" leaves it to the sound, which is `spoken` or not."""
    if (told := _genre_tells(genre)) is not None:
        return told
    return spoken or path.lower().endswith(_BOOK_SUFFIXES)


@lru_cache(4096)
def _genre_tells(genre: str) -> bool | None:
    if _SPOKEN.search(plain(genre)):
        return True
    return False if _MUSICAL.search(plain(genre)) else None
