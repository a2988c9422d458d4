"""What a `remove` means. Removing is hard to undo, so whatever is in doubt is refused."""

import os
from collections.abc import Collection, Iterable, Sequence
from unicodedata import normalize

from tunehound.daemon import views
from tunehound.daemon.protocol.requests import Pick
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.library.files import within
from tunehound.index.library.snapshot import Snapshot, ambiguous
from tunehound.index.song import Song


def doomed(
    picks: Sequence[Pick], snapshot: Snapshot, known_folders: Iterable[str]
) -> tuple[list[Song], list[str]]:
    """Sort what a client wants removed into songs and folders. One bad pick stops them all."""
    songs, folders, known = list[Song](), list[str](), set(known_folders)
    for pick in picks:
        path, words = os.fspath(pick.path or ""), pick.words or ""
        if pick.id is not None and pick.id in snapshot.songs:
            songs += views.picked(snapshot, pick)
            continue
        at = snapshot.at(path)
        folder = _folder(path, known) if path and not at and pick.id is None else None
        titled = snapshot.titled(words) if "/" not in words or not (at or folder) else []
        if (at or folder) and (others := [song for song in titled if song not in at]):
            message = f"{words} is both a path and the title of song {others[0].id}"
            raise TunehoundError(Code.AMBIGUOUS_SONG, f"{message}; give ./{words}, or the id")
        if folder:
            folders.append(folder)
        elif at or len(titled) == 1:
            songs += at or titled
        elif len(found := titled or views.picked(snapshot, pick)) > 1:
            raise ambiguous(words, found)
        else:
            message = f"{words} is not a whole title; to remove {found[0].title}, give its id"
            raise TunehoundError(Code.AMBIGUOUS_SONG, f"{message}: {found[0].id}")
    return songs, folders


def _folder(path: str, known: Collection[str]) -> str | None:
    """Return the path as the disk spells it, if one of the known folders is at or under it."""
    if any(map(within([path]), known)):
        return path
    is_within = within([normalize("NFC", path)])
    inner = next((folder for folder in known if is_within(normalize("NFC", folder))), None)
    return inner and "/".join(inner.split("/")[: path.count("/") + 1])
