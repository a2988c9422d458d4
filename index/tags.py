"""A song's tags, and how much they tell. `library/tags.py` reads them from a file."""

import re
from typing import NamedTuple
from unicodedata import combining, normalize

from msgspec import Struct

TEXT_CHARACTERS = 500

_UNKNOWN = (
    r"unknown|unbekannte?[rs]?|inconnue?|desconocid[oa]|sconosciut[oa]|onbekende?|неизвест\w+"
)
_THING = r"(audio ?)?track|title|artiste?|album|genre|piste|titel|pista|traccia|дорожка|трек"
# What rippers write when they know nothing, such as "Unknown Album (3/4/2005 9:12:01 PM)".
_PLACEHOLDER = re.compile(
    rf"(\W|\d|_|{_THING}|{_UNKNOWN}|untitled|no |other|interpret|artista|álbum|исполнитель|альбом"
    r"|(?<=\d )[ap]m\b)*+",
    re.IGNORECASE,
)


class Tags(Struct, frozen=True, omit_defaults=True):
    """A song's tags. What is unknown is empty or 0."""

    title: str = ""
    artists: tuple[str, ...] = ()
    album: str = ""
    album_artist: str = ""
    track: int = 0
    disc: int = 0
    genre: str = ""  # several are joined by "; ", as are composers and labels
    year: int = 0
    composer: str = ""
    label: str = ""
    catalogue_number: str = ""
    isrc: str = ""
    codec: str = ""  # such as "flac", "mp3", "aac" or "pcm"
    bit_rate: int = 0  # bits a second

    @property
    def artist(self) -> str:
        """The artists on one line, or else the album's artist."""
        return "; ".join(self.artists)[:TEXT_CHARACTERS] or self.album_artist

    @property
    def worth(self) -> int:
        """How many fields are real. Without a real title, artist or album, none counts."""
        names = sum(not is_placeholder(text) for text in (self.title, self.artist, self.album))
        if not names:
            return 0
        texts = (self.album_artist, self.genre, self.composer, self.label, self.catalogue_number)
        numbers = (self.track, self.disc, self.year, self.isrc)
        return names + sum(not is_placeholder(text) for text in texts) + sum(map(bool, numbers))


class Cover(NamedTuple):
    """A picture: its media type, such as "image/jpeg", and the bytes of its file."""

    mime: str
    data: bytes


def is_placeholder(text: str) -> bool:
    """Tell whether a tag is empty, or says as little as "Track 04" or "04". "1999" is real."""
    if not any(map(str.isalpha, text)):
        return re.fullmatch(r"(0\d*|[\s?_-]*)", text) is not None
    return _PLACEHOLDER.fullmatch(text) is not None


def plain(text: str) -> str:
    """Drop case, accents and the curl of an apostrophe, which people leave out when they type."""
    if text.isascii():
        return text.lower()
    letters = normalize("NFKD", text.casefold().replace("\u2019", "'"))
    return "".join(c for c in letters if not combining(c))
