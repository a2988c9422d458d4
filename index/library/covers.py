"""A song's cover art: the picture in its file, or else one beside it."""

import os
import re
from base64 import b64decode
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from mutagen.apev2 import APEv2
from mutagen.flac import Picture
from mutagen.id3 import ID3, PictureType

from tunehound.index.audio.container import attached_pictures
from tunehound.index.audio.source import open_source
from tunehound.index.errors import TunehoundError
from tunehound.index.library.tags import parse
from tunehound.index.tags import Cover, plain

LARGEST_BYTES = 1 << 24
_STEMS = ("cover", "folder", "front", "album", "albumart")
_SUFFIXES = (".jpg", ".jpeg", ".png", ".webp", ".gif")
# Only these are served, whatever a tag or a name claims: an SVG or HTML file could hold a script.
_SIGNATURES = {
    "image/jpeg": (0, b"\xff\xd8\xff"),
    "image/png": (0, b"\x89PNG"),
    "image/gif": (0, b"GIF8"),
    "image/webp": (8, b"WEBP"),
}


def read_cover(path: str) -> Cover | None:
    """Return an audio file's front cover, or else any picture in it, or else its folder's."""
    for pictures in (_embedded, _beside):
        for data in pictures(path):
            for mime, (place, signature) in _SIGNATURES.items():
                if data.startswith(signature, place) and len(data) <= LARGEST_BYTES:
                    return Cover(mime, data)
    return None


def _embedded(path: str) -> list[bytes]:
    with open_source(path) as source:
        parsed = parse(source)
        pictures = sorted(_typed_pictures(parsed), key=lambda p: p.type != PictureType.COVER_FRONT)
        found = [picture.data for picture in pictures]
        with suppress(Exception):  # no APEv2 tag, or no cover in it
            found.append(APEv2(source)["Cover Art (Front)"].value.partition(b"\0")[2])
        return found or attached_pictures(source)


def _typed_pictures(parsed: Any) -> Iterator[Any]:
    """The pictures of the formats that say which is the front."""
    yield from getattr(parsed, "pictures", ())
    tags = getattr(parsed, "tags", None)
    if isinstance(tags, ID3):
        yield from tags.getall("APIC")
    elif tags is not None:
        for text in tags.get("metadata_block_picture", ()):
            with suppress(Exception):
                yield Picture(b64decode(text))


def _beside(path: str) -> Iterator[bytes]:
    """Pictures named after the file, or as covers are. Any other may be a private photograph."""
    folder, name = os.path.split(path)
    try:
        pictures = sorted(n for n in os.listdir(folder) if n.lower().endswith(_SUFFIXES))
    except OSError:
        return
    stems = (os.path.splitext(name)[0].lower(), *_STEMS)
    named = [n for stem in stems for n in pictures if os.path.splitext(n)[0].lower() == stem]
    known = _words(f"{os.path.basename(folder)} {name} front cover frontcover cd")
    worded = ((n, _words(os.path.splitext(n)[0])) for n in pictures if not n.startswith("."))
    fronts = [n for n, words in worded if words & {"front", "frontcover"} and words <= known]
    for picture in named + fronts:
        if os.path.isfile(place := os.path.join(folder, picture)):
            with suppress(TunehoundError), open_source(place) as source:
                data = source.read(LARGEST_BYTES + 1)
                source.check()
                yield data


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]+", plain(name)))
