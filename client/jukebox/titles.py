"""Titles for CUE tracks that MPD plays as ranges of their image.

MPD refuses `addtagid` for its own files, but keeps the tags of an entry that it loads from a list.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from html import escape
from tempfile import NamedTemporaryFile

from tunehound.client.jukebox.connection import Entry, open_connection, range_of
from tunehound.daemon.protocol.replies import Song
from tunehound.index.errors import TunehoundError


@contextmanager
def titled_list(song: Song) -> Iterator[str]:
    """Yield the path of a passing XSPF file that gives the song's image the song's own tags."""
    fields = {
        "location": os.fspath(song.path),
        "title": song.title,
        "creator": song.artist,
        "album": song.album,
        "trackNum": song.track,
    }
    track = "".join(f"<{tag}>{escape(str(text))}</{tag}>" for tag, text in fields.items() if text)
    text = f"<playlist><trackList><track>{track}</track></trackList></playlist>"
    with NamedTemporaryFile(suffix=".xspf", buffering=0) as file:
        file.write(text.encode(errors="replace"))
        os.fchmod(file.fileno(), 0o644)  # MPD often runs as another user
        yield file.name


def load_track(playlist: str, song: Song, uri: str, place: int) -> Entry | None:
    """Queue a list's entry for a track of an image, if MPD can read the list and finds one."""
    middle = song.start + song.duration / 2
    with suppress(TunehoundError), open_connection() as aside:
        for number, listed in enumerate(aside.listplaylistinfo(playlist)):
            start, end = range_of(listed)
            is_it = listed["file"] == uri and listed.get("title") == song.title
            if is_it and start <= middle <= (end or middle):
                aside.command_list_ok_begin()  # so that nobody moves it before we have its id
                aside.load(playlist, f"{number}:{number + 1}", place)
                aside.playlistinfo(place)
                _, [queued] = aside.command_list_end()
                return Entry(queued["id"]) if queued["file"] == uri else None
    return None
