"""What a client sends. Bounds in the annotations are checked as a message is unpacked."""

from pathlib import Path
from typing import Annotated, Literal

from msgspec import Meta, Struct

from tunehound.daemon.protocol import limits
from tunehound.daemon.protocol.wire import Message
from tunehound.index.playlists.recipe import Recipe

Count = Annotated[int, Meta(ge=0, le=2**53)]
Text = Annotated[str, Meta(max_length=limits.TEXT_CHARACTERS)]
Time = Annotated[float, Meta(ge=0, le=2**33)]  # seconds since 1970 began in UTC
SourceName = Annotated[str, Meta(max_length=limits.NAME_CHARACTERS)]
SampleFormat = Literal["f32", "s16"]

USUAL_PLAYLISTS = (Recipe("dom"), Recipe("stm"), Recipe("apm"))


class Pick(Struct, frozen=True, omit_defaults=True):
    """Names one song: by id, else by path, else by words from its tags."""

    id: Count | None = None
    path: Path | None = None
    words: Text | None = None


class Period(Struct, frozen=True, omit_defaults=True):
    """Part of the history: what began at `since` or later, and before `until`."""

    name: SourceName | None = None
    since: Time | None = None
    until: Time | None = None


class Identify(Message, frozen=True, tag="identify"):
    """Opens a query. Its Audio messages follow under the same request id."""

    rate: Annotated[int, Meta(ge=limits.LOWEST_RATE, le=limits.HIGHEST_RATE)]
    channels: Annotated[int, Meta(ge=1, le=limits.CHANNELS)] = 1
    format: SampleFormat = "f32"
    live: bool = False  # someone is waiting, so silence counts toward the time limit
    follow: bool = False
    explain: bool = False
    playlists: Annotated[tuple[Recipe, ...], Meta(max_length=limits.PLAYLISTS)] = USUAL_PLAYLISTS
    exclude: tuple[Count, ...] = ()
    tracklist: bool = False  # report plays and unknown stretches, and nothing else
    name: SourceName = ""  # with `follow`: store its plays under this name
    started: Time | None = None  # when its first sample was heard; by default, just now


class Audio(Message, frozen=True, tag="audio"):
    """Interleaved little-endian samples, in the data frame."""

    position: Count  # of the first, in samples per channel since the query began
    last: bool = False
    data: bytes = b""


class Cancel(Message, frozen=True, tag="cancel"):
    pass


class GetStatus(Message, frozen=True, tag="status"):
    pass


class ListSongs(Message, frozen=True, tag="songs"):
    """One page of the songs whose tags or path hold all the words, and that pass a rule."""

    text: Text = ""
    after: Count = 0
    where: Text = ""
    limit: Annotated[int, Meta(ge=1, le=limits.PAGE)] = limits.PAGE


class Find(Message, frozen=True, tag="find"):
    song: Pick
    copies: bool = False  # also give the other songs of its recording


class ListDuplicates(Message, frozen=True, tag="duplicates"):
    versions: bool = False  # also find edits, fragments and truncated files


class MakePlaylist(Message, frozen=True, tag="playlist"):
    seeds: Annotated[tuple[Pick, ...], Meta(max_length=limits.SEEDS)] = ()
    recipe: Recipe = Recipe()
    to: Pick | None = None
    exclude: tuple[Pick, ...] = ()
    near: Annotated[tuple[Pick, ...], Meta(max_length=limits.STEERING)] = ()  # songs to stay near
    unlike: Annotated[tuple[Pick, ...], Meta(max_length=limits.STEERING)] = ()


class ListPatterns(Message, frozen=True, tag="patterns"):
    songs: tuple[Pick, Pick]
    recipe: Recipe = Recipe("apm")


class Read(Message, frozen=True, tag="read"):
    """The next bytes of a song's file; for a track of an image, of a FLAC file of that alone."""

    song: Count
    offset: Count = 0


class GetCover(Message, frozen=True, tag="cover"):
    """The next bytes of a song's cover art."""

    song: Count
    offset: Count = 0


class Add(Message, frozen=True, tag="add"):
    paths: tuple[Path, ...]


class Remove(Message, frozen=True, tag="remove"):
    """Removes songs; a Pick whose path is a folder removes all that is in it."""

    songs: tuple[Pick, ...]


class GetNow(Message, frozen=True, tag="now"):
    pass


class ListHistory(Message, frozen=True, tag="history"):
    """One page of the history, oldest first."""

    period: Period = Period()
    last: Count | None = None  # begin so many entries before the period's end
    after: tuple[Time, Count] | None = None  # as the page before gave it


class ListTotals(Message, frozen=True, tag="totals"):
    period: Period = Period()
    top: Count | None = None


class DeleteHistory(Message, frozen=True, tag="delete_history"):
    period: Period


class AddModel(Message, frozen=True, tag="add_model"):
    """The next bytes of the pretrained model's wheel, in the data frame."""

    offset: Count = 0
    data: bytes = b""


class Describe(Message, frozen=True, tag="describe"):
    """Ends when the pretrained model has described every song."""


class RemoveModel(Message, frozen=True, tag="remove_model"):
    pass


AboutModel = AddModel | Describe | RemoveModel
Change = Add | Remove | AboutModel
AboutHistory = GetNow | ListHistory | ListTotals | DeleteHistory
Lookup = ListSongs | Find | MakePlaylist | ListPatterns
Download = Read | GetCover
Opening = Identify | GetStatus | Lookup | ListDuplicates | Download | AboutHistory | Change
Request = Opening | Audio | Cancel
