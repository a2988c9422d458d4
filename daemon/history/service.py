"""The history's requests and its chore, and the sources that are being followed now."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, closing
from typing import Any

from tunehound.daemon import views
from tunehound.daemon.history.clock import iso
from tunehound.daemon.history.live import Finder, LiveSource
from tunehound.daemon.history.table import Table
from tunehound.daemon.protocol import limits, replies, requests
from tunehound.daemon.protocol.requests import Period
from tunehound.daemon.server import Exchange
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.database import Database
from tunehound.index.library.inventory import Changes
from tunehound.index.library.library import Library

_SILENT_SECONDS = 3  # a listener that sends nothing for so long gives up its name to another
_EXPIRY_SECONDS = 3600
_DAY_SECONDS = 86_400


class History:
    """Writes on a thread of its own, and reads on others, so neither waits for a scan."""

    def __init__(
        self, library: Library, days: float | None, publish: Callable[[replies.Event], None]
    ) -> None:
        self._library, self._days, self._publish = library, days, publish
        self._table = Table(library.store.database)
        self._thread = ThreadPoolExecutor(1, "history")
        self._live: dict[str, LiveSource] = {}

    @asynccontextmanager
    async def following(self, name: str, finder: Finder) -> AsyncIterator[LiveSource]:
        """Hold a name. The daemon learns late of a listener's death, so its successor waits."""
        asked = time.monotonic()
        while (rival := self._live.get(name)) and time.monotonic() < rival.spoke + _SILENT_SECONDS:
            if rival.spoke > asked + _SILENT_SECONDS / 2:
                raise TunehoundError(Code.IN_USE, f"another listener has the name {name}")
            await asyncio.sleep(0.05)
        if rival:
            rival.end()
        source = LiveSource(name, self._table, self._thread, self._publish, finder)
        self._live[name] = source
        try:
            yield source
        finally:
            source.end()
            if self._live.get(name) is source:
                del self._live[name]

    async def answer(self, exchange: Exchange, request: requests.AboutHistory) -> None:
        answers: list[replies.Reply]
        match request:
            case requests.GetNow():
                answers = [*await self._read(self._sources)]
            case requests.ListHistory():
                answers = [await self._read(self._page, request)]
            case requests.ListTotals():
                return await self._totals(exchange, request)
            case requests.DeleteHistory(period):
                await self._read(_check_name, period)
                answers = [replies.Deleted(await self._delete(period))]
        for answer in answers:
            await exchange.send(answer)
        return None

    def retag(self, changes: Changes) -> None:
        """Keep the last that was known of songs that leave the library."""
        if gone := [song for change, song in changes if change == "removed"]:
            self._thread.submit(self._table.retag, map(views.shown, gone))

    async def expire(self) -> None:
        while True:
            if self._days is not None:
                await self._delete(Period(until=time.time() - self._days * _DAY_SECONDS))
            await asyncio.sleep(_EXPIRY_SECONDS)

    def close(self) -> None:
        """Wait until the sources' last plays are stored."""
        self._thread.shutdown()

    async def _read[Result](self, work: Callable[..., Result], *arguments: Any) -> Result:
        def read() -> Result:
            with closing(Database(self._library.store.folder, write=False)) as database:
                database.read("BEGIN")  # so that it sees one moment
                return work(Table(database), *arguments)

        return await asyncio.to_thread(read)

    def _sources(self, table: Table) -> list[replies.Source]:
        live = {name: source.state() for name, source in self._live.copy().items()}
        return [
            live.get(source.name) or replies.Source(source.name, False, iso(source.heard))
            for source in table.sources()
        ]

    def _page(self, table: Table, request: requests.ListHistory) -> replies.History:
        period, after = request.period, request.after
        _check_name(table, period)
        if request.last and not after:
            after = table.before_last(period, request.last)
        rows = table.rows(period, after, limits.PAGE)
        names = {source.id: source.name for source in table.sources()}
        songs = self._songs(table, {row.song for row in rows if row.song is not None})
        recorders = (source.recorder for source in self._live.copy().values())
        open_ids = {row for recorder in recorders if recorder for row in recorder.open_ids()}
        entries = tuple(
            row.shown(
                names[row.source],
                None if row.song is None else songs[row.song],
                is_open=row.id in open_ids,
            )
            for row in rows
        )
        is_full = len(rows) == limits.PAGE
        return replies.History(entries, (rows[-1].started, rows[-1].id or 0) if is_full else None)

    async def _totals(self, exchange: Exchange, request: requests.ListTotals) -> None:
        def sum_up(table: Table) -> list[tuple[int, int, float]]:
            _check_name(table, request.period)
            return table.totals(request.period, request.top)

        def page(table: Table, sums: list[tuple[int, int, float]]) -> replies.Totals:
            songs = self._songs(table, {song for song, _, _ in sums})
            kept = (each for each in sums if each[0] in songs)  # a deletion may come between
            return replies.Totals(
                tuple(replies.Total(songs[song], n, round(seconds, 3)) for song, n, seconds in kept)
            )

        sums = await self._read(sum_up)
        for first in range(0, len(sums), limits.PAGE):
            await exchange.send(await self._read(page, sums[first : first + limits.PAGE]))

    def _songs(self, table: Table, ids: set[int]) -> dict[int, replies.Song]:
        """Mended tags show in every play of a song, for as long as it is in the library."""
        library = self._library.snapshot.songs
        present = {each: views.shown(library[each]) for each in ids if each in library}
        return present | table.songs(ids - present.keys())

    async def _delete(self, period: Period) -> int:
        run, count = asyncio.get_running_loop().run_in_executor, 0
        while some := await run(self._thread, self._table.delete, period):
            count += some
        await run(self._thread, self._table.tidy, period, set(self._live))
        return count


def _check_name(table: Table, period: Period) -> None:
    """A misspelt name would otherwise look like a quiet night."""
    names = [source.name for source in table.sources()]
    if period.name not in (None, *names):
        known = f"there are {', '.join(names[:20])}" if names else "none has been followed yet"
        raise TunehoundError(Code.NOT_FOUND, f"no source is named {period.name}; {known}")
