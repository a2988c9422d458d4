"""The commands that make playlists, and those that prepare their distances."""

from argparse import ArgumentParser
from typing import Any, get_args

from tunehound.client.cli.grammar.common import (
    SONG,
    command,
    distance_option,
    list_options,
    mpd_options,
    pool_options,
    worker_options,
)
from tunehound.index.ncd.options import Combination, Compressor
from tunehound.index.playlists.recipe import Model

_MODELS = "dom: songs that sound alike; stm: each like the last; apm, energy: by loudness alone"


def add_playlists(commands: Any) -> None:
    playlist = command(
        commands, "playlist", "playlists:playlist", "make a playlist from some songs"
    )
    add = playlist.add_argument
    add("songs", nargs="*", metavar="SONG", help=f"{SONG}; --where or --sounds may stand in")
    add("--model", choices=get_args(Model), help=f"{_MODELS} (default: dom)")
    list_options(playlist)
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

    patterns = command(
        commands,
        "patterns",
        "playlists:patterns",
        "show the loudness patterns that two songs share",
    )
    patterns.add_argument("songs", nargs=2, metavar="SONG", help=SONG)
    _pattern_options(patterns)

    dj = command(commands, "dj", "playlists:dj", "keep MPD's queue two songs ahead")
    dj.add_argument("--model", choices=get_args(Model), help=f"{_MODELS} (default: stm)")
    distance_option(dj)
    pool_options(dj)
    mpd_options(dj)

    model = commands.add_parser("model", help="the pretrained model, for better playlists")
    jobs = model.add_subparsers(metavar="JOB", required=True)
    adding = command(jobs, "add", "model:add", "take up the model, and describe every song with it")
    adding.add_argument(
        "file", nargs="?", metavar="FILE", help="musicnn's wheel (default: download it, 29 MB)"
    )
    command(jobs, "remove", "model:remove", "drop the model, and its descriptions")

    ncd = commands.add_parser("ncd", help="compression distances between songs")
    jobs = ncd.add_subparsers(metavar="JOB", required=True)
    rebuild = command(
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
    worker_options(rebuild)


def _pattern_options(parser: ArgumentParser) -> Any:
    group = parser.add_argument_group("amplitude patterns (the apm model)")
    add = group.add_argument
    add("--gapless", action="store_true", help="only patterns of consecutive seconds")
    add("--min-length", type=int, metavar="N", help="in seconds (default: 10, or 2 if gapless)")
    add("--tolerance", type=float, metavar="RMS", help="values this close count as equal")
    return group


def numbers(text: str) -> list[float]:
    return [float(number) for number in text.split(",")]
