"""What a rule can ask about a song."""

import os
from collections.abc import Callable
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from tunehound.index.playlists.recipe import energy_class
from tunehound.index.song import Song

Kind = Literal["text", "number", "length", "path", "energy", "flag", "sounds", "date"]


class Field(NamedTuple):
    """Several texts in one value are joined by "; ". An unknown number is 0, and in no range."""

    kind: Kind
    read: Callable[[Song], Any]
    of_file: bool = False  # else it tells of the recording, and so of every copy


def _words(song: Song) -> str:
    tags = song.tags
    return f"{song.title}; {song.artist}; {song.album}; {tags.album_artist}; {tags.genre}"


def _tag(kind: Kind, name: str) -> Field:
    return Field(kind, attrgetter(f"tags.{name}"))


FIELDS = {
    "": Field("text", _words),
    **{name: Field("text", attrgetter(name)) for name in ("title", "artist", "album")},
    **{name: _tag("text", name) for name in ("album_artist", "genre", "composer", "label")},
    **{name: _tag("text", name) for name in ("catalogue_number", "isrc")},
    **{name: _tag("number", name) for name in ("year", "track", "disc")},
    "length": Field("length", lambda song: round(song.duration)),
    "energy": Field("energy", lambda song: energy_class(song.rms)),
    "speech": Field("flag", attrgetter("speech")),
    "sounds": Field("sounds", attrgetter("sounds")),
    "today": Field("date", lambda _: None),
    "id": Field("number", attrgetter("id"), of_file=True),
    "path": Field("path", attrgetter("path"), of_file=True),
    "folder": Field("path", lambda song: song.path.rpartition(os.sep)[0], of_file=True),
    "codec": Field("text", attrgetter("tags.codec"), of_file=True),
    "bit_rate": Field("number", attrgetter("tags.bit_rate"), of_file=True),
    "offline": Field("flag", attrgetter("offline"), of_file=True),
}
ALIASES = {  # beets' names, and the protocol's
    "albumartist": "album_artist",
    "artists": "artist",
    "bitrate": "bit_rate",
    "catalognum": "catalogue_number",
    "duration": "length",
    "format": "codec",
    "genres": "genre",
}
