"""Albums in one file: the tracks into which a CUE sheet, beside it or embedded, cuts an image.

A track runs from its INDEX 01 to the next one's, so a gap stays with the track before, as in MPD.
"""

import os
import re
import unicodedata
from collections.abc import Callable, Iterator
from itertools import groupby

from msgspec import Struct, structs

from tunehound.index.audio.source import open_source
from tunehound.index.errors import unreadable
from tunehound.index.library import cuetext
from tunehound.index.library.cuetext import Entry, Sheet, unusable
from tunehound.index.library.files import AUDIO_SUFFIXES
from tunehound.index.library.tags import fields_of, parse, tags_of
from tunehound.index.tags import Tags

LARGEST_BYTES = 1 << 20
_HIDDEN_SECONDS = 10  # this much before an album's first track is a song of its own
_LOSSLESS = (".flac", ".ape", ".wv", ".tta", ".tak", ".wav")


class Track(Struct, frozen=True):
    """A span of an image, in seconds."""

    position: int  # in the whole sheet, from 1
    start: float
    end: float | None  # None is the end of the file
    tags: Tags


class Image(Struct, frozen=True):
    """An audio file and its tracks: two or more, end to end from its start."""

    path: str
    sheet: str  # the sheet's file, which is the image itself if the sheet is embedded
    tracks: tuple[Track, ...]

    def within(self, duration: float, file_tags: Tags) -> tuple[Track, ...]:
        """Fit the tracks to the decoded file, and fill the gaps in their tags from its own."""
        if (last := self.tracks[-1].start) >= duration:
            name = os.path.basename(self.path)
            raise unusable(
                f"a track starts at {_clock(last)}, but {name} ends at {_clock(duration)}"
            )
        return tuple(
            Track(
                track.position, track.start, track.end or duration, _filled(track.tags, file_tags)
            )
            for track in self.tracks
        )


def is_sheet(path: str) -> bool:
    return path.lower().endswith(".cue")


def read_sheet(path: str) -> list[Image]:
    """Return the images that a sheet cuts: none, if its tracks already have a file each."""
    with open_source(path) as source:
        content = source.read(LARGEST_BYTES + 1)
    if len(content) > LARGEST_BYTES:
        raise unusable(f"it is larger than {LARGEST_BYTES >> 20} MB")
    sheet = cuetext.parse(cuetext.decode(content))
    if not (cuts := dict(_cuts(sheet))):
        return []
    folder = _Folder(path)
    names = sheet.files or [""]
    found = folder.find(names)
    if missing := [names[file] for file in cuts if not found[file]]:
        if len(folder.audio) >= len(sheet.entries) > len(sheet.files):
            return []  # the image has been split, and deleted
        raise unusable(f"its audio file {missing[0]!r} is not beside it")
    if len({found[file] for file in cuts}) < len(cuts):
        raise unusable("it names one audio file twice")
    return [Image(found[file], path, tracks) for file, tracks in cuts.items()]


def embedded_sheet(path: str) -> Image | None:
    """Return an audio file's own tracks, from its CUESHEET tag or else FLAC's block of times."""
    with open_source(path) as source:
        parsed = parse(source)
        texts = fields_of(source, parsed).get("cuesheet")
    if texts and texts[0].strip():
        sheet = cuetext.parse(texts[0])
    elif block := getattr(parsed, "cuesheet", None):
        sheet = Sheet()
        for track in block.tracks:  # the last is the lead-out, which has no index
            offsets = [index.index_offset for index in track.indexes if index.index_number]
            if offsets and not track.type:
                isrc = track.isrc.decode(errors="replace")
                fields = {"tracknumber": [str(track.track_number)], "isrc": [isrc]}
                start = (track.start_offset + offsets[0]) / parsed.info.sample_rate
                sheet.entries.append(Entry(0, fields, start=start))
    else:
        return None
    # A sheet of several files is a copy of the album's, kept in each of them.
    cuts = dict(_cuts(sheet)) if len(sheet.files) <= 1 else {}
    return Image(path, path, cuts[0]) if cuts else None


def _cuts(sheet: Sheet) -> Iterator[tuple[int, tuple[Track, ...]]]:
    """Yield each of the sheet's files that holds several tracks, with them."""
    position = 1
    for file, group in groupby(sheet.entries, key=lambda entry: entry.file):
        entries = list(group)
        several = len(entries) > 1
        if several and position == 1 and (entries[0].start or 0) >= _HIDDEN_SECONDS:
            entries.insert(0, Entry(0, {"title": ["Hidden track"]}))
        starts = [0.0, *(entry.start or 0.0 for entry in entries[1:])]
        spans = zip(starts, [*starts[1:], None], entries, strict=True)
        artist = {"artist": sheet.fields.get("albumartist", [])}
        tracks = tuple(
            Track(position + n, start, end, tags_of([entry.fields, sheet.fields, artist]))
            for n, (start, end, entry) in enumerate(spans)
        )
        position += len(tracks)
        if several:
            yield file, tracks


def _filled(own: Tags, file: Tags) -> Tags:
    """The image's title is its album's; its track number and ISRC are no one track's."""
    shared = structs.replace(file, title="", track=0, isrc="", album=file.album or file.title)
    title = own.title or f"Track {own.track:02}"
    known = {name: value for name, value in structs.asdict(own).items() if value}
    return structs.replace(shared, **{**known, "title": title})


def _clock(seconds: float) -> str:
    return f"{int(seconds // 60)}:{int(seconds % 60):02}"


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _stem(name: str) -> str:
    """A name without its suffixes for sheets and audio, as of "Album.flac.cue"."""
    name = _folded(name)
    while name.endswith((".cue", *AUDIO_SUFFIXES)):
        name = name.rpartition(".")[0]
    return name


class _Folder:
    """The files beside a sheet. What FILE names has often been renamed, moved or packed since."""

    def __init__(self, sheet: str) -> None:
        self._folder, self._sheet = os.path.split(sheet)
        try:
            with os.scandir(self._folder or ".") as entries:
                names = [e.name for e in entries if e.is_file() and not e.name.startswith(".")]
        except OSError as error:
            raise unreadable(error) from None
        # By their numbers, so that side 2 comes before side 10.
        names.sort(key=lambda n: re.sub(r"\d+", lambda digits: digits[0].zfill(9), _folded(n)))
        self.audio = [name for name in names if name.lower().endswith(AUDIO_SUFFIXES)]
        self._sheets = {_stem(name) for name in names if is_sheet(name)}

    def find(self, names: list[str]) -> list[str]:
        """Return the path that each name stands for, or an empty one."""
        found = [self._named(name) for name in names]
        if len(names) == 1 and not found[0]:
            found = [self._best(lambda name: _stem(name) == _stem(self._sheet))]
        if not any(found):
            spare = [name for name in self.audio if _stem(name) not in self._sheets]
            if len(spare) == len(names):
                found = spare
        return [name and os.path.join(self._folder, name) for name in found]

    def _named(self, name: str) -> str:
        parts = [part for part in re.split(r"[\\/]", name) if part not in ("", ".")] or [""]
        below = "/".join(parts)
        if ".." not in parts and "\0" not in below and not is_sheet(below):  # noqa: SIM102
            if os.path.isfile(os.path.join(self._folder, below)):
                return below
        return self._best(lambda other: _folded(other) == _folded(parts[-1])) or self._best(
            lambda other: _stem(other) == _stem(parts[-1])
        )

    def _best(self, test: Callable[[str], bool]) -> str:
        fitting = filter(test, self.audio)
        return max(fitting, key=lambda name: name.lower().endswith(_LOSSLESS), default="")
