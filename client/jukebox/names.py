"""The translation between our paths and MPD's URIs. Either side may reach a file by a link."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from tunehound.index.errors import Code, TunehoundError

_LINK_DEPTH = 3  # folders this far down are searched for links


class Folder:
    """A folder of music, which may hold a file under another name than the one that we have."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def name_of(self, file: Path) -> Path | None:
        """Return the relative path by which this folder reaches a file's real path, if any."""
        real, root = _real(file), _real(self.path)
        if real.is_relative_to(root):
            return real.relative_to(root)
        inside = (
            name / real.relative_to(to) for name, to in self._links if real.is_relative_to(to)
        )
        return next(inside, None)

    @cached_property
    def _links(self) -> list[tuple[Path, Path]]:
        links, level = [], [os.fspath(self.path)]
        for _ in range(_LINK_DEPTH):
            entries: list[os.DirEntry[str]] = []
            for folder in level:
                with suppress(OSError), os.scandir(folder) as listing:
                    entries += (e for e in listing if e.is_symlink() or e.is_dir())
            links += [Path(entry) for entry in entries if entry.is_symlink()]
            level = [entry.path for entry in entries if not entry.is_symlink()]
        return [(link.relative_to(self.path), _real(link)) for link in links]


class Names:
    """`roots` pairs folders on this machine with their URIs in MPD; `folders` are the library's."""

    def __init__(self, roots: Sequence[tuple[Path, Path]], folders: Sequence[Path]) -> None:
        deepest_first = sorted(roots, key=lambda root: -len(root[0].parts))
        self._roots = [(Folder(folder), prefix) for folder, prefix in deepest_first]
        self._folders = [Folder(folder) for folder in folders]

    def uri(self, path: Path) -> str:
        """A file outside every root keeps its path, which MPD accepts over a local socket."""
        for root, prefix in self._roots:
            if path.is_relative_to(root.path):
                return os.fspath(prefix / path.relative_to(root.path))
        linked = (prefix / name for root, prefix in self._roots if (name := root.name_of(path)))
        return os.fspath(next(linked, path))

    def paths(self, uri: str) -> Iterator[Path]:
        """Yield the paths that a URI may have in the library, the likeliest first."""
        named = Path(uri)
        inside = ((root, to) for root, to in self._roots if named.is_relative_to(to))
        plain = (
            [named] if named.is_absolute() else [r.path / named.relative_to(to) for r, to in inside]
        )
        yield from plain
        for path in plain:
            yield _real(path)
            yield from (f.path / name for f in self._folders if (name := f.name_of(path)))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))


def parse_mapping(text: str) -> tuple[Path, Path]:
    """Read `FOLDER=URI`."""
    folder, equals, prefix = text.rpartition("=")
    if not equals or not folder:
        message = f"a mapping looks like /our/folder=its/uri/in/mpd, or /our/folder=, not {text}"
        raise TunehoundError(Code.BAD_USAGE, message)
    return Path(os.path.abspath(os.path.expanduser(folder))), Path(prefix)
