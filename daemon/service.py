"""The daemon's parts, joined: what it does for each request, and its standing chores."""

import asyncio
import os
import time
from collections.abc import Callable, Coroutine
from functools import partial
from importlib.metadata import version
from itertools import islice
from pathlib import Path

from tunehound.daemon import views
from tunehound.daemon.config import DaemonConfig
from tunehound.daemon.downloads import Downloads
from tunehound.daemon.duplicates import groups, search_versions
from tunehound.daemon.history.service import History
from tunehound.daemon.lookups import look_up
from tunehound.daemon.protocol import replies, requests
from tunehound.daemon.queries import Queries
from tunehound.daemon.removals import doomed
from tunehound.daemon.server import Exchange
from tunehound.daemon.upkeep.describer import Describer
from tunehound.daemon.upkeep.repairs import Repairs
from tunehound.daemon.upkeep.scanner import Scanner
from tunehound.daemon.upkeep.tally import Tally
from tunehound.daemon.upkeep.watcher import Watcher
from tunehound.daemon.upkeep.worker_pool import WorkerPool
from tunehound.daemon.upkeep.writer import Writer
from tunehound.index.library.inventory import Changes
from tunehound.index.library.library import Library
from tunehound.index.model.vocabulary import SOUNDS

_REPORT_SECONDS = 0.2
_FAILURES_SHOWN = 100


