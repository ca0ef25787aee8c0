"""The quota tree: ClusterQueues at its leaves, and cohorts above them."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.core.model import Key
from footprint.core.resources import Sum
from footprint.kueue.records import ClusterQueue, Cohort, FlavorQuota, FlavorResource, KueueWorkload, Usage

MAX_DEPTH = 64

_NO_QUOTA = FlavorQuota()


class Share(NamedTuple):
    """How much a queue or cohort borrows, as fair sharing compares it. The lower is served first and preempted last."""

    has_no_weight: bool = False  # and borrows, which puts it above all that have one
    value: float = 0  # the largest part, over all resources, of what its cohort can lend; divided by its weight


@dataclass(slots=True, eq=False)
class QuotaNode:
    """A ClusterQueue or a cohort, with the quota and the usage of everything under it."""

    name: str
    quotas: Mapping[FlavorResource, FlavorQuota]
    queue: ClusterQueue | None = None
    parent: "QuotaNode | None" = None
    weight: float = 1
    children: list["QuotaNode"] = field(default_factory=list)
    height: int = 0  # the distance to its furthest leaf
    capacity: Usage = field(default_factory=dict)  # its own nominal quota, and what its children lend
    usage: Usage = field(default_factory=dict)  # for a cohort, what its children use beyond what they keep
    kueue_workloads: dict[Key, KueueWorkload] = field(default_factory=dict)  # those that could be preempted here
    lowest_priority: float = math.inf  # no such Workload under it has a lower one
    borrowers: dict[FlavorResource, set["QuotaNode"]] = field(default_factory=dict)  # those of its children
    _lendable: Sum | None = None
    _share: Share | None = None

    def hold(self, kueue_workloads: Collection[KueueWorkload]) -> None:
        """Adds Workloads that could be preempted here. Their usage is added separately."""
        self.kueue_workloads.update((item.key, item) for item in kueue_workloads)
        lowest = min((kueue_workload.priority for kueue_workload in kueue_workloads), default=math.inf)
        for node in self.lineage():
            node.lowest_priority = min(node.lowest_priority, lowest)

    def quota(self, key: FlavorResource) -> FlavorQuota:
        return self.quotas.get(key, _NO_QUOTA)

    def kept(self, key: FlavorResource) -> int:
        """The part of its capacity that it never lends."""
        limit = self.quota(key).lending_limit
        return 0 if limit is None else max(self.capacity.get(key, 0) - limit, 0)

    def kept_unused(self, key: FlavorResource) -> int:
        return max(self.kept(key) - self.usage.get(key, 0), 0)

    def unused(self, key: FlavorResource) -> int:
        """How much more this queue or cohort can use before it borrows. Negative while it borrows."""
        return self.capacity.get(key, 0) - self.usage.get(key, 0)

    def available(self, key: FlavorResource) -> int:
        """How much more it can use now, borrowing included. Negative where quota was cut after admission."""
        if self.parent is None:
            return self.unused(key)
        reachable = self.kept_unused(key) + self.parent.available(key)
        limit = self.quota(key).borrowing_limit
        return reachable if limit is None else min(reachable, self.unused(key) + limit)

    def maximum(self, key: FlavorResource) -> int:
        """How much it could use if the whole tree were empty."""
        if self.parent is None:
            return self.capacity.get(key, 0)
        reachable = self.kept(key) + self.parent.maximum(key)
        limit = self.quota(key).borrowing_limit
        return reachable if limit is None else min(reachable, self.capacity.get(key, 0) + limit)

    def use(self, usage: Usage, sign: int = 1) -> None:
        """Adds usage, or with a sign of -1 removes it, here and in the cohorts above."""
        for key, amount in usage.items():
            node: QuotaNode | None = self
            change = amount * sign
            while node and change:
                before, kept = node.usage.get(key, 0), node.kept(key)
                node.usage[key], node._share = before + change, None
                if node.parent:
                    borrowers = node.parent.borrowers.setdefault(key, set())
                    (borrowers.add if node.unused(key) < 0 else borrowers.discard)(node)
                node, change = node.parent, max(before + change - kept, 0) - max(before - kept, 0)

    def lender(self, key: FlavorResource, amount: int) -> "QuotaNode":
        """The nearest of itself and its cohorts that has this much unused, or else the root."""
        if self.parent is None or amount <= self.unused(key):
            return self
        return self.parent.lender(key, amount - self.kept_unused(key))

    def borrows(self, keys: Collection[FlavorResource]) -> bool:
        return any(self.unused(key) < 0 for key in keys)

    @property
    def share(self) -> Share:
        """Its dominant resource share."""
        if self._share is None:
            borrowed = by_resource({key: -unused for key in self.capacity if (unused := self.unused(key)) < 0})
            lendable = self.parent.lendable if self.parent else Sum()
            ratio = max((amount / lendable[name] for name, amount in borrowed.items() if lendable.get(name)), default=0)
            self._share = Share(False, ratio / self.weight) if self.weight else Share(ratio > 0, ratio)
        return self._share

    @property
    def lendable(self) -> Sum:
        """The most of each resource that a cohort could give its children, over all flavors."""
        if self._lendable is None:
            self._lendable = by_resource({key: self.maximum(key) for key in self.root.capacity})
        return self._lendable

    @property
    def root(self) -> "QuotaNode":
        return self.parent.root if self.parent else self

    def lineage(self) -> Iterator["QuotaNode"]:
        """Yields this node, and then each cohort up to the root."""
        node: QuotaNode | None = self
        while node:
            yield node
            node = node.parent


def cohorts_above(name: str, cohorts: Mapping[str, Cohort]) -> list[str] | None:
    """A cohort and its ancestors, nearest first, or None for a cycle or too long a chain. A cohort needs no object."""
    path: dict[str, None] = {}
    while name:
        if name in path or len(path) == MAX_DEPTH:
            return None
        path[name] = None
        name = cohorts[name].parent if name in cohorts else ""
    return list(path)


def build(queues: Collection[ClusterQueue], cohorts: Mapping[str, Cohort]) -> dict[str, QuotaNode]:
    """Builds the quota trees, with nothing in use, and returns each ClusterQueue's node.

    A queue under a cycle of cohorts stands alone.
    """
    inner: dict[str, QuotaNode] = {}
    depths: dict[str, int] = {}
    for start in sorted({*cohorts, *(queue.cohort for queue in queues)}):
        parent = None
        for depth, name in enumerate(reversed(cohorts_above(start, cohorts) or ())):
            if name not in inner:
                quotas, weight = (cohort.quotas, cohort.weight) if (cohort := cohorts.get(name)) else ({}, 1)
                inner[name] = QuotaNode(name, quotas, None, parent, weight)
                depths[name] = depth
            parent = inner[name]
    leaves = [QuotaNode(queue.key.name, queue.quotas, queue, inner.get(queue.cohort), queue.weight) for queue in queues]
    for node in (*leaves, *sorted(inner.values(), key=lambda cohort: -depths[cohort.name])):
        _add(node.capacity, {key: quota.nominal for key, quota in node.quotas.items()})
        if parent := node.parent:
            parent.children.append(node)
            parent.height = max(parent.height, node.height + 1)
            _add(parent.capacity, {key: amount - node.kept(key) for key, amount in node.capacity.items()})
    return {leaf.name: leaf for leaf in leaves}


def _add(running: Usage, amounts: Usage) -> None:
    for key, amount in amounts.items():
        running[key] = running.get(key, 0) + amount


def by_resource(usage: Usage) -> Sum:
    result = Sum()
    for key, amount in usage.items():
        result[key.resource] = result.get(key.resource, 0) + amount
    return result


def total_usage(parts: Iterable[Usage]) -> Usage:
    result: Usage = {}
    for part in parts:
        _add(result, part)
    return result
