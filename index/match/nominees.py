"""Where to look: the places in one segment that a query might have come from."""

from typing import NamedTuple

import numpy as np

from tunehound.index.arrays import Floats, Ints, Records
from tunehound.index.match import shortlist, votes
from tunehound.index.match.ear import Excerpt
from tunehound.index.match.segment import Segment

PLAIN = np.ones(1, np.float32)
ALTERED = np.array([1 + step / 200 for step in range(-8, 9) if step], np.float32)
"""Speeds to try, 0.5% apart and up to 4% from the true one."""

VOTING_WEIGHT = 0.7  # weaker points of a query do not vote,
ALTERED_VOTING_WEIGHT = 0.8  # and fewer vote at the many altered speeds
PLACES = 60  # that a scan of one tail's worth of frames puts forward
WINDOWS = 80  # likewise, from the shortlist; the better half become places
ALTERED_SHARE = 0.15  # of those numbers, for each altered speed
_TAIL_FRAMES = 1 << 21
_GROWTH = 0.35  # the numbers grow by this power of a segment's size


class Places(NamedTuple):
    starts: Ints  # the frame of the timeline at which the query would start
    speeds: Floats

    @staticmethod
    def join(groups: "list[Places]") -> "Places":
        return Places(*(np.concatenate(column) for column in zip(NOWHERE, *groups, strict=True)))


NOWHERE = Places(np.zeros(0, np.int64), np.zeros(0, np.float32))


def scanned(segment: Segment, excerpt: Excerpt) -> Places:
    """Scan the whole segment with the whole query."""
    voters = votes.voters(excerpt.points[excerpt.points["weight"] > VOTING_WEIGHT], 1)
    return _at(1, votes.scan(segment.timeline, voters, _quota(segment, PLACES)))


def shortlisted(segment: Segment, excerpt: Excerpt) -> Places:
    """Ask the shortlist about the query's latest seconds."""
    return _by_shortlist(segment, excerpt, PLAIN, _quota(segment, WINDOWS), VOTING_WEIGHT)


def altered(segment: Segment, excerpt: Excerpt) -> Places:
    """Try the query's latest seconds at each altered speed."""
    if segment.shortlist:
        count = _quota(segment, WINDOWS * ALTERED_SHARE)
        return _by_shortlist(segment, excerpt, ALTERED, count, ALTERED_VOTING_WEIGHT)
    latest, count = _latest(excerpt), _quota(segment, PLACES * ALTERED_SHARE)
    strong = latest[latest["weight"] > ALTERED_VOTING_WEIGHT]
    return Places.join(
        [_at(s, votes.scan(segment.timeline, votes.voters(strong, s), count)) for s in ALTERED]
    )


def _by_shortlist(
    segment: Segment, excerpt: Excerpt, speeds: Floats, count: int, voting_weight: float
) -> Places:
    latest, found = _latest(excerpt), []
    strong = latest[latest["weight"] > voting_weight]
    middle = len(excerpt.audible) - min(len(excerpt.audible), shortlist.WINDOW) / 2
    nearest = shortlist.nearest(segment.shortlist, shortlist.describe(latest, speeds), count)
    for speed, windows in zip(speeds, nearest, strict=True):
        # The middle of those seconds may lie anywhere in the window.
        earliest = windows - round(middle * float(speed))
        starts = votes.align(segment.timeline, votes.voters(strong, speed), earliest, count // 2)
        found.append(_at(speed, starts))
    return Places.join(found)


def _latest(excerpt: Excerpt) -> Records:
    return excerpt.points[excerpt.points["frame"] >= len(excerpt.audible) - shortlist.WINDOW]


def _quota(segment: Segment, usual: float) -> int:
    return round(usual * max(1, segment.timeline.frames / _TAIL_FRAMES) ** _GROWTH)


def _at(speed: float, starts: Ints) -> Places:
    # A peak of votes spans three frames; the kernel's boxes reach one frame further on than back.
    return Places(starts + 1, np.full(len(starts), speed, np.float32))
