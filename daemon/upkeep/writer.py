"""The library as the event loop sees it: one writer thread, and the chores that follow a change."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from tunehound.index.library.inventory import Changes
from tunehound.index.library.library import Library
from tunehound.index.ncd.table import stamp

_PUBLISH_SECONDS = 1  # while songs pour in, they become searchable this often


class Writer:
    """Every change to the library passes through here, and is announced once it is searchable."""

    def __init__(self, library: Library, announce: Callable[[Changes], None]) -> None:
        self.library = library
        self._announce = announce
        self._thread = ThreadPoolExecutor(1, "writer")
        self._published = asyncio.Event()
        self._ncd: object = None  # the stamp of the table that is loaded
        self._ncd_lock = asyncio.Lock()

    async def write[**Arguments, Result](
        self, work: Callable[Arguments, Result], *args: Arguments.args, **kwargs: Arguments.kwargs
    ) -> Result:
        """Call a method of the library on its thread."""
        return await asyncio.wrap_future(self._thread.submit(work, *args, **kwargs))

    async def publish(self) -> None:
        """Return once every stored change is searchable."""
        await asyncio.shield(self._publish())  # the changes are announced even if the caller leaves

    async def _publish(self) -> None:
        self._announce(await self.write(self.library.publish))
        self._published.set()

    async def publish_changes(self) -> None:
        while True:
            await asyncio.sleep(_PUBLISH_SECONDS)
            if self.library.inventory.news or self.library.inventory.has_changed:
                await self.publish()

    async def merge_segments(self) -> None:
        """Build large segments beside the writer, which only swaps them in."""
        segments = self.library.segments
        while True:
            self._published.clear()
            while old := await self.write(segments.due):
                new = await asyncio.to_thread(segments.merge, old)
                await self.write(self.library.swap_segments, old, new)
            await self._published.wait()

    async def take_up_ncd(self) -> None:
        """Load the table of the last `ncd rebuild`, if that is new."""
        async with self._ncd_lock:
            if (current := stamp(self.library.store.folder)) != self._ncd:
                await self.write(self.library.load_ncd)
                self._ncd = current

    async def follow_ncd(self) -> None:
        while True:
            await self.take_up_ncd()
            await asyncio.sleep(0.5)

    def close(self) -> None:
        self._thread.shutdown(wait=False, cancel_futures=True)
        self.library.store.close()  # which folds SQLite's log into its one file
