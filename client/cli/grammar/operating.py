"""The commands that keep the library, and run the daemon and the web server."""

from pathlib import Path
from typing import Any

from tunehound.client.cli.grammar.common import (
    SONG,
    command,
    mpd_options,
    where_option,
    worker_options,
)
from tunehound.client.cli.parser import SHELLS


def add_library(commands: Any) -> None:
    add = command(commands, "add", "library:add", "index files, and index and watch folders")
    add.add_argument("paths", nargs="+", metavar="PATH", help="an audio file, or a folder of them")
    remove = command(
        commands, "remove", "library:remove", "forget songs or folders; no file is deleted"
    )
    remove.add_argument("songs", nargs="+", metavar="SONG", help=f"{SONG}; or a folder")
    songs = command(commands, "songs", "library:songs", "list the library")
    songs.add_argument("words", nargs="*", metavar="TEXT", help="only songs that hold these words")
    where_option(songs)
    songs.add_argument("-l", "--long", action="store_true", help="also show all tags, and the file")
    duplicates = command(
        commands, "duplicates", "library:duplicates", "list copies, and mark the one to keep"
    )
    duplicates.add_argument(
        "--versions", action="store_true", help="also list edits, fragments and truncated files"
    )
    for name, summary in (("get", "fetch a song's file"), ("cover", "fetch a song's cover art")):
        fetch = command(commands, name, f"library:{name}", summary).add_argument
        fetch("song", metavar="SONG", help=SONG)
        fetch("-o", "--output", metavar="FILE", help="a new file (default: standard output)")


def add_web(commands: Any) -> None:
    web = command(
        commands, "web", "web:web", "serve a page for phones and screens, and an HTTP API"
    )
    add = web.add_mutually_exclusive_group().add_argument
    add("--demo", action="store_true", help="show made-up music, with no daemon and no set-up")
    add("--links", action="store_true", help="only print the links that let people in")
    add("--withdraw", choices=("owner", "guest"), help="only replace a token, which works at once")
    for name, value, summary in (
        ("host", "ADDRESS", "default: 127.0.0.1; 0.0.0.0 lets phones in, by HTTPS"),
        ("port", "N", "default: 8585"),
        ("plain", "ADDRESS:PORT", "also serve plain HTTP here, for a proxy or Navidrome"),
        ("url", "URL", "the page's address behind a proxy"),
    ):
        web.add_argument(f"--{name}", dest=f"web_{name}", metavar=value, help=summary)
    mpd_options(web)


def add_operating(commands: Any) -> None:
    serve = command(commands, "serve", "operating:serve", "run the daemon")
    add = serve.add_argument
    add("folders", nargs="*", metavar="DIR", help="music to index, watch and remember")
    add(
        "--exclude",
        action="append",
        metavar="PATTERN",
        help="skip names like this, such as '*.wav'",
    )
    add("--remote", metavar="ENDPOINT", help="also admit key holders at tcp://address:port")
    worker_options(serve)
    command(commands, "status", "library:status", "show the daemon's state")
    keys = command(commands, "keys", "operating:keys", "make a key that lets a client in over TCP")
    keys.add_argument("name", metavar="NAME", help="the client's name")
    keys.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: NAME.key")
    backup = command(
        commands, "backup", "operating:backup", "copy the store, even while it is in use"
    )
    backup.add_argument("target", metavar="DIR", type=Path, help="a new folder")
    completion = command(
        commands, "completion", "parser:completion", "print a script that completes commands"
    )
    completion.add_argument("shell", choices=SHELLS)
