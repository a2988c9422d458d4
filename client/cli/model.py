"""The commands that add and remove the pretrained model."""

from argparse import Namespace

from tunehound.client import Client
from tunehound.client.cli.output import Output, Status, counted
from tunehound.client.cli.progress import scan_bar
from tunehound.client.config import Config
from tunehound.index.errors import Code, TunehoundError


def add(options: Namespace, config: Config, output: Output) -> Status:
    with Client(config=config) as client, scan_bar("Describing", " songs") as advance:
        try:
            failures = client.add_model(options.file, on_progress=advance)
        except TunehoundError as error:
            if error.code not in (Code.NOT_FOUND, Code.UNREADABLE, Code.BAD_USAGE):
                raise
            return output.error(error, options.file)
        state = client.status()
    statuses = [output.error(TunehoundError(f.code, f.message), f.path) for f in failures]
    summary = {"type": "model", "model": True, "described": state.described, "songs": state.songs}
    described = f"{state.described:,} of {counted(state.songs, 'song')}"
    output.show(summary, [f"The model has described {described}. Playlists now go by it."])
    return max(statuses, default=Status.DONE)


def remove(_options: Namespace, config: Config, output: Output) -> None:
    with Client(config=config) as client:
        client.remove_model()
    output.show({"type": "model", "model": False}, ["The model is removed."])
