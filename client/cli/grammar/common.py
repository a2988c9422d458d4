"""The options that several commands take."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any, get_args

from tunehound.client.cli.parser import Once
from tunehound.index.playlists.recipe import DistanceName

SONG = "an id, a path, or words from its tags"


def command(commands: Any, name: str, function: str, summary: str) -> ArgumentParser:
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


def list_options(parser: ArgumentParser) -> None:
    parser.add_argument("--size", type=int, metavar="N", help="songs in a playlist (default: 10)")
    distance_option(parser)
    pool_options(parser)


def pool_options(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("what may play")
    where_option(group)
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


def where_option(parser: Any) -> None:
    summary = "only songs that pass this, such as 'genre:jazz year:1990..1999 ^genre:christmas'"
    parser.add_argument("--where", action=Once, default="", metavar="RULE", help=summary)


def distance_option(parser: ArgumentParser) -> None:
    summary = "what dom and stm go by (default: sound); ncd needs `tunehound ncd rebuild`"
    parser.add_argument("--distance", choices=get_args(DistanceName), help=summary)


def mpd_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("MPD, found through MPD_HOST and MPD_PORT").add_argument
    add(
        "--map",
        dest="mpd_map",
        action="append",
        metavar="DIR=URI",
        help="MPD's name for one of our folders; may be repeated",
    )


def worker_options(parser: ArgumentParser) -> None:
    parser.add_argument("--workers", type=int, metavar="N", help="processes (default: one a core)")
    parser.add_argument("--cluster", metavar="ADDRESS", help="work on this Dask scheduler instead")
