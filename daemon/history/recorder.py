"""One stream of a named source, written to the history as it goes.

A break is a time without audio: a gap in the stream, or the time since the source's last stream.
The follower starts afresh after one, so it is here that a play's two halves become one row.
"""

from typing import NamedTuple

from msgspec.structs import replace

from tunehound.daemon.history.clock import StreamClock
from tunehound.daemon.history.table import Row, StoredSource, Table
from tunehound.daemon.protocol.replies import Entry, Play, Song, Unknown

_OUTAGE_SECONDS = 1  # a shorter loss of audio is not worth a row
_CUT_SECONDS = 10  # a play that was heard so shortly before a break was cut by it
_RESUME_SECONDS = 30  # after a break, within which such a play is found again
_SLACK_SECONDS = 3  # by which two streams may differ about the time of one sound

Finding = tuple[int, Play] | tuple[None, Unknown]
"""What the follower found, in the stream's time. Every update of a play has the same number."""


class Break(NamedTuple):
    began: float  # Unix times
    ended: float
    clean: bool = False  # the audio before it had come to its end


class _OpenPlay(NamedTuple):
    found: Play
    row: Row
    first_half: Row | None


class Recorder:
    """Writes on one thread; any may ask what is open. Writing returns what began or ended."""

    def __init__(self, table: Table, source: StoredSource, clock: StreamClock) -> None:
        self.source, self._clock, self._table = source, clock, table
        self._break = Break(source.heard, clock.origin, source.finished)
        self._outage: Row | None = None
        self._is_lost = False
        self._plays: dict[int, _OpenPlay] = {}
        self._unknowns: list[Row] = []  # the open ones

    def open_ids(self) -> set[int | None]:
        rows = [self._outage, *self._unknowns, *(play.row for play in self._plays.copy().values())]
        return {row.id for row in rows if row}

    def playing(self, seconds: float) -> tuple[Play, float] | tuple[None, None]:
        """Return the open play that began last, and its place at a time in the stream."""
        if not (plays := self._plays.copy()):
            return None, None
        found, row, _ = plays[max(plays)]
        position = min(found.offset + (seconds - found.start) * found.speed, found.song.duration)
        return row.as_play(self.source.name, found.song, is_open=True), round(position, 3)

    def begin(self) -> list[Entry]:
        """Account for the time since the source's last stream."""
        began, ended, clean = self._break
        self.reach(0)
        return self.note([]) if clean else self.lose(began, ended) + self.resume()

    def reach(self, seconds: float, *, finished: bool = False) -> None:
        """Note how far the stream has come. That is stored with the next row."""
        self.source = self.source._replace(heard=self._clock.at(seconds), finished=finished)

    def lose(self, began: float, ended: float) -> list[Entry]:
        """Note a time without audio, which goes on until `resume`."""
        self._break = Break(self._break.began if self._is_lost else began, ended)
        self._is_lost, began = True, self._break.began
        if self._outage:
            self._outage = self._save(self._outage._replace(ended=ended))
        elif ended - began >= _OUTAGE_SECONDS:
            start = max(0, began - self._clock.origin)
            self._outage = self._save(Row(None, self.source.id, "outage", began, ended, start))
            return [self._outage.shown(self.source.name, None, is_open=True)]
        return []

    def resume(self) -> list[Entry]:
        outage, self._outage, self._is_lost = self._outage, None, False
        return [outage.shown(self.source.name, None, is_open=False)] if outage else []

    def note(self, findings: list[Finding]) -> list[Entry]:
        """The findings must hold every unknown stretch that is still open."""
        news = [new for each in findings if each[0] is not None for new in self._play(*each)]
        return news + self._renew_unknowns([each[1] for each in findings if each[0] is None])

    def _renew_unknowns(self, found: list[Unknown]) -> list[Entry]:
        """An open one is stored in case of a crash, but is no news: it may prove to be a song."""
        rows = [Row(None, self.source.id, "unknown", *self._span(f), f.start) for f in found]
        stored = [*zip(found, self._table.swap(self.source, self._unknowns, rows), strict=True)]
        self._unknowns = [row for each, row in stored if each.open]
        name = self.source.name
        return [row.shown(name, None, is_open=False) for each, row in stored if not each.open]

    def _play(self, number: int, found: Play) -> list[Entry]:
        song, known = found.song, self._plays.get(number)
        row = Row(
            known.row.id if known else None,
            *(self.source.id, "play", *self._span(found), found.start),
            *(song.id, found.offset, found.speed, found.pitch, found.confidence),
        )
        if not found.open:  # first, so that a failure to store it does not leave it open
            self._plays.pop(number, None)
        first_half = known.first_half if known else self._first_half(row, song)
        row = self._save(joined(first_half, row) if first_half else row, song)
        if found.open:
            self._plays[number] = _OpenPlay(found, row, first_half)
        if known and found.open:
            return []
        play = row.as_play(self.source.name, song, is_open=found.open)
        return [replace(play, resumed=found.open and first_half is not None)]

    def _first_half(self, row: Row, song: Song) -> Row | None:
        earlier = self._table.latest_play(row.source, song.id, row.ended)
        if earlier and earlier.id not in self.open_ids():
            return earlier if resumes(earlier, self._break, row, song.duration) else None
        return None

    def _span(self, found: Play | Unknown) -> tuple[float, float]:
        return self._clock.at(found.start), self._clock.at(found.end)

    def _save(self, row: Row, song: Song | None = None) -> Row:
        return self._table.save(self.source, row, song)


def resumes(earlier: Row, pause: Break, later: Row, duration: float) -> bool:
    """Tell whether two plays of one song, either side of a break, are one."""
    if earlier.started > pause.began:
        return False
    due = earlier.place(later.started)
    if abs(later.offset - due) <= _SLACK_SECONDS and not pause.clean:
        return True
    if earlier.ended < pause.began - _CUT_SECONDS or later.started > pause.ended + _RESUME_SECONDS:
        return False
    moved_on = later.offset >= earlier.place(earlier.ended) - _SLACK_SECONDS
    # Of a song that repeats itself, the second half may be placed in any repeat.
    return due < duration if moved_on else due < duration - _SLACK_SECONDS and not pause.clean


def joined(earlier: Row, later: Row) -> Row:
    longer = max(earlier, later, key=lambda row: row.ended - row.started)
    return earlier._replace(
        song=later.song,  # which may have turned out to be another version
        ended=max(earlier.ended, later.ended),
        speed=longer.speed,
        pitch=longer.pitch,
        confidence=max(earlier.confidence, later.confidence),
    )
