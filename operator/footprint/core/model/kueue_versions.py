"""The changes between Kueue's versions that alter what it charges or admits."""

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
    PodIntegrations = auto()  # pods, Deployments, StatefulSets and LeaderWorkerSets are managed as shipped
    ElasticJobs = auto()
    AdmissionGates = auto()  # the admission-gated-by annotation is heeded
    DefaultPriorityClass = auto()  # a job that names no WorkloadPriorityClass gets the one called default
    TopologyByNode = auto()  # nodes are checked one by one, whatever a topology's lowest level is
    RayUpgrades = auto()  # a RayService that upgrades with no downtime has to be elastic


_ALL_FROM: KueueVersion = (0, 20, 0)
_EARLIER: dict[Change, KueueVersion] = {
    Change.PodIntegrations: (0, 16, 0),
    Change.ElasticJobs: (0, 18, 0),
    Change.AdmissionGates: (0, 19, 0),
}
_BACKPORTS: dict[Change, tuple[KueueVersion, ...]] = {
    Change.LimitsFirst: ((0, 18, 7), (0, 19, 3)),
    Change.SparkRequests: ((0, 18, 10), (0, 19, 6)),
    Change.TransformsExcluded: ((0, 18, 10), (0, 19, 6)),
    Change.PercentSurge: ((0, 18, 11), (0, 19, 7)),
}


def has(version: KueueVersion, change: Change) -> bool:
    backports = _BACKPORTS.get(change, ())
    is_backported = any(version[:2] == first[:2] and version >= first for first in backports)
    return is_backported or version >= _EARLIER.get(change, _ALL_FROM)


def parse(text: str) -> KueueVersion | None:
    """Parses a version such as 0.19.2, v0.19.2 or v0.19.2-rc.1.

    With no patch number, as in 0.19, it is the newest patch.
    """
    match = re.fullmatch(r"v?([0-9]{1,2})\.([0-9]{1,3})(?:\.([0-9]{1,3}))?(?:[+-].*)?", text.strip())
    return (int(match[1]), int(match[2]), int(match[3] or _NEWEST_PATCH)) if match else None
