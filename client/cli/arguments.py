"""The grammar of the command line, and its help."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeVar, get_args

import msgspec

from tunehound.client.cli.parser import SHELLS, Once, Parser, Version
from tunehound.client.config import field_and_problem
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.ncd.options import Combination, Compressor
from tunehound.index.playlists.recipe import DistanceName, Model

Options = TypeVar("Options", bound=msgspec.Struct)

_SONG = "an id, a path, or words from its tags"
_MODELS = "dom: songs that sound alike; stm: each like the last; apm, energy: by loudness alone"
_STATUSES = "Exit status: 0 done or matched, 1 no match, 2 bad input, 3 no daemon, 4 other failure."


def parse(arguments: Sequence[str]) -> Namespace:
    parser = Parser(
        prog="tunehound",
        description="Names a song from your own library by ear, and keeps the music going.",
        epilog=f"To try it, run `tunehound demo`. {_STATUSES}",
    )
    parser.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for family in (_hearing, _plays, _playlists, _library, _web, _operating):
        family(commands)
    return parser.read(arguments)


def gathered(kind: type[Options], options: Namespace, **others: Any) -> Options:
    """Fill a struct from the flags of the same names, checking its bounds."""
    given = {name: getattr(options, name, None) for name in kind.__struct_fields__} | others
    try:
        return msgspec.convert({n: value for n, value in given.items() if value is not None}, kind)
    except msgspec.ValidationError as error:
        field, problem = field_and_problem(error)
        flag = field.partition("[")[0].replace("_", "-")
        raise TunehoundError(Code.BAD_USAGE, f"--{flag}: {problem}") from None


def _command(commands: Any, name: str, function: str, summary: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(
        name, help=summary, description=f"{summary[0].upper()}{summary[1:]}."
    )
    parser.set_defaults(command=function)
    add = parser.add_argument_group("options of every command").add_argument
    add("--json", action="store_true", help="print one JSON object a line")
    add("--endpoint", help="the daemon's socket: ipc:///path or tcp://host:port")
    add("--key", metavar="FILE", help="the key file for a TCP endpoint")
    add("--store", metavar="DIR", help="where the daemon keeps the library")
    add("--config", metavar="FILE", type=Path, help="settings, in TOML")
    return parser


def _hearing(commands: Any) -> None:
    identify = _command(commands, "identify", "hearing:identify", "name the song in each file")
    identify.add_argument(
        "files", nargs="+", metavar="FILE", help="audio, or a stream's URL; - is standard input"
    )
    identify.add_argument(
        "--started", metavar="TIME", help="with --name: when a recording began (default: now)"
    )
    identify.set_defaults(no_history=False)
    listen = _command(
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
        _list_options(parser)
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
        _mpd_options(parser)
    demo = _command(commands, "demo", "demo:demo", "see it work, with no set-up")
    demo.add_argument(
        "library", nargs="?", metavar="DIR", help="your music (default: made-up songs)"
    )


def _plays(commands: Any) -> None:
    add = _command(
        commands, "tracklist", "tracklist:tracklist", "list the songs in a long recording"
    ).add_argument
    add("file", metavar="FILE", help="audio; - is standard input")
    add("--format", choices=("table", "csv", "cue", "chapters"), help="default: table")
    add("--plot", metavar="FILE.png", type=Path, help="draw the timeline")
    add("--library", metavar="DIR", help="use this folder of music, with no daemon running")
    _command(commands, "now", "history:now", "show what each named source is playing")
    add = _command(commands, "history", "history:history", "list the stored plays").add_argument
    add("--name", help="only this source")
    add("--since", metavar="TIME", help="such as 2027-03-01, 'yesterday 18:00' or 12h")
    add(
        "--until", metavar="TIME", help="only what began before this; a date means its first moment"
    )
    add("--totals", action="store_true", help="add up each song's plays")
    add("--limit", type=int, metavar="N", help="only the latest, or the most played")
    add("--format", choices=("table", "csv"), help="default: table")
    add("--delete", action="store_true", help="delete them for good, in place of listing them")
    _command(
        commands,
        "events",
        "history:events",
        "print matches, plays and library changes as they come",
    )


def _playlists(commands: Any) -> None:
    playlist = _command(
        commands, "playlist", "playlists:playlist", "make a playlist from some songs"
    )
    add = playlist.add_argument
    add("songs", nargs="*", metavar="SONG", help=f"{_SONG}; --where or --sounds may stand in")
    add("--model", choices=get_args(Model), help=f"{_MODELS} (default: dom)")
    _list_options(playlist)
    add("--weights", type=numbers, metavar="W,W,…", help="how much each SONG counts")
    add("--to", metavar="SONG", help="make a smooth path that ends at this song")
    add(
        "--exclude",
        dest="excluded",
        action="append",
        default=[],
        metavar="SONG",
        help="leave out this song and its copies; may be repeated",
    )
    add("--raw", action="store_true", help="keep copies, offline songs and runs of one artist")
    add(
        "--format",
        choices=("table", "paths", "m3u", "vlc"),
        help="default: table, or m3u with --output; vlc is an M3U that copies no CUE track",
    )
    add("-o", "--output", metavar="FILE", help="write to a file; - is standard output")
    add = playlist.add_argument_group("the energy model").add_argument
    add(
        "--epsilon",
        type=float,
        help="the unit of difference in RMS (default: 0.0009)",
        metavar="RMS",
    )
    add("--delta", type=float, help="the unit of difference in size (default: 10)", metavar="KB")
    add = _pattern_options(playlist).add_argument
    add("--min-degree", type=float, metavar="D", help="leave out songs below this, from 0 to 1")

    patterns = _command(
        commands,
        "patterns",
        "playlists:patterns",
        "show the loudness patterns that two songs share",
    )
    patterns.add_argument("songs", nargs=2, metavar="SONG", help=_SONG)
    _pattern_options(patterns)

    dj = _command(commands, "dj", "playlists:dj", "keep MPD's queue two songs ahead")
    dj.add_argument("--model", choices=get_args(Model), help=f"{_MODELS} (default: stm)")
    _distance_option(dj)
    _pool_options(dj)
    _mpd_options(dj)

    model = commands.add_parser("model", help="the pretrained model, for better playlists")
    jobs = model.add_subparsers(metavar="JOB", required=True)
    adding = _command(
        jobs, "add", "model:add", "take up the model, and describe every song with it"
    )
    adding.add_argument(
        "file", nargs="?", metavar="FILE", help="musicnn's wheel (default: download it, 29 MB)"
    )
    _command(jobs, "remove", "model:remove", "drop the model, and its descriptions")

    ncd = commands.add_parser("ncd", help="compression distances between songs")
    jobs = ncd.add_subparsers(metavar="JOB", required=True)
    rebuild = _command(
        jobs,
        "rebuild",
        "operating:rebuild_ncd",
        "compute the compression distances that are missing",
    )
    add = rebuild.add_argument
    add(
        "--compressor", choices=get_args(Compressor), help="default: symbols, which decodes nothing"
    )
    add("--combine", dest="combination", choices=get_args(Combination), help="how a pair is joined")
    add("--neighbours", type=int, metavar="N", help="songs to compare each with (default: 64)")
    add("--sizes", action="store_true", help="also measure the Vorbis sizes for the energy model")
    _worker_options(rebuild)


def _library(commands: Any) -> None:
    add = _command(commands, "add", "library:add", "index files, and index and watch folders")
    add.add_argument("paths", nargs="+", metavar="PATH", help="an audio file, or a folder of them")
    remove = _command(
        commands, "remove", "library:remove", "forget songs or folders; no file is deleted"
    )
    remove.add_argument("songs", nargs="+", metavar="SONG", help=f"{_SONG}; or a folder")
    songs = _command(commands, "songs", "library:songs", "list the library")
    songs.add_argument("words", nargs="*", metavar="TEXT", help="only songs that hold these words")
    _where_option(songs)
    songs.add_argument("-l", "--long", action="store_true", help="also show all tags, and the file")
    duplicates = _command(
        commands, "duplicates", "library:duplicates", "list copies, and mark the one to keep"
    )
    duplicates.add_argument(
        "--versions", action="store_true", help="also list edits, fragments and truncated files"
    )
    for name, summary in (("get", "fetch a song's file"), ("cover", "fetch a song's cover art")):
        fetch = _command(commands, name, f"library:{name}", summary).add_argument
        fetch("song", metavar="SONG", help=_SONG)
        fetch("-o", "--output", metavar="FILE", help="a new file (default: standard output)")


def _web(commands: Any) -> None:
    web = _command(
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
    _mpd_options(web)


def _operating(commands: Any) -> None:
    serve = _command(commands, "serve", "operating:serve", "run the daemon")
    add = serve.add_argument
    add("folders", nargs="*", metavar="DIR", help="music to index, watch and remember")
    add(
        "--exclude",
        action="append",
        metavar="PATTERN",
        help="skip names like this, such as '*.wav'",
    )
    add("--remote", metavar="ENDPOINT", help="also admit key holders at tcp://address:port")
    _worker_options(serve)
    _command(commands, "status", "library:status", "show the daemon's state")
    keys = _command(commands, "keys", "operating:keys", "make a key that lets a client in over TCP")
    keys.add_argument("name", metavar="NAME", help="the client's name")
    keys.add_argument("-o", "--output", metavar="FILE", type=Path, help="default: NAME.key")
    backup = _command(
        commands, "backup", "operating:backup", "copy the store, even while it is in use"
    )
    backup.add_argument("target", metavar="DIR", type=Path, help="a new folder")
    completion = _command(
        commands, "completion", "parser:completion", "print a script that completes commands"
    )
    completion.add_argument("shell", choices=SHELLS)


def _list_options(parser: ArgumentParser) -> None:
    parser.add_argument("--size", type=int, metavar="N", help="songs in a playlist (default: 10)")
    _distance_option(parser)
    _pool_options(parser)


def _pool_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what may play")
    _where_option(group)
    add = group.add_argument
    add(
        "--sounds",
        action=Once,
        metavar="WORDS",
        help="such as 'chill jazz'; needs `tunehound model add`",
    )
    add(
        "--everything",
        action="store_true",
        help="also speech, jingles, long sets, and what the setting may_play bars",
    )


def _where_option(parser: Any) -> None:
    summary = "only songs that pass this, such as 'genre:jazz year:1990..1999 ^genre:christmas'"
    parser.add_argument("--where", action=Once, default="", metavar="RULE", help=summary)


def _distance_option(parser: ArgumentParser) -> None:
    summary = "what dom and stm go by (default: sound); ncd needs `tunehound ncd rebuild`"
    parser.add_argument("--distance", choices=get_args(DistanceName), help=summary)


def _pattern_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("amplitude patterns (the apm model)")
    add = group.add_argument
    add("--gapless", action="store_true", help="only patterns of consecutive seconds")
    add("--min-length", type=int, metavar="N", help="in seconds (default: 10, or 2 if gapless)")
    add("--tolerance", type=float, metavar="RMS", help="values this close count as equal")
    return group


def _mpd_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("MPD, found through MPD_HOST and MPD_PORT").add_argument
    add(
        "--map",
        dest="mpd_map",
        action="append",
        metavar="DIR=URI",
        help="MPD's name for one of our folders; may be repeated",
    )


def _worker_options(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one a core)")
    parser.add_argument("--cluster", metavar="ADDRESS", help="work on this Dask scheduler instead")


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
