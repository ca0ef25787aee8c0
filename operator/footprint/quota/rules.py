"""ResourceQuota: which quotas apply to a pod, and what the pod counts for."""

from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from footprint.core.model import Container, PodSpec, Requirement
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.quantity import UNIT
from footprint.core.resources import (
    CPU,
    EPHEMERAL_STORAGE,
    MEMORY,
    NOTHING,
    PODS,
    Resources,
    is_compute,
    is_extended,
    is_hugepages,
    is_pod_level,
    show,
)
from footprint.core.rules import totals
from footprint.core.rules.scheduler import satisfies
from footprint.quota.records import Quota

POD_OBJECTS = "count/pods"  # the one entry that finished pods still count for
_STANDARD = (CPU, MEMORY, EPHEMERAL_STORAGE)

Usage = dict[Quota, Resources]  # what is used of each quota, or what one object needs of each that applies to it


class Limit(NamedTuple):
    """The quota entry that lets the fewest more objects in."""

    room: int
    quota: Quota
    entry: str
    need: int  # of one object

    def describe(self, who: str = "each") -> str:
        """Says what is needed of the quota entry.

        It leaves out what is in use, or every pod that starts would rewrite every waiting report.
        """
        need, hard = (show(self.entry, amount) for amount in (self.need, self.quota.hard[self.entry]))
        return f"{who} needs {need} of its {hard} {self.entry}"


def first_to_run_out(needs: Usage, usage: Usage) -> Limit | None:
    """Returns the quota entry that has room for the fewest such objects, or None if no quota limits them."""
    limits = (
        Limit(max(quota.hard[entry] - usage[quota].get(entry, 0), 0) // amounts[entry], quota, entry, amounts[entry])
        for quota, amounts in needs.items()
        for entry in sorted(quota.hard.keys() & amounts.keys())
    )
    return min(limits, key=lambda limit: limit.room, default=None)


def added(usage: Usage, needs: Usage, count: int = 1) -> Usage:
    return usage | {quota: usage.get(quota, NOTHING) + amounts * count for quota, amounts in needs.items()}


def applies(quota: Quota, spec: PodSpec) -> bool:
    return all(_in_scope(scope, spec) for scope in quota.scopes)


def _in_scope(scope: Requirement, spec: PodSpec) -> bool:
    match scope.key:
        case "Terminating" | "NotTerminating":
            return spec.has_deadline == (scope.key == "Terminating")
        case "BestEffort" | "NotBestEffort":
            return (totals.qos_class(spec) == "BestEffort") == (scope.key == "BestEffort")
        case "PriorityClass":
            return satisfies(spec.priority_class or None, scope)
        case "CrossNamespacePodAffinity":
            return spec.cross_namespace_affinity
    return False


@lru_cache(maxsize=SHAPES_CACHED)
def usage(spec: PodSpec) -> Resources:
    """Returns the usage of one pod, under every name that a quota can count it by."""
    used = {PODS: UNIT, POD_OBJECTS: UNIT}
    for name, value in totals.requests(spec).items():
        if name in _STANDARD or is_hugepages(name):
            used[name] = used[f"requests.{name}"] = value
        elif is_extended(name):
            used[f"requests.{name}"] = value
    used.update({f"limits.{name}": value for name, value in totals.limits(spec).items() if name in _STANDARD})
    return Resources(used).nonzero()


def counts_pods(entry: str) -> bool:
    """Whether a quota entry is one that pods use up, unlike `services` or `requests.storage`."""
    requested = entry.removeprefix("requests.")
    return (
        entry in (PODS, POD_OBJECTS)
        or entry.removeprefix("limits.") in _STANDARD
        or requested in _STANDARD
        or is_hugepages(requested)
        or (entry != requested and is_extended(requested))
    )


def is_counted(quota: Quota) -> bool:
    """Whether the quota controller has filled in the usage of every entry that matters."""
    return quota.used is not None and all(entry in quota.used for entry in quota.hard if counts_pods(entry))


def unspecified(quota: Quota, spec: PodSpec) -> Iterator[tuple[Container, str]]:
    """Each container that lacks a value which the quota demands, with the quota's name for it."""
    own = spec.pod_level
    if own and any(map(is_pod_level, (*own.requests, *own.limits))):
        return
    for container in spec.containers:
        for entry in sorted(quota.hard):
            side, _, name = entry.rpartition(".")
            written = container.limits if side == "limits" else container.requests
            if side in ("", "requests", "limits") and is_compute(name) and name not in written:
                yield container, entry
