"""The answer to `duplicates`: groups of copies and, if asked for, the versions of each."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from msgspec.structs import asdict

from tunehound.daemon import views
from tunehound.daemon.protocol import replies
from tunehound.daemon.server import Exchange
from tunehound.index.catalogue import best_file, best_tags
from tunehound.index.library.snapshot import Snapshot
from tunehound.index.library.sounds import Sounds
from tunehound.index.library.versions import Version, find_versions
from tunehound.index.song import RecordingId

_STEP_SECONDS = 0.2  # of searching, between reports of progress and chances to cancel


async def search_versions(exchange: Exchange, snapshot: Snapshot, sounds: Sounds) -> list[Version]:
    """Return each version beside the longest song that holds it."""
    songs = await asyncio.to_thread(list, map(snapshot.name, snapshot.copies))
    search, found = find_versions(songs, sounds.atoms), list[list[Version]]()

    def advance() -> None:
        deadline = time.monotonic() + _STEP_SECONDS
        for versions in search:
            found.append(versions)
            if time.monotonic() > deadline:
                return

    while len(found) < len(songs):
        await asyncio.to_thread(advance)
        await exchange.send(replies.Scan(len(found), len(songs)))
    return list({version.song.id: version for versions in found for version in versions}.values())


def groups(snapshot: Snapshot, versions: Sequence[Version]) -> Iterator[replies.Duplicates]:
    beside: Mapping[RecordingId, list[replies.Version]] = defaultdict(list)
    for song, whole, kind in versions:
        for copy in sorted(snapshot.copies[song.recording], key=best_file, reverse=True):
            beside[whole.recording].append(replies.Version(**asdict(views.shown(copy)), kind=kind))
    for recording, copies in snapshot.copies.items():
        if len(copies) > 1 or recording in beside:
            ranked = sorted(copies, key=best_file, reverse=True)
            tagged = best_tags(ranked)
            yield replies.Duplicates(
                tuple(map(views.shown, ranked)),
                tagged.id if tagged else None,
                tuple(beside[recording]),
            )
