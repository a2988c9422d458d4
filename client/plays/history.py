"""The calls that read and delete the daemon's history.

Each takes the entries of one source, or of all, that began at `since` or later and before
`until`. A time with no zone is this machine's.
"""

from datetime import datetime

from tunehound.client.calls import Call, ask, gather, gather_answers, single
from tunehound.client.link import Link
from tunehound.daemon.protocol import replies, requests
from tunehound.index.errors import Code, TunehoundError

_LATEST = 2**33


def now(link: Link) -> Call[list[replies.Source]]:
    """Return what each named source is playing, in order of name."""
    yield (yield from gather(link, requests.GetNow()))


def entries(
    link: Link,
    name: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    last: int | None = None,
) -> Call[replies.Entry]:
    """Yield plays, unknown stretches and outages, oldest first; or only the `last` so many."""
    period = _period(name, since, until)
    page = yield from single(link, requests.ListHistory(period, last))
    while page.after:  # the daemon makes the next page while this one is read
        yield from link.open(requests.ListHistory(period, last, page.after))
        yield from page.entries
        [page] = yield from gather_answers(link)
    yield from page.entries


def totals(
    link: Link,
    name: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
    top: int | None = None,
) -> Call[replies.Total]:
    """Yield each song's total, the most played first; or only the `top` so many."""
    for step in ask(link, requests.ListTotals(_period(name, since, until), top)):
        yield from step.totals if isinstance(step, replies.Totals) else [step]


def delete(
    link: Link,
    name: str | None = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Call[int]:
    """Delete entries for good, and return how many. Not over TCP."""
    yield (yield from single(link, requests.DeleteHistory(_period(name, since, until)))).count


def _period(name: str | None, since: datetime | None, until: datetime | None) -> requests.Period:
    period = requests.Period(name, unix_time(since), unix_time(until))
    if period.since is not None and period.until is not None and period.since > period.until:
        raise TunehoundError(Code.BAD_USAGE, "`since` is later than `until`")
    return period


def unix_time(when: datetime | None) -> float | None:
    if when is None:
        return None
    if not isinstance(when, datetime):
        raise TunehoundError(Code.BAD_USAGE, f"a time is a datetime, not {type(when).__name__}")
    if not 1970 < when.year < 2240:
        return 0 if when.year <= 1970 else _LATEST
    return when.timestamp()
