"""Colour, for a person at a terminal. A line keeps its style apart from its text."""

import os
from typing import Literal, Self, TextIO

Style = Literal["heading", "aside", "good", "warning", "bad"]

_CODES: dict[Style, str] = {
    "heading": "1",
    "aside": "2",
    "good": "1;32",
    "warning": "33",
    "bad": "31",
}


class Styled(str):
    """A whole line. Whatever is made from it is a plain string again."""

    style: Style

    def __new__(cls, text: str, style: Style) -> Self:
        line = super().__new__(cls, text)
        line.style = style
        return line


def painted(text: str, like: str, stream: TextIO) -> str:
    """Give safe text the style of a line, if that has one and the stream shows colour."""
    is_wanted = not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
    if isinstance(like, Styled) and is_wanted and stream.isatty():
        return f"\x1b[{_CODES[like.style]}m{text}\x1b[0m"
    return text
