"""Writing the files that commands are told to write. None ever replaces a song or a store."""

import os
import re
import sys
from collections.abc import Iterable
from pathlib import Path

from tunehound.index.errors import Code, TunehoundError
lazy from tunehound.index.library.files import AUDIO_SUFFIXES

_OF_A_STORE = re.compile(r"library\.sqlite.*|ncd\.npz|cache|keys")
_BINARY = re.compile(rb"[\x00-\x08]")
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|%PDF|II\*\0|MM\0\*|GIF8|RIFF....WEBP|\x1f\x8b", re.S)


def check_replaceable(path: Path, *, picture: bool = False) -> None:
    """Refuse a file that is there, unless it is text or, for a picture, another picture."""
    real = Path(os.path.realpath(path))
    _check_outside_stores(path)
    if not real.is_file():
        return
    with real.open("rb") as file:
        head = file.read(1 << 13)
    foreign = _BINARY.search(head) and not (picture and _PICTURE.match(head))
    if foreign or real.name.lower().endswith((".cue", *AUDIO_SUFFIXES)):
        message = f"{path} is no {'picture' if picture else 'playlist'}, and is not replaced"
        raise TunehoundError(Code.BAD_USAGE, f"{message}; choose another name")


def save_new(pieces: Iterable[bytes], target: str | None) -> None:
    """Write to a file that is not yet there, whole or not at all; or to standard output."""
    if target is None or target == "-":
        if sys.stdout.isatty():
            raise TunehoundError(Code.BAD_USAGE, "give --output FILE, or pipe it to a program")
        sys.stdout.buffer.writelines(pieces)
        return
    _check_outside_stores(Path(target))
    file = open(target, "xb")  # noqa: SIM115
    try:
        with file:
            file.writelines(pieces)
    except BaseException:
        os.unlink(target)
        raise


def _check_outside_stores(path: Path) -> None:
    real = Path(os.path.realpath(path))
    for part in (real, *real.parents):
        if _OF_A_STORE.fullmatch(part.name) and os.path.exists(part.parent / "library.sqlite"):
            raise TunehoundError(Code.BAD_USAGE, f"{path} is part of a store; choose another name")
