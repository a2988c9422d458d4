"""The history in the store. No audio is ever kept."""

import math
import os
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from tunehound.daemon.history.clock import iso
from tunehound.daemon.protocol import limits, replies
from tunehound.daemon.protocol.requests import Period
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.database import Database

_COLUMNS = "id, source, kind, started, ended, start, song, offset, speed, pitch, confidence"
_SAVE_SOURCE = "UPDATE sources SET heard = ?, finished = ? WHERE id = ?"
_SAVE_SONG = "INSERT INTO played_songs VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET song = ?"
_DELETED_AT_ONCE = 5000  # rows; live sources and the library write between two such


class Row(NamedTuple):
    """An entry as it is stored. Its id is None until then."""

    id: int | None
    source: int
    kind: Literal["play", "unknown", "outage"]
    started: float  # Unix time, as is `ended`
    ended: float
    start: float  # seconds into the stream in which it began
    song: int | None = None
    offset: float = 0.0
    speed: float = 1.0
    pitch: float = 1.0
    confidence: float = 0.0

    def place(self, when: float) -> float:
        """Return the time in the song at a time by the clock, had it played on."""
        return self.offset + (when - self.started) * self.speed

    def shown(self, name: str, song: replies.Song | None, *, is_open: bool) -> replies.Entry:
        if song:
            return self.as_play(name, song, is_open=is_open)
        kind = replies.Outage if self.kind == "outage" else replies.Unknown
        return kind(*self._times(name), is_open)

    def as_play(self, name: str, song: replies.Song, *, is_open: bool) -> replies.Play:
        return replies.Play(
            *self._times(name),
            is_open,
            song=song,
            offset=self.offset,
            speed=self.speed,
            pitch=self.pitch,
            confidence=self.confidence,
        )

    def _times(self, name: str) -> tuple[float, float, str, str, str]:
        end = self.start + self.ended - self.started
        return round(self.start, 3), round(end, 3), name, iso(self.started), iso(self.ended)


class StoredSource(NamedTuple):
    id: int
    name: str
    heard: float  # the Unix time of its latest audio
    finished: bool  # its audio came to an end, and was not cut off


