"""The offline job: measure what the table lacks, on any executor, and publish it."""

import fcntl
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, wait
from contextlib import contextmanager
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np

from tunehound.index.arrays import Floats, Ints
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.ncd.measure import Source, compressed_sizes, ncd
from tunehound.index.ncd.options import Compressor, NcdOptions
from tunehound.index.ncd.plan import Profiles, Progress, pair_keys, plan
from tunehound.index.ncd.symbols import spell
from tunehound.index.ncd.table import CHECKPOINT, PUBLISHED, NcdTable
from tunehound.index.song import Song

__all__ = ["Progress", "rebuild"]

_IN_FLIGHT = 128  # tasks
_TILE = 6  # songs a side: pairs go out in squares, so that a task decodes few files
_SYMBOL_TASK, _AUDIO_TASK = 1024, _TILE**2  # compressions
_CHECKPOINT_SECONDS = 2.0  # between checkpoints, or longer if they are slow to write
_CHECKPOINT_SHARE = 0.05  # of the time, at most


def rebuild(
    store_dir: Path,
    songs: Sequence[Song],
    profiles: Profiles,
    options: NcdOptions,
    executor: Executor,
) -> Generator[Progress]:
    """Bring the store's table up to date, working as the progress is read.

    Stopped in any way, it leaves the published table alone, and resumes from its last checkpoint.
    """
    if options.compressor == "symbols" and options.combine == "mix":
        message = "symbols cannot be mixed: concatenate or interleave them, or compress audio"
        raise TunehoundError(Code.BAD_USAGE, message)
    if not songs:
        raise TunehoundError(Code.BAD_USAGE, "the library is empty: add some songs first")
    files = {song.sound: song for song in sorted(songs, key=lambda s: (not s.offline, -s.id))}
    with _exclusive(store_dir):
        found = (NcdTable.load(store_dir, name) for name in (CHECKPOINT, PUBLISHED))
        sounds = np.array(sorted(files), np.int64)
        table = yield from plan(sounds, profiles, options, [old for old in found if old])
        job = _Job(table, [files[sound] for sound in sorted(files)], profiles, options, executor)
        yield from _checkpointed(job.run(), lambda: table.save(store_dir, CHECKPOINT))
        (store_dir / CHECKPOINT).replace(store_dir / PUBLISHED)


@contextmanager
def _exclusive(store_dir: Path) -> Iterator[None]:
    """Hold the rebuild's lock, which the system drops if the process dies."""
    try:
        with (store_dir / "ncd.lock").open("w") as lock:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise TunehoundError(Code.IN_USE, "another NCD rebuild is running") from None
            yield
    except OSError as error:
        message = f"cannot write the NCD table in {store_dir}: {error.strerror}"
        raise TunehoundError(Code.STORE, message) from error


def _checkpointed(steps: Iterator[Progress], save: Callable[[], None]) -> Iterator[Progress]:
    due = time.monotonic() + _CHECKPOINT_SECONDS
    try:
        for step in steps:
            if (start := time.monotonic()) >= due:
                save()
                spent = time.monotonic() - start
                due = start + max(_CHECKPOINT_SECONDS, spent / _CHECKPOINT_SHARE)
            yield step
    finally:
        save()


class _Job:
    """Fills the gaps in a table. Songs are known by their places in it."""

    def __init__(
        self,
        table: NcdTable,
        songs: Sequence[Song],
        profiles: Profiles,
        options: NcdOptions,
        executor: Executor,
    ) -> None:
        self._table, self._songs, self._options, self._executor = table, songs, options, executor
        self._symbols = cache(lambda sound: spell(profiles([sound])[0].features, table.codebook))

    def run(self) -> Iterator[Progress]:
        table, compressor = self._table, self._options.compressor
        yield from self._alone("songs", table.own_bytes, compressor)
        yield from self._pairs()
        if compressor == "vorbis":
            np.copyto(table.vorbis_bytes, table.own_bytes, where=np.isnan(table.vorbis_bytes))
        elif self._options.sizes:
            yield from self._alone("sizes", table.vorbis_bytes, "vorbis")

    def _alone(self, stage: str, sizes: Floats, compressor: Compressor) -> Iterator[Progress]:
        missing = np.flatnonzero(np.isnan(sizes))

        def record(part: slice, measured: Floats) -> None:
            sizes[missing[part]] = measured

        per_task = _SYMBOL_TASK if compressor == "symbols" else _TILE
        yield from self._compress(stage, missing[:, None], per_task, compressor, record)

    def _pairs(self) -> Iterator[Progress]:
        table, count, compressor = self._table, len(self._songs), self._options.compressor
        readable = ~np.isnan(table.own_bytes)
        missing = np.isnan(table.distances) & readable[:, None] & readable[table.candidates]
        cells = np.flatnonzero(missing)
        keys = pair_keys(table.candidates, np.arange(count), count)[missing]
        # A pair has a cell in the row of one of its songs or of both, and is measured once.
        unique, first = np.unique(keys, return_index=True)
        last = len(keys) - 1 - np.unique(keys[::-1], return_index=True)[1]
        pairs = np.column_stack(np.divmod(unique, count))
        order = np.lexsort((pairs // _TILE).T)
        pairs, cells = pairs[order], cells[np.stack([first[order], last[order]])]

        def record(part: slice, measured: Floats) -> None:
            one, other = table.own_bytes[pairs[part].T]
            for side in cells:
                table.distances.flat[side[part]] = ncd(measured, one, other)

        per_task = _SYMBOL_TASK if compressor == "symbols" else _AUDIO_TASK
        yield from self._compress("pairs", pairs, per_task, compressor, record)

    def _compress(
        self,
        stage: str,
        groups: Ints,
        per_task: int,
        compressor: Compressor,
        record: Callable[[slice, Floats], None],
    ) -> Iterator[Progress]:
        """Have each group of songs compressed, and record the sizes as they come back."""
        parts = (slice(start, start + per_task) for start in range(0, len(groups), per_task))
        running: dict[Future[list[float]], slice] = {}
        done = failed = 0
        try:
            yield Progress(stage, 0, len(groups))
            while done < len(groups):
                for part in islice(parts, _IN_FLIGHT - len(running)):
                    running[self._submit(groups[part], compressor)] = part
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    with _blaming_workers():
                        sizes = np.array(future.result(), np.float32)
                    record(running.pop(future), sizes)
                    done, failed = done + len(sizes), failed + int(np.isnan(sizes).sum())
                    yield Progress(stage, done, len(groups), failed)
        finally:
            for future in running:
                future.cancel()

    def _submit(self, groups: Ints, compressor: Compressor) -> Future[list[float]]:
        songs = {place: self._songs[place] for place in np.unique(groups).tolist()}
        sources: dict[int, Source] = {
            place: self._symbols(song.sound) if compressor == "symbols" else song
            for place, song in songs.items()
        }
        task = groups.tolist(), sources, compressor, self._options.combine
        with _blaming_workers():
            return self._executor.submit(compressed_sizes, *task)


@contextmanager
def _blaming_workers() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        message = f"a worker failed ({error!r}); run the rebuild again to resume"
        raise TunehoundError(Code.WORKER, message) from error
