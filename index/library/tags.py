"""What a file says of itself: its tags, codec and bit rate. No audio is decoded.

Mutagen reads the tags. FFmpeg names the codec, and adds the tags that Mutagen does not know: those
of Matroska, CAF and a WAV file's INFO list.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any, BinaryIO

import mutagen
from mutagen.apev2 import APETextValue, APEv2
from mutagen.flac import FLAC, Picture
from mutagen.id3 import ID3, TCON, PictureType, TextFrame

from tunehound.index.audio.container import describe
from tunehound.index.audio.source import Source, open_source
from tunehound.index.library.encoding import guess_encoding
from tunehound.index.tags import TEXT_CHARACTERS, Cover, Tags

MOST_ARTISTS = 20
_FLAC_PICTURE_BYTES = (1 << 24) - 64  # a block holds no more, beside its own fields

Fields = Mapping[str, list[str]]
"""Tags as a file holds them, by their names in lower case."""

# Each field's names in Vorbis comments, APEv2 and FFmpeg; then in ID3, MP4 and ASF.
_NAMES = {
    "title": ("title", "tit2", "©nam"),
    "artists": ("artist", "tpe1", "©art", "author"),
    "album": ("album", "talb", "©alb", "wm/albumtitle"),
    "album_artist": (
        *("albumartist", "album artist", "album_artist"),
        *("tpe2", "aart", "wm/albumartist"),
    ),
    "track": ("tracknumber", "track", "part_number", "trck", "trkn", "wm/tracknumber"),
    "disc": ("discnumber", "disc", "tpos", "disk", "wm/partofset"),
    "genre": ("genre", "tcon", "©gen", "wm/genre"),
    "year": ("date", "year", "tdrc", "©day", "wm/year"),
    "composer": ("composer", "tcom", "©wrt", "wm/composer"),
    "label": ("label", "organization", "publisher", "tpub", "wm/publisher"),
    "catalogue_number": ("catalognumber", "catalog", "labelno", "wm/catalogno"),
    "isrc": ("isrc", "tsrc", "wm/isrc"),
}


def read_tags(path: str) -> Tags:
    """Read a file's tags. Damaged ones are left out; only a failure to read the file raises."""
    with open_source(path) as source:
        parsed = parse(source)
        fields = fields_of(source, parsed)
        stream = describe(source)
    if not stream:
        codec = type(parsed).__name__.lower().removeprefix("ogg") if parsed is not None else ""
        return tags_of([fields], codec, _bit_rate(parsed))
    encoding = guess_encoding(b" ".join(stream.tags.values())) if stream.codec == "pcm" else "utf-8"
    others = {name: [text.decode(encoding, "replace")] for name, text in stream.tags.items()}
    bit_rate = stream.bit_rate or _bit_rate(parsed) or stream.file_bit_rate
    return tags_of([fields, others], stream.codec, bit_rate)


def tag_flac(file: BinaryIO, tags: Tags, cover: Cover | None) -> None:
    """Write tags and a cover into a FLAC file of our own making."""
    file.seek(0)
    flac = FLAC(file)
    for field, (name, *_) in _NAMES.items():
        if value := getattr(tags, field):
            texts = value if isinstance(value, tuple) else [str(value)]
            flac[name] = [text.encode(errors="replace").decode() for text in texts]
    if cover and len(cover.data) <= _FLAC_PICTURE_BYTES:
        picture = Picture()
        picture.type, (picture.mime, picture.data) = PictureType.COVER_FRONT, cover
        flac.add_picture(picture)
    file.seek(0)
    flac.save(file)
    file.flush()


def tags_of(layers: Iterable[Fields], codec: str = "", bit_rate: int = 0) -> Tags:
    """Take each field from the first layer that has it."""
    found: dict[str, list[str]] = {}
    for layer in layers:
        for field, names in _NAMES.items():
            for name in names:
                if not found.get(field):
                    texts = (text.strip("\0 \t\r\n") for text in layer.get(name, ()))
                    found[field] = list(dict.fromkeys(filter(None, texts)))
    artists = tuple(name[:TEXT_CHARACTERS] for name in found.pop("artists", [])[:MOST_ARTISTS])
    values: dict[str, Any] = {f: "; ".join(texts)[:TEXT_CHARACTERS] for f, texts in found.items()}
    for field, pattern in (("track", r"\d{1,4}"), ("disc", r"\d{1,4}"), ("year", r"\d{4}")):
        number = re.search(pattern, values.get(field, ""))
        values[field] = int(number[0]) if number else 0
    return Tags(artists=artists, codec=codec, bit_rate=bit_rate, **values)


def parse(source: Source) -> Any:
    """Return Mutagen's view of a file, judged by its content and not its name, or None."""
    source.seek(0)
    with suppress(Exception):  # on a damaged file, Mutagen raises more than its own errors
        return mutagen.File(source)
    return None


def fields_of(source: Source, parsed: Any) -> Fields:
    """Gather a file's text tags. In an MP3, ID3v2 comes before APEv2, and that before ID3v1."""
    own = getattr(parsed, "tags", None)
    layers = [own]
    if own is None or isinstance(own, ID3):
        with suppress(Exception):
            layers.insert(0 if own is None or own.version < (2,) else 1, APEv2(source))
    return {name: texts for layer in reversed(layers) for name, texts in _texts(layer) if texts}


def _texts(tags: Any) -> Iterator[tuple[str, list[str]]]:
    for key, value in tags.items() if tags is not None else ():
        if isinstance(value, TCON):
            items = value.genres  # "(17)" is Rock
        elif isinstance(value, TextFrame):
            items = value.text  # type: ignore[attr-defined]
        elif isinstance(value, list | APETextValue):
            items = list(value)
        else:
            continue
        # A user's own field is "TXXX:LABEL" in ID3, and "----:com.apple.iTunes:LABEL" in MP4.
        name = key.rpartition(":")[2] if key.startswith(("TXXX:", "----:")) else key
        if name != "covr":
            yield name.lower(), [_text(item) for item in items]


def _text(item: object) -> str:
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)


def _bit_rate(parsed: Any) -> int:
    return int(getattr(getattr(parsed, "info", None), "bitrate", 0) or 0)
