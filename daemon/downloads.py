"""Requests that read the user's files: a song's audio, and its cover."""

import asyncio
import os
from tempfile import TemporaryFile
from typing import BinaryIO

from msgspec.structs import replace
from mutagen import MutagenError

from tunehound.daemon import views
from tunehound.daemon.drives import Drives
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.index.audio.cutter import write_flac
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.covers import read_cover
from tunehound.index.library.files import Stamp, open_at_once
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.library.tags import tag_flac
from tunehound.index.song import Song

_KEPT_TRACKS = 32


class Downloads:
    """A track of an image is cut out once, to a file with no name, and kept while it is read."""

    def __init__(self) -> None:
        self._drives = Drives()
        self._tracks: dict[Song, tuple[asyncio.Future[BinaryIO], asyncio.TimerHandle]] = {}

    def close(self) -> None:
        for song in list(self._tracks):
            self._forget(song)
        self._drives.close()

    async def answer(self, request: requests.Download, snapshot: Snapshot) -> replies.Reply:
        song = views.picked(snapshot, requests.Pick(request.song))[0]
        if isinstance(request, requests.GetCover):
            return await self._drives.run(song.path, lambda: _cover(song, request.offset))
        if song.end is None:
            return await self._drives.run(song.path, lambda: _read(song, request.offset))
        track = await self._track(song)
        return await self._drives.run(song.path, lambda: _piece(track, request.offset))

    async def _track(self, song: Song) -> BinaryIO:
        cutting = self._forget(song) or asyncio.create_task(
            self._drives.run(song.path, lambda: _cut(song))
        )
        timer = asyncio.get_running_loop().call_later(limits.IDLE_SECONDS, self._forget, song)
        self._tracks[song] = cutting, timer
        if len(self._tracks) > _KEPT_TRACKS:
            self._forget(next(iter(self._tracks)))
        try:
            return await asyncio.shield(cutting)
        except Exception:
            self._forget(song)
            raise

    def _forget(self, song: Song) -> asyncio.Future[BinaryIO] | None:
        """The file closes, and so goes, when its last reader has let go of it."""
        if song not in self._tracks:
            return None
        cutting, timer = self._tracks.pop(song)
        timer.cancel()
        return cutting


def _open(song: Song) -> BinaryIO:
    """Open only the file that was indexed: whatever has since taken its name is not a song."""
    try:
        file = open_at_once(song.path)
        same = Stamp.of(os.fstat(file.fileno()))[:2] == (song.size, song.modified_ns)
    except OSError as error:
        raise _offline(song, error.strerror) from None
    if song.offline or not same:
        file.close()
        raise _offline(song, "it has changed since it was indexed")
    return file


def _offline(song: Song, reason: str | None) -> TunehoundError:
    return TunehoundError(Code.OFFLINE, f"cannot read the file of song {song.id}: {reason}")


def _piece(file: BinaryIO, offset: int) -> replies.Data:
    return replies.Data(os.pread(file.fileno(), limits.READ_BYTES, offset))


def _read(song: Song, offset: int) -> replies.Data:
    with _open(song) as file:
        try:
            return _piece(file, offset)
        except OSError as error:
            raise _offline(song, error.strerror) from None


def _cut(song: Song) -> BinaryIO:
    with _open(song) as image:
        cover = read_cover(song.path)
        try:
            track = TemporaryFile()  # noqa: SIM115
            write_flac(image, song.start, song.start + song.duration, track)
            tag_flac(track, replace(song.tags, title=song.title), cover)
        except (OSError, MutagenError) as error:
            message = f"cannot cut out song {song.id} in the daemon's temporary folder: {error}"
            raise TunehoundError(Code.STORE, message) from None
    return track


def _cover(song: Song, offset: int) -> replies.CoverData:
    with _open(song):
        mime, data = read_cover(song.path) or ("", b"")
    return replies.CoverData(mime, len(data), data[offset : offset + limits.READ_BYTES])
