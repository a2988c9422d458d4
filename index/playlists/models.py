"""The thesis's playlist models (its section 3.3), and paths. Each fills an empty line-up."""

from collections.abc import Sequence

from tunehound.index.playlists.lineup import Entry, Lineup
from tunehound.index.playlists.ranking import Distance, Ranking, ranked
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
        if not lineup.pick(lineup.files(distance.nearest(lineup.row(last))), 1):
            break


def path(lineup: Lineup, seed: Song, goal: Song, distance: Distance) -> None:
    """Walk from seed to goal. Each song is near the last, and near a mark that moves between them.

    Scores are similarities to the song before.
    """
    lineup.place(seed, 1.0)
    lineup.bar(goal)
    here = start = distance.similarities(lineup.row(seed))
    end = distance.similarities(lineup.row(goal))
    steps = min(lineup.size, len(start)) - 1
    while lineup.room > 1:
        along = min(1, len(lineup.entries) / max(1, steps))
        offers = lineup.files(ranked(here + (1 - along) * start + along * end))
        scored = ((song, float(here[lineup.row(song)])) for song, _ in offers)
        if not lineup.pick(scored, 1, before=goal if lineup.room == 2 else None):
            break
        here = distance.similarities(lineup.row(lineup.entries[-1][0]))
    lineup.place(goal, max(0.0, float(here[lineup.row(goal)])))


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
