"""The workloads that a plan leaves short of pods, as `outage` and `nodes-needed` list them."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from footprint.api.common import Type
from footprint.api.reasons import Problem
from footprint.core.model import Key


class Setback(NamedTuple):
    """What stands in the way of some pods of a workload."""

    workload: Key
    pods: int
    problem: Problem
    pods_left: int | None = None


class Casualty(Type, frozen=True, kw_only=True):
    namespace: str
    kind: str
    name: str
    pods: int  # that it concerns
    reason: str  # that of a finding
    message: str
    pods_left: int | None = None  # after an outage: those that it has in the end


def casualties(setbacks: Iterable[Setback]) -> tuple[Casualty, ...]:
    """Merges the setbacks into one entry for each workload, with the first of its reasons."""
    by_workload: defaultdict[Key, list[Setback]] = defaultdict(list)
    for setback in setbacks:
        by_workload[setback.workload].append(setback)
    found = (
        Casualty(
            namespace=key.namespace,
            kind=key.kind,
            name=key.name,
            pods=sum(each.pods for each in own),
            reason=own[0].problem.reason.name,
            message=own[0].problem.message,
            pods_left=own[0].pods_left,
        )
        for key, own in by_workload.items()
    )
    return tuple(sorted(found, key=lambda item: (item.namespace, item.kind, item.name)))
