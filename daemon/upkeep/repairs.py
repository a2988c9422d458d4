"""Chores that bring stored analyses up to the mark, while queries go on."""

import asyncio
import logging

from tunehound.daemon.upkeep.scanner import Scanner
from tunehound.daemon.upkeep.tally import Tally
from tunehound.daemon.upkeep.writer import Writer

log = logging.getLogger(__name__)

_POLL_SECONDS = 1
_AUDIT_PAUSE_SECONDS = 0.05  # between batches, which leaves the store and the disk to others
_AUDIT_AGAIN_SECONDS = 7 * 86_400


class Repairs:
    """Each method is a task that runs for as long as the daemon does."""

    def __init__(self, writer: Writer, scanner: Scanner) -> None:
        self._writer, self._library, self._scanner = writer, writer.library, scanner
        self._sounds = writer.library.store.sounds

    async def audit(self) -> None:
        """Find damage while the files are there to mend it. A start reads only some of a sound."""
        while True:
            after: int | None = -1
            while after is not None:
                after = await asyncio.to_thread(self._sounds.audit, after)
                await asyncio.sleep(_AUDIT_PAUSE_SECONDS)
            await asyncio.sleep(_AUDIT_AGAIN_SECONDS)

    async def analyse_again(self) -> None:
        """Try each damaged or outdated song once. If that fails, every scan tries again."""
        tried: set[str] = set()
        while True:
            wanted = await self._writer.write(self._library.to_analyse_again)
            paths, tried = wanted - tried, wanted
            if paths:
                log.info("files to analyse again, being damaged or outdated: %d", len(paths))
                await self._scanner.scan(Tally(sorted(paths)))
            await asyncio.sleep(_POLL_SECONDS)

    async def judge_copies(self) -> None:
        """Apply today's rule to the copies that an older store holds. Each group is judged once."""
        for group in await asyncio.to_thread(self._sounds.doubted):
            await self._writer.write(self._library.judge_again, group)
        await asyncio.Event().wait()
