"""The changes between Kueue's versions that alter what it charges."""

import re
from enum import Enum, auto

KueueVersion = tuple[int, int, int]

LAST_LIMITRANGE_FIRST: KueueVersion = (0, 19, 2)
_NEWEST_PATCH = 999


class Change(Enum):
    LimitsFirst = auto()  # limits fill missing requests before LimitRange defaults do
    SparkRequests = auto()  # Spark pods are charged the cpu and memory that Spark requests
    TransformsExcluded = auto()  # an excluded resource is still transformed
    MultipliesByExcluded = auto()  # an excluded resource still works as `multiplyBy`
    PercentSurge = auto()  # a LeaderWorkerSet's surge is charged for a percentage too
    RayCollector = auto()  # Ray's history collector is charged


_ALL_FROM: KueueVersion = (0, 20, 0)
_BACKPORTS: dict[Change, tuple[KueueVersion, ...]] = {
    Change.LimitsFirst: ((0, 18, 7), (0, 19, 3)),
    Change.SparkRequests: ((0, 18, 10), (0, 19, 6)),
    Change.TransformsExcluded: ((0, 18, 10), (0, 19, 6)),
    Change.PercentSurge: ((0, 18, 11), (0, 19, 7)),
}


def has(version: KueueVersion, change: Change) -> bool:
    backports = _BACKPORTS.get(change, ())
    return version >= _ALL_FROM or any(version[:2] == first[:2] and version >= first for first in backports)


def parse(text: str) -> KueueVersion | None:
    """Parses a version such as 0.19.2, v0.19.2 or v0.19.2-rc.1.

    With no patch number, as in 0.19, it is the newest patch.
    """
    match = re.fullmatch(r"v?([0-9]{1,2})\.([0-9]{1,3})(?:\.([0-9]{1,3}))?(?:[+-].*)?", text.strip())
    return (int(match[1]), int(match[2]), int(match[3] or _NEWEST_PATCH)) if match else None
