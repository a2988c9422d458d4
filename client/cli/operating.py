"""Commands that work on the store itself, on the daemon's machine."""

import logging
import os
import sys
from argparse import Namespace
from contextlib import closing
from itertools import groupby
from pathlib import Path

from tunehound.client.cli.arguments import gathered
from tunehound.client.cli.output import Output, Status, counted
from tunehound.client.cli.progress import progress_bar
from tunehound.client.config import Config
from tunehound.daemon.keys import DaemonKeys
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.ncd.options import NcdOptions
lazy from tunehound.daemon.lifecycle import run
lazy from tunehound.index.library.database import back_up
lazy from tunehound.index.library.store import Store
lazy from tunehound.index.ncd.rebuild import rebuild
lazy from tunehound.index.workers import open_workers


def serve(options: Namespace, config: Config, _output: Output) -> None:
    for folder in options.folders:
        if os.path.isfile(folder):
            raise TunehoundError(Code.BAD_USAGE, f"{folder} is a file; `tunehound add` takes those")
    clock = "%(asctime)s " if sys.stderr.isatty() else ""  # the journal adds its own
    logging.basicConfig(format=f"{clock}%(levelname)s %(message)s", datefmt="%X")
    logging.getLogger("tunehound").setLevel(logging.INFO)
    run(config)


def keys(options: Namespace, config: Config, output: Output) -> None:
    file = options.output or Path(f"{options.name}.key")
    DaemonKeys(config.store).admit(options.name, file)
    advice = f"Move {file} to the client, and give it there with --key. Keep it secret."
    output.show({"type": "key", "path": file}, [advice])


def backup(options: Namespace, config: Config, output: Output) -> None:
    back_up(config.store, options.target)
    advice = f"Backed up. To use the copy, run `tunehound serve --store {options.target}`."
    output.show({"type": "backup", "path": options.target}, [advice])


def rebuild_ncd(options: Namespace, config: Config, output: Output) -> Status:
    choices, failed = gathered(NcdOptions, options), 0
    with (
        closing(Store(config.store)) as store,
        open_workers(config.workers, config.cluster) as workers,
        store.frozen(),
    ):
        songs = store.songs()
        steps = rebuild(config.store, songs, store.sounds.profiles, choices, workers.executor)
        for stage, its_steps in groupby(steps, lambda step: step.stage):
            with progress_bar(hidden=output.json, desc=stage) as bar:
                for step in its_steps:
                    bar.total = step.total
                    bar.update(step.done - bar.n)
                    output.show(step._asdict(), type="progress")
            failed += step.failed
    missed = f"; {failed} could not be measured, as a file could not be read" if failed else ""
    summary = {"type": "ncd", "songs": len(songs), "failed": failed}
    ready = counted(len(songs), "song")
    output.show(summary, [f"Compression distances are ready for {ready}{missed}."])
    return Status.FAILED if failed else Status.DONE
