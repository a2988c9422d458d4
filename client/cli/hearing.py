"""The commands that name a song: `identify` and `listen`."""

import os
import sys
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import AbstractContextManager

from tunehound.client import Client, Progress
from tunehound.client.cli import meter
from tunehound.client.cli.output import Output, Status
from tunehound.client.cli.report import Reporter
from tunehound.client.cli.saving import check_replaceable
from tunehound.client.cli.times import parse_time
from tunehound.client.config import Config
from tunehound.client.hearing import Heard
from tunehound.daemon.protocol import limits
from tunehound.index.errors import Code, TunehoundError
from tunehound.index.model.vocabulary import no_model, sounds_in
lazy from tunehound.client.cli import plot
lazy from tunehound.client.cli.clips import Clip, in_order
lazy from tunehound.client.cli.private import private_daemon
lazy from tunehound.client.jukebox.address import Address
lazy from tunehound.client.jukebox.names import parse_mapping
lazy from tunehound.client.microphone import Microphone
lazy from tunehound.index.rules.syntax import parse_rule


def identify(options: Namespace, config: Config, output: Output) -> Status:
    _check(options, config)
    status = Status.DONE
    with client_for(options, config, output) as client:
        reporter = Reporter(options, client, output)
        clips = [
            Clip(source, reporter.ask, reporter.note_outage, follow=options.follow)
            for source in options.files
        ]
        for clip, replies in zip(clips, in_order(clips), strict=False):
            try:
                status = max(status, reporter.report(replies, clip.source, clip.now))
            except TunehoundError as error:
                status = max(status, output.error(error, clip.source))
    return status


def listen(options: Namespace, config: Config, output: Output) -> Status:
    _check(options, config)
    with client_for(options, config, output) as client:
        reporter = Reporter(options, client, output)
        state = client.status()  # record only once there is a daemon to hear it
        if options.sounds and not state.model:
            raise no_model()
        _hush_native_code()
        with Microphone(
            config.device, reporter.note_outage if options.follow else None
        ) as microphone:

            def metered() -> Iterator[Heard]:
                began = time.time() - microphone.seconds()
                try:
                    for reply in reporter.ask(
                        microphone, microphone.rate, live=True, started=began
                    ):
                        if isinstance(reply, Progress):
                            meter.draw(microphone.level_db, reply)
                            if not reply.more:
                                microphone.close()
                        else:
                            meter.wipe()
                        yield reply
                finally:
                    meter.wipe()

            return reporter.report(metered(), "microphone", microphone.seconds)


def _check(options: Namespace, config: Config) -> None:
    """Refuse a mistake before any indexing or listening."""
    if len(options.files) > 1 and (options.follow or options.queue or options.plot):
        raise TunehoundError(Code.BAD_USAGE, "--follow, --queue and --plot take one file")
    if options.where:
        parse_rule(options.where)
    if options.sounds:
        sounds_in(options.sounds)
    if options.plot and options.follow:
        raise TunehoundError(Code.BAD_USAGE, "--plot draws one answer, so not with --follow")
    check_plot(options)
    _check_naming(options)
    if options.queue:
        Address.from_environment()
        for mapping in config.mpd_map:
            parse_mapping(mapping)


def check_plot(options: Namespace) -> None:
    if options.plot:
        plot.check_installed()
        check_replaceable(options.plot, picture=True)


def _check_naming(options: Namespace) -> None:
    name, most = options.name, limits.NAME_CHARACTERS
    for is_wrong, message in (
        (options.started and name is None, "--started needs --name"),
        (name and not options.follow, "--name needs --follow: one answer is no play"),
        (name and options.library, "--name needs a running daemon, so not with --library"),
        (name and options.no_history, "give --name or --no-history, not both"),
        (name is not None and not 0 < len(name.strip()) <= most, f"a name has 1 to {most} letters"),
    ):
        if is_wrong:
            raise TunehoundError(Code.BAD_USAGE, message)
    parse_time(options.started, "--started")


def client_for(
    options: Namespace, config: Config, output: Output
) -> AbstractContextManager[Client]:
    if options.library is None:
        return Client(config=config)
    return private_daemon(options.library, config, output)


def _hush_native_code() -> None:
    """ALSA and PortAudio write pages to descriptor 2 when a device fails; we say it in one line."""
    sys.stderr = open(os.dup(2), "w", errors="backslashreplace")  # noqa: SIM115
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