class Table:
    """Each method that writes is whole or undone, but for `delete`."""

    def __init__(self, database: Database) -> None:
        self._database, self._read, self._write = database, database.read, database.write

    def sources(self) -> list[StoredSource]:
        rows = self._read("SELECT id, name, heard, finished FROM sources ORDER BY name")
        return [StoredSource(*row) for row in rows]

    def source(self, name: str, now: float) -> StoredSource:
        """Return the source of this name, which is made if it is new."""
        known = {source.name: source for source in self.sources()}
        if name in known:
            return known[name]
        if len(known) >= limits.SOURCES:
            advice = "forget some with `tunehound history --delete --name NAME`"
            raise TunehoundError(Code.TOO_LARGE, f"there are {len(known)} sources; {advice}")
        with self._database.transaction():
            self._write("INSERT INTO sources VALUES (NULL, ?, ?, 1)", name, now)
        return self.source(name, now)

    def save(self, source: StoredSource, row: Row, song: replies.Song | None) -> Row:
        """Store a new or changed row, with its song and source. Return it with its id."""
        with self._database.transaction():
            self._write(_SAVE_SOURCE, source.heard, source.finished, source.id)
            if song:
                self._write(_SAVE_SONG, song.id, packed := _pack(song), packed)
            return self._put(row)

    def swap(self, source: StoredSource, old: Sequence[Row], new: Sequence[Row]) -> list[Row]:
        """Store a source, and some of its rows in place of others, whose ids they take."""
        ids = (row.id for row in old)
        with self._database.transaction():
            self._write(_SAVE_SOURCE, source.heard, source.finished, source.id)
            rows = [self._put(row._replace(id=next(ids, None))) for row in new]
            for spare in ids:
                self._write("DELETE FROM plays WHERE id = ?", spare)
            return rows

    def _put(self, row: Row) -> Row:
        self._write(f"REPLACE INTO plays ({_COLUMNS}) VALUES (?{', ?' * 10})", *row)
        return row._replace(id=self._read("SELECT last_insert_rowid()")[0][0])

    def retag(self, songs: Iterable[replies.Song]) -> None:
        """Bring what is kept of these songs up to date, if they were ever played."""
        with self._database.transaction():
            for song in songs:
                self._write("UPDATE played_songs SET song = ? WHERE id = ?", _pack(song), song.id)

    def latest_play(self, source: int, song: int, before: float) -> Row | None:
        rows = self._read(
            f"SELECT {_COLUMNS} FROM plays INDEXED BY plays_by_song"
            " WHERE song = ? AND started < ? AND source = ? ORDER BY started DESC LIMIT 1",
            *(song, before, source),
        )
        return Row(*rows[0]) if rows else None

    def rows(self, period: Period, after: tuple[float, int] | None, count: int) -> list[Row]:
        """Return the first rows past a start and an id, in that order."""
        if after:
            period = msgspec.structs.replace(period, since=after[0])
        where, values = _within(period)
        rows = self._read(
            f"SELECT {_COLUMNS} FROM plays WHERE {where} AND (started > ? OR id > ?)"
            " ORDER BY started, id LIMIT ?",
            *(*values, *(after or (0, 0)), count),
        )
        return [Row(*row) for row in rows]

    def before_last(self, period: Period, count: int) -> tuple[float, int] | None:
        """Return the start and id of the row that the last `count` come after."""
        where, values = _within(period)
        query = f"SELECT started, id FROM plays WHERE {where} ORDER BY started DESC, id DESC"
        return next(iter(self._read(f"{query} LIMIT 1 OFFSET ?", *values, count)), None)

    def totals(self, period: Period, count: int | None) -> list[tuple[int, int, float]]:
        """Return each song's id, plays and seconds, the most played first."""
        where, values = _within(period)
        # One seek for each song, in an index that holds all that is summed: no row is read.
        plays = f"plays INDEXED BY plays_by_song WHERE plays.song = songs.id AND {where}"
        songs = "played_songs"
        if count:  # counting costs half as much as summing, so only the leaders are summed
            counts = f"SELECT id, (SELECT count(*) FROM {plays}) AS n FROM {songs} AS songs"
            ranks = f"SELECT id, rank() OVER (ORDER BY n DESC) AS place FROM ({counts})"
            songs, values = (
                f"(SELECT id FROM ({ranks}) WHERE place <= ?)",
                (*values, count, *values),
            )
        return self._read(
            f"SELECT songs.id, count(*), sum(ended - started) FROM {songs} AS songs"
            f" CROSS JOIN {plays} GROUP BY 1 ORDER BY 2 DESC, 3 DESC LIMIT ?",
            *(*values, count or -1),
        )

    def songs(self, ids: Collection[int]) -> dict[int, replies.Song]:
        """Return up to a page of songs, as they last were in the library."""
        marks = ", ".join("?" * len(ids))
        rows = self._read(f"SELECT id, song FROM played_songs WHERE id IN ({marks})", *ids)
        return {song_id: _unpack(packed) for song_id, packed in rows}

    def delete(self, period: Period) -> int:
        """Delete some of a period's rows, and return how many. Call it until that is none."""
        where, values = _within(period)
        with self._database.transaction():
            self._read("PRAGMA secure_delete = ON")  # or the rows could be read from free pages
            doomed = f"SELECT id FROM plays WHERE {where} LIMIT {_DELETED_AT_ONCE}"
            self._write(f"DELETE FROM plays WHERE id IN ({doomed})", *values)
            return int(self._read("SELECT changes()")[0][0])

    def tidy(self, period: Period, live: Collection[str]) -> None:
        """Forget the songs that have no plays left, and so the sources last heard in a period."""
        since, until = _bounds(period)
        with self._database.transaction():
            self._write(
                "DELETE FROM played_songs"
                " WHERE NOT EXISTS (SELECT 1 FROM plays WHERE plays.song = played_songs.id)"
            )
            for source in self.sources():
                meant = period.name in (None, source.name) and since <= source.heard < until
                if meant and source.name not in live:
                    self._write(
                        "DELETE FROM sources WHERE id = ?"
                        " AND NOT EXISTS (SELECT 1 FROM plays WHERE source = sources.id)",
                        source.id,
                    )


def _bounds(period: Period) -> tuple[float, float]:
    since, until = period.since, period.until
    return -math.inf if since is None else since, math.inf if until is None else until


def _within(period: Period) -> tuple[str, tuple[object, ...]]:
    where = "started >= ? AND started < ?"
    if period.name is None:
        return where, _bounds(period)
    named = "source = (SELECT id FROM sources WHERE name = ?)"
    return f"{where} AND {named}", (*_bounds(period), period.name)


_pack = msgspec.msgpack.Encoder(enc_hook=os.fsencode).encode
_unpack = msgspec.msgpack.Decoder(
    replies.Song, dec_hook=lambda _, path: Path(os.fsdecode(path))
).decode
