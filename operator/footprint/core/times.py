"""Kubernetes' timestamps as numbers. Nothing here reads a clock."""

import re
from bisect import bisect
from calendar import timegm

_TIMESTAMP = re.compile(
    r"([1-9]\d{3})-(0[1-9]|1[0-2])-(\d\d)[T ](\d\d):(\d\d):(\d\d)(?:\.\d+)?(?:Z|([-+])(\d\d):(\d\d))?", re.ASCII
)


def epoch_seconds(timestamp: str) -> int | None:
    """Returns the seconds from 1970 to an RFC 3339 time, or None for any other text."""
    if (match := _TIMESTAMP.fullmatch(timestamp)) is None:
        return None
    *parts, sign, hours, minutes = match.groups()
    offset = int(f"{sign}1") * (int(hours) * 3600 + int(minutes) * 60) if sign else 0
    return timegm(tuple(map(int, parts))) - offset


def timestamp_of(seconds: float) -> str:
    """Writes seconds from 1970 as Kubernetes does. A time beyond the year 9999 is written as the end of that year."""
    whole = min(int(seconds), timegm((9999, 12, 31, 23, 59, 59)))
    year = bisect(range(1, 10_000), whole, key=lambda year: timegm((year, 1, 1, 0, 0, 0)))
    month = bisect(range(1, 13), whole, key=lambda month: timegm((year, month, 1, 0, 0, 0)))
    day, rest = divmod(whole - timegm((year, month, 1, 0, 0, 0)), 86_400)
    return f"{year:04}-{month:02}-{day + 1:02}T{rest // 3600:02}:{rest // 60 % 60:02}:{rest % 60:02}Z"
