"""A music player with a queue of our songs. Those who use it need not know MPD's protocol."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, NamedTuple

import mpd

from tunehound.client.blocking import Client
from tunehound.client.jukebox.connection import Entry, listing_of, open_connection, range_of
from tunehound.client.jukebox.names import Names, parse_mapping
from tunehound.client.jukebox.titles import load_track, titled_list
from tunehound.daemon.protocol.replies import Song
from tunehound.index.errors import Code, TunehoundError

_HIGHEST_PRIORITY = 255
_SLACK_SECONDS = 0.05  # MPD rounds a sheet's times
_MOST_TRACKS = 1000


class State(NamedTuple):
    """What the player is doing."""

    playing: bool
    entry: Entry | None  # the current one, even if it is paused or stopped
    place: int  # of that entry in the queue or, with none, of the queue's last
    elapsed: float  # seconds
    has_next: bool
    shuffled: bool


class Refused(TunehoundError):
    """A song cannot be queued. The connection is still good."""


class Player:
    """A connection to MPD that speaks of the library's songs. `connect` makes one."""

    def __init__(self, connection: Any, names: Names, client: Client) -> None:
        self._mpd, self._names, self._client = connection, names, client
        self._scanning = False  # MPD is in a scan that outlasted our patience

    def state(self) -> State:
        status = self._mpd.status()
        return State(
            playing=status["state"] == "play",
            entry=status.get("songid"),
            place=int(status.get("song", int(status["playlistlength"]) - 1)),
            elapsed=float(status.get("elapsed", 0)),
            has_next="nextsong" in status,
            shuffled=status["random"] == "1",
        )

    def entries(self) -> list[Entry]:
        """Return the queue, in order."""
        return [entry["id"] for entry in self._mpd.plchangesposid(0)]

    def song_at(self, entry: Entry, elapsed: float = 0) -> tuple[Song, float] | None:
        """Return the song that an entry plays at a time, and the place in it, if it is one of ours.

        The entry may be a file, one of MPD's own cue tracks, a range of an image, or a whole image.
        """
        listed = listing_of(entry)
        for path in self._names.paths(listed["file"]) if listed else ():
            if song := self._find(path):
                seconds = range_of(listed)[0] + elapsed
                track = self._track_at(song, seconds)
                return (track, seconds - track.start) if track else None
        return None

    def enqueue(self, song: Song, place: int) -> Entry:
        """Put a song into the queue. Raises Refused if MPD will not take it."""
        uri = self._uri(song.path)
        if track := self._own_track(song):
            return self._add(track, place)
        if song.end is None:
            return self._add(uri, place)
        entry = self._add_titled(song, uri, place) or self._add(uri, place)
        try:
            self._mpd.rangeid(entry, f"{song.start:.3f}:{song.end:.3f}")
        except mpd.CommandError as error:
            self.delete(entry)  # or it would play the whole album
            raise Refused(Code.MPD, f"MPD cannot play a part of {uri} ({error.msg})") from None
        return entry

    def play(self, entry: Entry, seconds: float) -> None:
        """Start an entry at a time within it."""
        self._mpd.seekid(entry, f"{seconds:.3f}")
        self._mpd.pause(0)

    def prefer(self, entry: Entry, rank: int) -> None:
        """In a shuffled queue, have entries play in the order of their ranks, before all others."""
        self._mpd.prioid(max(1, _HIGHEST_PRIORITY - rank), entry)

    def delete(self, entry: Entry) -> None:
        self._mpd.deleteid(entry)

    def await_change(self, seconds: float) -> None:
        """Wait for the queue, the song or the music to change. A timeout ends the connection."""
        self._mpd.idletimeout = seconds
        self._mpd.idle("player", "playlist", "options", "database")

    def _uri(self, path: Path) -> str:
        uri = self._names.uri(path)
        # python-mpd2 escapes no newline, which would start a second command, and sends only UTF-8.
        if "\n" in uri or uri != uri.encode(errors="replace").decode():
            raise Refused(Code.MPD, f"MPD cannot be given a name like {uri}")
        return uri

    def _add(self, uri: str, place: int, *, scanned: bool = False) -> Entry:
        try:
            return Entry(self._mpd.addid(uri, place))
        except mpd.CommandError as error:
            if error.errno == mpd.FailureResponseCode.NO_EXIST and not scanned and self._scan(uri):
                return self._add(uri, place, scanned=True)
            advice = "if MPD has it under another name, see --map"
            if self._scanning:
                advice = "it is still scanning its music"
            raise Refused(Code.MPD, f"MPD refuses {uri} ({error.msg}); {advice}") from None

    def _add_titled(self, song: Song, uri: str, place: int) -> Entry | None:
        """Queue an image from a list that titles the track: ours, or else the album's sheet."""
        with suppress(OSError), titled_list(song) as own:
            if entry := load_track(own, song, uri, place):
                return entry
        with suppress(Refused):
            return load_track(self._uri(song.sheet) if song.sheet else uri, song, uri, place)
        return None

    def _scan(self, uri: str) -> bool:
        """Have MPD look for one file. Never for all: with a drive away, it would drop its queue."""
        try:
            self._mpd.update(uri)
        except mpd.CommandError:
            return False
        deadline = time.monotonic() + (0 if self._scanning else self._mpd.timeout)
        while "updating_db" in self._mpd.status():
            if time.monotonic() > deadline:
                self._scanning = True
                return False
            time.sleep(0.01)
        self._scanning = False
        return True

    def _own_track(self, song: Song) -> str | None:
        """Return MPD's own name for a CUE track, which shows its tags, if it cuts it as we do."""
        # MPD 0.23 lists the tracks of a sheet at the top of its music folder, but cannot play them.
        if song.end is None or not song.sheet or "/" not in self._names.uri(song.sheet):
            return None
        for position in (song.position, song.position - 1):  # MPD counts no hidden track
            with suppress(TunehoundError), open_connection() as aside:
                uri = f"{self._uri(song.sheet)}/track{position:04}"
                for listed in aside.lsinfo(uri):
                    start, end = range_of(listed)
                    end = end or start + float(listed.get("duration", song.duration))
                    if max(abs(start - song.start), abs(end - song.end)) < _SLACK_SECONDS:
                        return uri
        return None

    def _track_at(self, first: Song, seconds: float) -> Song | None:
        """Go on from a song through its image's tracks, some of which may have been removed."""
        song: Song | None = first
        for position in range(first.position + 1, first.position + _MOST_TRACKS):
            if song and (song.end is None or seconds + _SLACK_SECONDS < song.end):
                return song if song.start <= seconds + _SLACK_SECONDS else None
            song = self._find(first.path / f"track{position:04}")
        return None

    def _find(self, path: Path) -> Song | None:
        try:
            return self._client.find(path)
        except TunehoundError as error:
            if error.code != Code.NO_SUCH_SONG:
                raise
        return None


@contextmanager
def connect(client: Client) -> Iterator[Player]:
    """Connect for one piece of work: after any failure, python-mpd2's replies can be out of step.

    Without `FOLDER=URI` mappings, MPD's own music folder is the root or, if it will not tell, ours.
    """
    roots, folders = (
        [parse_mapping(text) for text in client.config.mpd_map],
        client.status().folders,
    )
    with open_connection() as connection:
        if not roots:
            mounts = [m for m in connection.listmounts() if m.get("storage", "").startswith("/")]
            roots = [(Path(mount["storage"]), Path(mount["mount"])) for mount in mounts]
        names = Names(roots or [(folder, Path()) for folder in folders], folders)
        yield Player(connection, names, client)


def is_reachable() -> bool:
    """Say whether MPD answers, which costs the daemon nothing."""
    with suppress(TunehoundError), open_connection():
        return True
    return False