class Service:
    """Answers requests from the library, and keeps that in step with the disk."""

    def __init__(
        self, config: DaemonConfig, library: Library, publish: Callable[[replies.Event], None]
    ) -> None:
        self._library, self._publish = library, publish
        self._started, self._version = time.monotonic(), version("tunehound")
        self._writer = Writer(library, self._announce)
        self._pool = WorkerPool(config.workers, config.cluster)
        self._watcher = Watcher(self._writer)
        self._scanner = Scanner(self._writer, self._pool, self._watcher.open_files)
        self._describer = Describer(self._writer, self._pool)
        self._repairs = Repairs(self._writer, self._scanner)
        self._history = History(library, config.history_days, publish)
        self._queries = Queries(lambda: library.snapshot, self._history, publish)
        self._downloads = Downloads()

    def chores(self) -> list[Callable[[], Coroutine[None, None, None]]]:
        """Return the loops that run for as long as the daemon does."""
        writer = self._writer
        return [
            partial(self._watcher.run, self._scanner),
            writer.publish_changes,
            writer.merge_segments,
            writer.follow_ncd,
            self._history.expire,
            self._describer.run,
            self._repairs.audit,
            self._repairs.analyse_again,
            self._repairs.judge_copies,
        ]

    def close(self) -> None:
        self._history.close()
        self._queries.close()
        self._downloads.close()
        self._scanner.close()
        self._pool.close()
        self._writer.close()

    async def handle(self, exchange: Exchange) -> None:
        if _needs_ncd(exchange.request):
            await self._writer.take_up_ncd()
        match request := exchange.request:
            case requests.Identify():
                await self._queries.answer(exchange, request)
            case requests.GetStatus():
                await exchange.send(self._status())
            case requests.Add(paths):
                await self._add(exchange, [os.fspath(path) for path in paths])
            case requests.Remove(picks):
                await self._remove(exchange, picks)
            case requests.AddModel(offset, data):
                await self._describer.receive(offset, data)
            case requests.Describe():
                await self._describe(exchange)
            case requests.RemoveModel():
                await self._describer.remove()
            case requests.Read() | requests.GetCover():
                await exchange.send(await self._downloads.answer(request, self._library.snapshot))
            case requests.ListDuplicates(with_versions):
                await self._duplicates(exchange, with_versions)
            case _ if isinstance(request, requests.AboutHistory):
                await self._history.answer(exchange, request)
            case _:
                for reply in await asyncio.to_thread(look_up, request, self._library.snapshot):
                    await exchange.send(reply)

    async def _add(self, exchange: Exchange, paths: list[str]) -> None:
        folders = await self._scanner.folders_among(paths)
        tally = Tally(paths, asked=True)
        tally.changes += await self._writer.write(self._library.remember, folders)
        await self._scan(exchange, tally)
        for path, error in tally.failures.items():
            await exchange.send(replies.Failed(Path(path), error.code, error.message))

    async def _scan(self, exchange: Exchange, tally: Tally) -> None:
        """Send its progress and, if the user asked for it, its changes."""
        scan, told = asyncio.create_task(self._scanner.scan(tally)), 0
        try:
            while True:
                ended, _ = await asyncio.wait([scan], timeout=_REPORT_SECONDS)
                await exchange.send(replies.Scan(tally.done, tally.total))
                news = tally.changes[told:] if tally.asked else []
                await self._tell(exchange, news)
                told += len(news)
                if ended:
                    return await scan
        finally:
            scan.cancel()

    async def _describe(self, exchange: Exchange) -> None:
        """If the client leaves, the describer goes on by itself."""
        describer = self._describer
        work = asyncio.create_task(describer.finish())
        try:
            while not (await asyncio.wait([work], timeout=_REPORT_SECONDS))[0]:
                await exchange.send(describer.progress)
        finally:
            work.cancel()
        await work
        for song, error in list(describer.failures.items()):
            await exchange.send(replies.Failed(Path(song.path), error.code, error.message))

    async def _remove(self, exchange: Exchange, picks: tuple[requests.Pick, ...]) -> None:
        folders = await self._writer.write(self._library.known_folders)
        meant = await asyncio.to_thread(doomed, picks, self._library.snapshot, folders)
        changes = await self._writer.write(self._library.remove, *meant)
        await self._writer.publish()
        await self._tell(exchange, changes)

    async def _duplicates(self, exchange: Exchange, with_versions: bool) -> None:
        if unmeasured := await self._writer.write(self._library.measure_copies):
            await self._scan(exchange, Tally(sorted(unmeasured)))
        snapshot, sounds = self._library.snapshot, self._library.store.sounds
        versions = await search_versions(exchange, snapshot, sounds) if with_versions else []
        for group in await asyncio.to_thread(list, groups(snapshot, versions)):
            await exchange.send(group)

    async def _tell(self, exchange: Exchange, changes: Changes) -> None:
        for change, song in changes:
            await exchange.send(replies.Changed(change, views.shown(song)))

    def _announce(self, changes: Changes) -> None:
        self._history.retag(changes)
        for change, song in changes:
            self._publish(replies.Changed(change, views.shown(song)))

    def _status(self) -> replies.Status:
        songs = self._library.snapshot.songs.values()
        failures = {p: e for p, e in self._scanner.unreadable.items() if self._library.covers(p)}
        failures |= self._library.inventory.failures.copy()
        # Scans overlap, as when a folder that is being added is first watched.
        scan = self._scanner.running.largest() or (self._watcher.is_starting and Tally(()))
        counts, has_model = self._queries.counts, bool(self._library.store.embeddings.weights)
        resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
        return replies.Status(
            version=self._version,
            uptime=round(time.monotonic() - self._started, 1),
            memory=resident_pages * os.sysconf("SC_PAGE_SIZE"),
            songs=len(songs),
            hours=round(sum(song.duration for song in songs) / 3600, 2),
            offline=sum(song.offline for song in songs),
            failed=len(failures),
            failures=tuple(
                replies.Failed(Path(path), error.code, error.message)
                for path, error in islice(failures.items(), _FAILURES_SHOWN)
            ),
            folders=tuple(map(Path, self._library.folders)),
            scan=replies.Scan(scan.done, scan.total) if scan else None,
            ncd=self._library.snapshot.ncd is not None,
            queries={name: counts[name] for name in ("open", "matched", "unmatched", "unfinished")},
            model=has_model,
            described=sum(bool(song.sounds) for song in songs),
            sounds=SOUNDS if has_model else (),
        )


def _needs_ncd(request: requests.Opening) -> bool:
    """Only these wait for a table that has just been rebuilt."""
    match request:
        case requests.Identify(playlists=recipes):
            pass
        case requests.MakePlaylist(recipe=recipe):
            recipes = (recipe,)
        case _:
            return isinstance(request, requests.GetStatus)
    return any(recipe.distance == "ncd" or recipe.model == "energy" for recipe in recipes)
