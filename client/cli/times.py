"""Clock times, as people type and read them, in this machine's zone."""

import re
from datetime import date, datetime, time, timedelta

from tunehound.index.errors import Code, TunehoundError

FORMS = "2027-03-01, '2027-03-01 18:00', 'yesterday 18:00', 18:00, now, 90m, 12h or 7d"

_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_time(text: str | None, flag: str) -> datetime | None:
    """A date means the midnight at which it begins."""
    if text is None:
        return None
    try:
        when = _parse(text.strip().lower())
        readings = [when.replace(fold=fold).astimezone() for fold in (0, 1)]
    except ValueError, OverflowError:
        raise TunehoundError(Code.BAD_USAGE, f"{flag}: {text} is not like {FORMS}") from None
    if readings[0] != readings[1]:
        choices = " or ".join(reading.isoformat(timespec="minutes") for reading in readings)
        message = f"{flag}: the clocks changed at about {text}; give {choices}"
        raise TunehoundError(Code.BAD_USAGE, message)
    return readings[0]


def _parse(text: str) -> datetime:
    now = datetime.now().astimezone()
    if text == "now":
        return now
    if ago := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhdw])(?: ago)?", text):
        return now - timedelta(**{_UNITS[ago[2]]: float(ago[1])})
    text = re.sub(r"(?<![\d:+-])(\d:\d\d)", r"0\1", text)
    word, _, rest = text.partition(" ")
    if word in _DAYS_AGO:
        day = date.today() - timedelta(_DAYS_AGO[word])
        return datetime.combine(day, time.fromisoformat(rest.strip() or "00:00"))
    if re.fullmatch(r"\d\d:\d\d(:\d\d)?", text):
        when = datetime.combine(date.today(), time.fromisoformat(text))
        return when - timedelta(when > datetime.now())
    return datetime.fromisoformat(text.upper())


def local(iso: str) -> str:
    """The zone tells apart the two hours that have the same digits when summer time ends."""
    return f"{datetime.fromisoformat(iso).astimezone():%Y-%m-%d %H:%M:%S %Z}"
