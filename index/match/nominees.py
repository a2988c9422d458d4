"""Where to look: the places in one segment that a query might have come from."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats, Ints, Records
from tunehound.index.match import shortlist, votes
from tunehound.index.match.ear import Excerpt
from tunehound.index.match.pace import Effort
from tunehound.index.match.pyramid import Place
from tunehound.index.match.segment import Segment
from tunehound.index.match.timeline import GAP


class _Net(NamedTuple):
    """How wide to search. The counts are for each speed, in a segment of _USUAL_FRAMES."""

    speeds: Floats
    voters: int  # the query's strongest points, which are all that vote
    places: int  # put forward
    windows: int  # taken from the shortlist, to find those places in


_PLAIN = _Net(np.ones(1, np.float32), voters=480, places=50, windows=80)
_ALTERED = _Net(
    np.array([1 + step / 200 for step in range(-8, 9) if step], np.float32),
    voters=200,
    places=6,
    windows=24,
)
_USUAL_FRAMES = 1 << 21
_GROWTH = 0.35  # the counts grow by this power of a segment's size
_VOTING_WEIGHT = 0.7  # a weaker point never votes
_REPEATS = 8


class Places(NamedTuple):
    starts: Ints  # the frame of the timeline at which the query would start
    speeds: Floats


NOWHERE = Places(np.zeros(0, np.int64), np.zeros(0, np.float32))


def join(groups: list[Places]) -> Places:
    return Places(*(np.concatenate(column) for column in zip(*groups, strict=True)))


def nominated(segment: Segment, excerpt: Excerpt, effort: Effort) -> Iterator[Places]:
    """A scan uses the whole query. The shortlist, and other speeds, use its latest seconds."""
    if effort.scan or not segment.shortlist:
        yield _by_scan(segment, excerpt.points, _PLAIN)
    if effort.shortlist and segment.shortlist:
        yield _by_shortlist(segment, excerpt, _PLAIN)
    if effort.altered and segment.shortlist:
        yield _by_shortlist(segment, excerpt, _ALTERED)
    elif effort.altered:
        yield _by_scan(segment, _latest(excerpt), _ALTERED)


def repeats(place: Place, excerpt: Excerpt) -> Places:
    """Return a place, and the others in its song that the query might have come from."""
    timeline, start, speed = place
    slot = timeline.slots(np.array([start]))[0]
    first, end = timeline.starts[slot : slot + 2] - GAP
    earliest = np.arange(end - votes.PIECE - 2, first, -votes.PIECE)
    voters = votes.voters(_strongest(excerpt.points, _PLAIN.voters), speed)
    starts = np.append(start - 1, votes.align(timeline, voters, earliest, _REPEATS))
    return _places([starts], np.array([speed], np.float32))


def _by_scan(segment: Segment, points: Records, net: _Net) -> Places:
    strong, count = _strongest(points, net.voters), _scaled(net.places, segment)
    found = [votes.scan(segment.timeline, votes.voters(strong, s), count) for s in net.speeds]
    return _places(found, net.speeds)


def _by_shortlist(segment: Segment, excerpt: Excerpt, net: _Net) -> Places:
    assert segment.shortlist
    latest, found = _latest(excerpt), []
    strong, count = _strongest(latest, net.voters), _scaled(net.places // 2, segment)
    middle = len(excerpt.audible) - min(len(excerpt.audible), shortlist.WINDOW) / 2
    vectors = shortlist.describe(latest, net.speeds)
    nearest = shortlist.nearest(segment.shortlist, vectors, _scaled(net.windows, segment))
    for speed, windows in zip(net.speeds, nearest, strict=True):
        # The middle of those seconds may lie anywhere in the window.
        earliest = windows - round(middle * float(speed))
        found.append(votes.align(segment.timeline, votes.voters(strong, speed), earliest, count))
    return _places(found, net.speeds)


def _latest(excerpt: Excerpt) -> Records:
    return excerpt.points[excerpt.points["frame"] >= len(excerpt.audible) - shortlist.WINDOW]


def _strongest(points: Records, count: int) -> Records:
    strong = points[points["weight"] > _VOTING_WEIGHT]
    return strong[np.argsort(-strong["weight"], kind="stable")[:count]]


def _scaled(count: int, segment: Segment) -> int:
    return round(count * max(1, segment.timeline.frames / _USUAL_FRAMES) ** _GROWTH)


def _places(starts: list[Ints], speeds: Floats) -> Places:
    # A peak of votes spans three frames, and is known by the first.
    return Places(np.concatenate(starts) + 1, speeds.repeat([len(group) for group in starts]))
