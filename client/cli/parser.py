"""What our command line adds to argparse: suggestions, completion, and two kinds of option."""

import os
import re
from argparse import Action, ArgumentParser, Namespace
from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NoReturn
lazy from difflib import get_close_matches
lazy from importlib.metadata import version

lazy from argcomplete import autocomplete
lazy from argcomplete.shell_integration import shellcode

from tunehound.client.cli.output import Output, safe
from tunehound.client.config import Config

SHELLS = "bash", "zsh", "fish"

_BAD_CHOICE = re.compile(r"(.*invalid choice: '(.*?)').* \(choose from (.*)\)")
_LONG_OPTION = re.compile(r"--?[A-Za-z][\w-]+")


class Parser(ArgumentParser):
    """Its commands' parsers are of this class too."""

    _typed: Sequence[str] = ()

    def read(self, arguments: Sequence[str]) -> Namespace:
        """When a shell asks for completions, print those instead, and exit."""
        if "_ARGCOMPLETE" in os.environ:
            autocomplete(self, always_complete_options=False)
        return self.parse_args(arguments)

    def parse_known_args(self, args: Any = None, namespace: Any = None) -> Any:
        """Each command refuses what it does not know: only it can tell what was meant."""
        self._typed = args
        options, unknown = super().parse_known_args(args, namespace)
        if unknown and "_ARGCOMPLETE" not in os.environ:
            self._typed = unknown
            self.error(f"unrecognized arguments: {' '.join(unknown)}")
        return options, unknown

    def error(self, message: str) -> NoReturn:
        known = [name for name in self._option_string_actions if name.startswith("--")]
        for word in takewhile("--".__ne__, self._typed):
            flag = word.partition("=")[0]
            if _LONG_OPTION.fullmatch(flag) and not any(name.startswith(flag) for name in known):
                names = [name[2:] for name in known]
                if close := get_close_matches(flag.lstrip("-").lower(), names, 1, 0.7):
                    super().error(safe(f"there is no option {flag}; did you mean --{close[0]}?"))
        if bad := _BAD_CHOICE.fullmatch(message):  # argparse has no suggestion for DOM or M3U
            choices = re.findall(r"[\w-]+", bad[3])
            if close := get_close_matches(bad[2].lower(), choices, n=1):
                message = f"{bad[1]}; did you mean {close[0]}?"
        super().error(safe(message))


class Version(Action):
    """Looks the version up only when asked: that would slow every command."""

    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        print(parser.prog, version("tunehound"))
        parser.exit()


class Once(Action):
    """A second value would silently replace the first."""

    def __call__(self, parser: ArgumentParser, options: Namespace, value: Any, *_: Any) -> None:
        if getattr(options, self.dest):
            parser.error(f"give --{self.dest} once, with all its terms in one pair of quotes")
        setattr(options, self.dest, value)


def completion(options: Namespace, _config: Config, output: Output) -> None:
    """The script only calls back to the parser, so it never goes out of date."""
    script = shellcode(["tunehound"], shell=options.shell)
    if output.json:
        output.show({"type": "completion", "script": script})
    else:
        print(script)
