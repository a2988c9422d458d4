"""Who names the right song, who names a wrong one, and how soon."""

import random
from statistics import mean, median
from typing import NamedTuple

from bench import table
from corpus import coherence, decode, work_of
from queries import Query

SIZES = (10, 1)
SAMPLE_EVERY = 3  # of so many queries, the slow peers and the other sizes get one
SAME_AUDIO = 20  # the coherence of two songs that hold one recording, such as a drum loop


class Outcome(NamedTuple):
    query: Query
    named: str | None
    heard: float = 10
    offset: float = -1
    speed: float = 1
    pitch: float = 1

    @property
    def right(self):
        return self.named is not None and self.named == self.query.work


def ask(daemon, queries):
    outcomes = []
    for first in range(0, len(queries), 500):
        batch = queries[first : first + 500]
        lines = daemon.run(
            "identify", "--json", "--no-playlists", *(q.path for q in batch), timeout=None
        ).json()
        answers = [line for line in lines if line["type"] != "progress"]
        for query, line in zip(batch, answers, strict=True):
            named = work_of(line["song"]["path"]) if line["type"] == "match" else None
            figures = {name: line[name] for name in Outcome._fields[2:] if name in line}
            outcomes.append(Outcome(query, named, **figures))
    return outcomes


def split(outcomes, works):
    """Into known songs, strangers and noise. A known song's version is no stranger."""
    known = [o for o in outcomes if o.query.work in works and o.query.condition != "stranger"]
    strangers = [o for o in outcomes if o.query.work and o.query.work not in works]
    return known, strangers, [o for o in outcomes if not o.query.work]


def by_condition(bench, known, measure):
    groups = ([o for o in known if o.query.condition == c] for c in bench.conditions)
    return [measure(group) if group else "" for group in groups]


def rights(bench, known):
    return by_condition(bench, known, lambda group: 100 * mean(o.right for o in group))


def mistakes(known, strangers, noises):
    counts = [
        (sum(o.named is not None and not o.right for o in group), len(group))
        for group in (known, strangers, noises)
    ]
    return [f"{wrong} of {total} ({wrong / max(total, 1):.2%})" for wrong, total in counts]


def holds_the_same_audio(bench, outcome, rate=8000):
    """Tell whether a stranger and the song that it was taken for do, in the seconds heard."""

    def excerpt(work, offset):
        [path] = bench.corpus.glob(f"*/{work}")
        return decode(path, rate)[max(0, round(offset * rate)) :][: round(outcome.heard * rate)]

    stranger = excerpt(outcome.query.work, outcome.query.offset)
    return coherence(stranger, excerpt(outcome.named, outcome.offset)) > SAME_AUDIO


def beside_peers(bench):
    songs = bench.songs
    works = set(map(work_of, songs))
    first_seed = sorted(
        (q for q in bench.queries if q.seed == bench.seeds[0]), key=lambda q: q.condition
    )
    first_seed = first_seed[:: SAMPLE_EVERY if len(first_seed) > 1000 else 1]
    with bench.daemon("library") as daemon:
        results = {"Tunehound": split(ask(daemon, bench.queries), works)}
    for peer in bench.peers:
        peer.index(songs)
        named = peer.identify([query.path for query in first_seed])
        results[peer.name] = split(
            [Outcome(q, n and work_of(n)) for q, n in zip(first_seed, named, strict=True)], works
        )
    ours = results["Tunehound"][0]
    heard = by_condition(
        bench, ours, lambda group: median(o.heard if o.right else 10 for o in group)
    )

    def close(*names, within):
        def share(group):
            errors = (
                [getattr(o, n) - getattr(o.query, n) for n in names] for o in group if o.right
            )
            return 100 * mean(max(map(abs, error)) <= within for error in errors)

        return by_condition(bench, ours, share)

    table(
        ["", *bench.conditions],
        *([f"{name}, % right", *rights(bench, groups[0])] for name, groups in results.items()),
        ["Tunehound, median seconds heard", *heard],
        ["Tunehound, % of offsets within 0.1 s", *close("offset", within=0.1)],
        ["Tunehound, % of speeds and pitches within 0.01", *close("speed", "pitch", within=0.01)],
    )
    table(
        ["Wrong names for", "known songs", "strangers", "noise"],
        *([name, *mistakes(*groups)] for name, groups in results.items()),
    )
    shared = sum(holds_the_same_audio(bench, o) for o in results["Tunehound"][1] if o.named)
    print(f"Of the strangers that Tunehound named, {shared} hold that song's own audio.\n")
    draw(bench, {name: rights(bench, groups[0]) for name, groups in results.items()})


def by_size(bench):
    """The paper's table. Songs that a library lacks count as strangers."""
    rows, errors = [], []

    def measure(daemon):
        songs = list(daemon.client.songs())
        works = {work_of(song.path) for song in songs}
        own = (q for q in bench.queries if q.work in works and len(songs) <= max(SIZES))
        wanted = list(dict.fromkeys([*bench.queries[::SAMPLE_EVERY], *own]))
        known, strangers, noises = split(ask(daemon, wanted), works)
        right = sum(o.right for o in known)
        precision = right / sum(o.named is not None for o in known + strangers + noises)
        recall = right / len(known)
        scores = (f"{score:.3f}" for score in (precision, recall, 2 / (1 / precision + 1 / recall)))
        rows.append([f"{len(songs):,}", *scores, *rights(bench, known)])
        errors.append([f"{len(songs):,}", *mistakes(known, strangers, noises)])

    with bench.daemon(10_000) as daemon:
        measure(daemon)
    with bench.daemon("copy") as daemon:
        songs = sorted(daemon.client.songs(), key=lambda song: song.path)
        random.Random(bench.seeds[0]).shuffle(songs)
        asked = {query.work for query in bench.queries}
        songs.sort(key=lambda song: work_of(song.path) not in asked)
        for size in SIZES:
            daemon.client.remove(*songs[size:])
            del songs[size:]
            measure(daemon)
    table(["Songs", "Precision", "Recall", "F-measure", *bench.conditions], *reversed(rows))
    table(["Songs", "Wrong names for known songs", "strangers", "noise"], *reversed(errors))


def draw(bench, results):
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.2), dpi=100, layout="constrained")
    axes, width = figure.subplots(), 0.8 / len(results)
    for rank, (name, shares) in enumerate(results.items()):
        places = [c - 0.4 + (rank + 0.5) * width for c in range(len(bench.conditions))]
        bars = axes.bar(
            places, shares, width, label=name, color=("#d1495b", "#30638e", "#b8bcc4")[rank]
        )
        axes.bar_label(bars, fmt="%.0f", fontsize=8)
    axes.set(
        xticks=range(len(bench.conditions)),
        xticklabels=bench.conditions,
        ylabel="% named right",
        ylim=(0, 110),
    )
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(results), frameon=False)
    figure.savefig(bench.work / "accuracy.png")
