"""The thesis's playlist models (its section 3.3), and paths. Each fills an empty line-up."""

from collections.abc import Sequence

import numpy as np

from tunehound.index.playlists.lineup import Entry, Lineup
from tunehound.index.playlists.ranking import Distance, Ranking
from tunehound.index.song import Song


def ordering(lineup: Lineup, seed: Song, ranking: Ranking) -> None:
    """The seed, then a ranking. Over the seed's nearest songs, this is DOM (Algorithm 1)."""
    lineup.place(seed, 1.0)
    lineup.pick(lineup.files(ranking), lineup.room)


def smooth_transition(lineup: Lineup, seed: Song, distance: Distance) -> None:
    """STM (Algorithm 2): each song is the nearest to the last, of those not yet used."""
    lineup.place(seed, 1.0)
    while lineup.room:
        last, _ = lineup.entries[-1]
        if not lineup.pick(lineup.files(lineup.ranked(distance.similarities(lineup.row(last)))), 1):
            break


def path(lineup: Lineup, seed: Song, goal: Song, distance: Distance) -> None:
    """Walk from seed to goal, keeping the roughest step smooth. Scores are of the steps.

    A song is as good as the worse of two similarities: to the last song, and to the goal. The
    second is forgiven part of the gap that remains, and less as the steps run out.
    """
    lineup.place(seed, 1.0)
    lineup.bar(goal)
    row, end = lineup.row(seed), lineup.row(goal)
    to_last, to_goal = distance.similarities(row), distance.similarities(end)
    for steps_after in range(min(lineup.size, len(to_goal)) - 2, 0, -1):
        forgiven = (1 - 1 / steps_after) * (to_last[row] - to_last[end]) / 2
        offers = lineup.files(lineup.ranked(np.minimum(to_last, to_goal + forgiven)))
        scored = ((song, float(to_last[lineup.row(song)])) for song, _ in offers)
        if not lineup.pick(scored, 1, before=goal if steps_after == 1 else None):
            break
        row = lineup.row(lineup.entries[-1][0])
        to_last = distance.similarities(row)
    lineup.place(goal, float(to_last[end]))


def scoring(lineup: Lineup, nominees: Sequence[list[Entry]], weights: Sequence[float]) -> None:
    """The scoring model (Algorithm 3), over one list of nominees for each seed.

    Unless the line-up is raw, the seeds lead, whatever their scores.
    """
    totals: dict[int, Entry] = {}
    seeds = {lineup.identity(entries[0][0]): entries[0][0] for entries in nominees}
    for entries, weight in zip(nominees, weights, strict=True):
        for place, (song, _) in enumerate(entries):
            key = lineup.identity(song)
            named, total = totals.get(key, (seeds.get(key, song), 0.0))
            totals[key] = named, total + (lineup.size - place) * weight
    offers = sorted(totals.values(), key=lambda entry: -entry[1])
    for song, total in offers:
        if lineup.room and lineup.identity(song) in seeds and not lineup.raw:
            lineup.place(song, total)
    lineup.pick(offers, lineup.room)
