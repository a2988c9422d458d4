"""What `identify`, `listen` and `demo` ask of the daemon, and what they do with its replies."""

from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tunehound.client import Client, Match, NoMatch, Playlist, Progress, Recipe
from tunehound.client.cli.arguments import gathered
from tunehound.client.cli.output import Output, Status, answer_lines, change_line, playlist_lines
from tunehound.client.follow import follow
from tunehound.client.hearing import Heard, Options
from tunehound.daemon.protocol.replies import Evidence
from tunehound.index.errors import Code, TunehoundError

_PRINTED = ("dom", "stm", "apm")


class Reporter:
    def __init__(self, options: Namespace, client: Client, output: Output) -> None:
        self._options, self._client, self._output = options, client, output
        self._printed = () if options.no_playlists else _PRINTED
        models = dict.fromkeys([options.model] * options.queue + [*self._printed])
        recipes = tuple(gathered(Recipe, options, model=model) for model in models)
        self._request = Options(playlists=recipes, explain=bool(options.plot))
        if options.plot:
            if options.follow:
                raise TunehoundError(
                    Code.BAD_USAGE, "--plot draws one answer, so not with --follow"
                )
            from tunehound.client.cli import plot  # noqa: F401  (fail now if matplotlib is missing)

    def ask(self, audio: Iterable[Any], rate: int, *, live: bool) -> Iterator[Heard]:
        if not self._options.follow:
            return self._client.identify(audio, rate, live=live, **self._request)
        return follow(self._client, audio, rate, self._request, self._note_outage)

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
                    if options.queue and reply.model == options.model and isinstance(answer, Match):
                        self._hand_over(answer, reply, now)
                    if reply.model in self._printed:
                        output.show(reply, ["", *playlist_lines(reply)], source=source)
                case Evidence() if answer:
                    from tunehound.client.cli import plot

                    plot.draw(reply, answer, options.plot)
        return status

    def _note_outage(self, error: TunehoundError) -> None:
        self._output.note(f"tunehound: {error}; waiting for it")

    def _answer_lines(self, answer: Match | NoMatch, source: str) -> list[str]:
        if self._options.follow:
            return [change_line(answer)]
        first, *rest = answer_lines(answer)
        return [f"{source}: {first}" if len(self._options.files) > 1 else first, *rest]

    def _hand_over(self, match: Match, playlist: Playlist, now: Callable[[], float]) -> None:
        from tunehound.client.jukebox.handover import hand_over
        from tunehound.client.jukebox.player import connect

        try:
            with connect(self._client.config.mpd_map, self._client.status().folders) as player:
                rest = playlist.songs[1:]
                for refusal in hand_over(player, match.song, lambda: match.position(now()), rest):
                    self._output.note(f"tunehound: {refusal}")
        except TunehoundError as error:
            if not self._options.follow:  # an endless listener outlives MPD's troubles
                raise
            self._output.error(error)
