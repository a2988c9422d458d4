"""From a command line to its options, and from those to a request's."""

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

import msgspec

from tunehound.client.cli.grammar.hearing import add_hearing, add_plays
from tunehound.client.cli.grammar.operating import add_library, add_operating, add_web
from tunehound.client.cli.grammar.playlists import add_playlists
from tunehound.client.cli.parser import Parser, Version
from tunehound.client.config import field_and_problem
from tunehound.index.errors import Code, TunehoundError

_STATUSES = "Exit status: 0 done or matched, 1 no match, 2 bad input, 3 no daemon, 4 other failure."


def parse(arguments: Sequence[str]) -> Namespace:
    parser = Parser(
        prog="tunehound",
        description="Names a song from your own library by ear, and keeps the music going.",
        epilog=f"To try it, run `tunehound demo`. {_STATUSES}",
    )
    parser.add_argument("--version", action=Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for add in (add_hearing, add_plays, add_playlists, add_library, add_web, add_operating):
        add(commands)
    return parser.read(arguments)


def gathered[Options: msgspec.Struct](
    kind: type[Options], options: Namespace, **others: Any
) -> Options:
    """Fill a struct from the flags of the same names, checking its bounds."""
    given = {name: getattr(options, name, None) for name in kind.__struct_fields__} | others
    try:
        return msgspec.convert({n: value for n, value in given.items() if value is not None}, kind)
    except msgspec.ValidationError as error:
        field, problem = field_and_problem(error)
        flag = field.partition("[")[0].replace("_", "-")
        raise TunehoundError(Code.BAD_USAGE, f"--{flag}: {problem}") from None
