"""A daemon for the length of one command, for those who run none."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

import platformdirs
from msgspec.structs import replace

from tunehound.client import Client, Failed
from tunehound.client.cli.library import add_with_bar
from tunehound.client.cli.output import Output
from tunehound.client.config import Config
from tunehound.daemon.lifecycle import running
from tunehound.index.errors import Code, TunehoundError


@contextmanager
def private_daemon(
    music: str, config: Config, output: Output, store: Path | None = None
) -> Iterator[Client]:
    """Serve one folder. By default its store is kept in the user's cache, for next time."""
    if not os.path.isdir(music):
        raise TunehoundError(Code.NOT_FOUND, f"{music} is not a folder")
    name = sha256(os.fsencode(os.path.abspath(music))).hexdigest()[:16]
    store = store or platformdirs.user_cache_path("tunehound") / "libraries" / name
    if not store.exists():
        output.note("Starting. The very first run also compiles, for up to a minute.")
    with TemporaryDirectory() as scratch:
        endpoint = f"ipc://{scratch}/socket"
        config = replace(config, endpoint=endpoint, store=store, folders=(), remote=None)
        with running(config), Client(config=config) as client:
            for outcome in add_with_bar(client, [music]):
                if isinstance(outcome, Failed):
                    output.note(f"Skipped {outcome.path}: {outcome.message}")
            yield client
