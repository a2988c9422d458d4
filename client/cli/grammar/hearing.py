"""The commands that name songs, and those that tell what was played."""

from pathlib import Path
from typing import Any, get_args

from tunehound.client.cli.grammar.common import command, list_options, mpd_options
from tunehound.index.playlists.recipe import Model


def add_hearing(commands: Any) -> None:
    identify = command(commands, "identify", "hearing:identify", "name the song in each file")
    identify.add_argument(
        "files", nargs="+", metavar="FILE", help="audio, or a stream's URL; - is standard input"
    )
    identify.add_argument(
        "--started", metavar="TIME", help="with --name: when a recording began (default: now)"
    )
    identify.set_defaults(no_history=False)
    listen = command(
        commands, "listen", "hearing:listen", "name the song that the microphone hears"
    )
    listen.set_defaults(files=[], started=None)
    listen.add_argument("--no-history", action="store_true", help="with --follow: store no plays")
    listen.add_argument("--device", help="the input device, by name or number")
    for parser in (identify, listen):
        add = parser.add_argument
        add(
            "--model",
            choices=get_args(Model),
            help="print and queue only this playlist (default: print dom, stm and apm; queue stm)",
        )
        list_options(parser)
        add("--no-playlists", action="store_true", help="print only the match")
        add("--follow", action="store_true", help="go on, and report each change of song")
        named = "" if parser is identify else " (default: this machine's)"
        add("--name", help=f"with --follow: store the plays under this name{named}")
        add("--playlists", action="store_true", help="with --follow: print playlists too")
        add("--library", metavar="DIR", help="use this folder of music, with no daemon running")
        add("--plot", metavar="FILE.png", type=Path, help="draw the evidence for the answer")
        add(
            "--queue", action="store_true", help="carry on playing the song in MPD, then a playlist"
        )
        mpd_options(parser)
    demo = command(commands, "demo", "demo:demo", "see it work, with no set-up")
    demo.add_argument(
        "library", nargs="?", metavar="DIR", help="your music (default: made-up songs)"
    )


def add_plays(commands: Any) -> None:
    add = command(
        commands, "tracklist", "tracklist:tracklist", "list the songs in a long recording"
    ).add_argument
    add("file", metavar="FILE", help="audio; - is standard input")
    add("--format", choices=("table", "csv", "cue", "chapters"), help="default: table")
    add("--plot", metavar="FILE.png", type=Path, help="draw the timeline")
    add("--library", metavar="DIR", help="use this folder of music, with no daemon running")
    command(commands, "now", "history:now", "show what each named source is playing")
    add = command(commands, "history", "history:history", "list the stored plays").add_argument
    add("--name", help="only this source")
    add("--since", metavar="TIME", help="such as 2027-03-01, 'yesterday 18:00' or 12h")
    add(
        "--until", metavar="TIME", help="only what began before this; a date means its first moment"
    )
    add("--totals", action="store_true", help="add up each song's plays")
    add("--limit", type=int, metavar="N", help="only the latest, or the most played")
    add("--format", choices=("table", "csv"), help="default: table")
    add("--delete", action="store_true", help="delete them for good, in place of listing them")
    command(
        commands,
        "events",
        "history:events",
        "print matches, plays and library changes as they come",
    )
