"""What `identify`, `listen` and `demo` ask of the daemon, and what they do with its replies."""

import os
from argparse import Namespace
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tunehound.client import Client, Match, NoMatch, Playlist, Progress, Recipe, Song
from tunehound.client.cli.arguments import gathered
from tunehound.client.cli.output import (
    Output,
    Status,
    answer_lines,
    change_line,
    clock,
    counted,
    playlist_lines,
)
from tunehound.client.cli.times import parse_time
from tunehound.client.follow import follow
from tunehound.client.hearing import Heard, Options
from tunehound.client.plays.history import unix_time
from tunehound.daemon.protocol.replies import Evidence
from tunehound.index.errors import TunehoundError
lazy from tunehound.client.cli import plot
lazy from tunehound.client.jukebox.handover import hand_over, is_playing, nearby_songs
lazy from tunehound.client.jukebox.player import connect

_PRINTED, _QUEUED = ("dom", "stm", "apm"), "stm"
_REMEMBERED = 50  # songs heard in the room, which --queue does not queue again


class Reporter:
    """Asks as the options say, and prints, plots or queues the replies."""

    def __init__(self, options: Namespace, client: Client, output: Output) -> None:
        self._options, self._client, self._output = options, client, output
        self._heard: deque[Song] = deque(maxlen=_REMEMBERED)
        chosen = [options.model] if options.model else _PRINTED
        self._printed = chosen if _wants_playlists(options) else ()
        self._queued = [options.model or _QUEUED] * options.queue
        models = dict.fromkeys([*self._queued, *self._printed])  # the music waits for the first
        recipes = tuple(gathered(Recipe, options, model=model) for model in models)
        self._request = Options(playlists=recipes, explain=bool(options.plot))

    def ask(
        self, audio: Iterable[Any], rate: int, *, live: bool, started: float | None = None
    ) -> Iterator[Heard]:
        """`live` audio comes as it sounds, and `started` is the Unix time of its first sample."""
        options, client = self._options, self._client
        if not options.follow:
            return client.identify(audio, rate, live=live, **self._request)
        if given := parse_time(options.started, "--started"):
            live, started = False, unix_time(given)
        name, *spares = _source_names(options, client)
        request = self._request | {"name": name, "started": started}
        return follow(client, audio, rate, request, self.note_outage, live=live, spare_names=spares)

    def report(self, replies: Iterable[Heard], source: str, now: Callable[[], float]) -> Status:
        """Show one query's replies. `now` gives the stream time that the room has reached."""
        options, output = self._options, self._output
        status, heard, answer = Status.NO_MATCH, -1.0, None
        for reply in replies:
            match reply:
                case Progress() if reply.heard > heard and not options.follow:
                    heard = reply.heard
                    progress = {"type": "progress", "heard": heard, "match_sum": reply.match_sum}
                    output.show(progress, source=source)
                case Match() | NoMatch():
                    answer = reply
                    output.show(reply, self._answer_lines(reply, source), source=source)
                    status = Status.DONE if isinstance(reply, Match) else status
                case Playlist():
                    if reply.model in self._queued and isinstance(answer, Match):
                        reply = self._hand_over(answer, reply, now)
                    if reply.model in self._printed:
                        output.show(reply, ["", *playlist_lines(reply)], source=source)
                case Evidence() if answer:
                    plot.draw(reply, answer, options.plot)
        return status

    def note_outage(self, error: TunehoundError) -> None:
        self._output.note(f"tunehound: {error}; waiting for it")

    def _answer_lines(self, answer: Match | NoMatch, source: str) -> list[str]:
        if self._options.follow:
            return [change_line(answer)]
        first, *rest = answer_lines(answer)
        return [f"{source}: {first}" if len(self._options.files) > 1 else first, *rest]

    def _hand_over(self, match: Match, playlist: Playlist, now: Callable[[], float]) -> Playlist:
        """Return the playlist as it was queued: without what has just played, or soon will."""
        options, client, output = self._options, self._client, self._output
        # A room that plays MPD's own song is MPD, even if the match is to another of its repeats.
        place = None if options.follow or not options.files else match.position(now())
        self._heard.append(match.song)
        try:
            with connect(client) as player:
                if is_playing(player, client, match.song, place):
                    output.note("MPD is already playing it.")
                    return playlist
                if played := {*self._heard, *nearby_songs(player)} - {match.song}:
                    recipe = gathered(Recipe, options, model=playlist.model)
                    playlist = client.playlist(match.song, recipe=recipe, exclude=played)
                rest = playlist.songs[1:]
                refusals = hand_over(player, match.song, lambda: match.position(now()), rest)
        except TunehoundError as error:
            if not options.follow:  # an endless listener outlives MPD's troubles
                raise
            output.error(error)
            return playlist
        for refusal in refusals:
            output.note(f"tunehound: {refusal}")
        more = counted(len(rest) - len(refusals), "more song")
        output.note(f"MPD plays it from {clock(match.position(now()))}, then {more}.")
        if playlist.note and playlist.model not in self._printed:
            output.note(f"Nothing follows: {playlist.note}.")
        return playlist


def _wants_playlists(options: Namespace) -> bool:
    """A follower prints none unless an option asks for them, or could mean nothing else."""
    shaped = options.size or options.distance or options.where or options.sounds
    asked = options.playlists or options.model or (shaped and not options.queue)
    return not options.no_playlists and bool(asked or not options.follow)


def _source_names(options: Namespace, client: Client) -> list[str]:
    """Return the name to store plays under, or "" for none; then others, in case it is taken."""
    if options.name or options.files or options.library or options.no_history:
        return [options.name or ""]
    device = "" if client.config.device is None else f"/{client.config.device}"
    name = f"{os.uname().nodename}{device}"[:80]
    return [name, *(f"{name}-{number}" for number in range(2, 33))]
