"""Choosing a flavor for each resource of each pod set, by quota alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import NamedTuple

from footprint.core.model import NO_LABELS, Key, Labels, Record
from footprint.core.quantity import UNIT
from footprint.core.resources import PODS, Resources, total
from footprint.kueue import matching, preemption
from footprint.kueue.preemption import QuotaPreemptor
from footprint.kueue.records import GROUP, ClusterQueue, FlavorResource, ResourceFlavor, ResourceGroup, Topology, Usage
from footprint.kueue.results import FlavorKept, Obstacle, PodSetAssignment, PodSetRequest, Shortfall, Uncovered
from footprint.kueue.tree import QuotaNode

# For a pod set and a resource group, by their indexes: the index of the flavor at which to start.
Progress = dict[tuple[int, int], int]


class Flavors(Record, frozen=True):
    """The flavors and topologies that are known, and how Kueue treats a resource that no quota covers."""

    by_name: Mapping[str, ResourceFlavor]
    topologies: Mapping[str, Topology]
    ignore_undeclared: bool = False
    # ClusterQueue and flavor, where an admission check provides the nodes after quota is reserved.
    provisioned: frozenset[tuple[str, str]] = frozenset()

    def get(self, name: str) -> ResourceFlavor:
        """Returns the flavor of that name, or a blank one if it is not known."""
        return self.by_name.get(name) or ResourceFlavor(key=Key(GROUP, "ResourceFlavor", "", name))

    def with_topology(self, names: Iterable[str]) -> list[ResourceFlavor]:
        return [flavor for flavor in map(self.get, sorted(names)) if flavor.topology]


class Mode(IntEnum):
    """How a flavor can serve a request, worst first."""

    NO_FIT = 0
    NO_VICTIMS = 1  # the queue may preempt for it, but finds no one
    PREEMPT = 2
    RECLAIM = 3  # it preempts only in other queues
    FIT = 4


class _Fit(NamedTuple):
    mode: Mode
    borrowing: int = 0  # the height of the cohort that lends


class _Choice(NamedTuple):
    flavor: str
    fits: dict[str, _Fit]  # by resource
    worst: _Fit


@dataclass(slots=True)
class Assignment:
    """The result of one pass over the flavors."""

    pod_sets: list[PodSetAssignment] = field(default_factory=list)
    possible: bool = True  # each pod set got its flavors
    usage: Usage = field(default_factory=dict)
    short: set[FlavorResource] = field(default_factory=set)  # what it needs preemption for
    borrowing: int = 0
    obstacles: list[Obstacle] = field(default_factory=list)
    progress: Progress = field(default_factory=dict)  # where the next pass starts, should this one come to nothing


class Assigner:
    """Chooses flavors for a request's pod sets in one ClusterQueue."""

    def __init__(self, node: QuotaNode, queue: ClusterQueue, flavors: Flavors, preemptor: QuotaPreemptor) -> None:
        self._node, self._queue, self._flavors, self._preemptor = node, queue, flavors, preemptor
        self._topology_implied = all(flavors.get(name).topology for name in queue.flavors)

    def assign(self, pod_sets: Sequence[PodSetRequest], counts: Sequence[int], start: Progress) -> Assignment:
        result = Assignment()
        assigned: dict[int, PodSetAssignment] = {}
        for indexes in topology_groups(pod_sets):
            amounts = {index: self._needs(pod_sets[index], counts[index]) for index in indexes}
            together = [pod_sets[index] for index in indexes]
            flavors = self._assign_together(result, together, indexes[0], total(amounts.values()), start)
            if flavors is None:
                result.possible = False
                return result
            provisioned = any((self._node.name, name) in self._flavors.provisioned for name in flavors.values())
            for index in indexes:
                # A pod set that asks for nothing follows the rest of its group.
                own = {name: flavor for name, flavor in flavors.items() if name in amounts[index] or not amounts[index]}
                assigned[index] = PodSetAssignment(pod_sets[index], counts[index], Labels(own), provisioned=provisioned)
        result.pod_sets = [assigned[index] for index in sorted(assigned)]
        return result

    def _needs(self, pod_set: PodSetRequest, count: int) -> Resources:
        charge = Resources(pod_set.charge | {PODS: UNIT}) if self._queue.covers(PODS) else pod_set.charge
        if booked := pod_set.booked:
            return charge * count - booked.charge.only(charge.__contains__) * booked.count
        return charge * count

    def _assign_together(
        self, result: Assignment, pod_sets: list[PodSetRequest], index: int, amounts: Resources, start: Progress
    ) -> dict[str, str] | None:
        """Chooses a flavor for each resource of some pod sets.

        Adds their usage to the result, or else the obstacles.
        """
        uncovered = [name for name in sorted(amounts) if amounts[name] and not self._queue.covers(name)]
        if uncovered and not self._flavors.ignore_undeclared:
            result.obstacles = [Uncovered(pod_sets[0].name, name) for name in uncovered]
            return None
        flavors: dict[str, str] = {}
        progress: Progress = {}
        for number, group in enumerate(self._queue.groups):
            if not (wanted := amounts.only(group.resources.__contains__)):
                continue
            obstacles: list[Obstacle] = []
            choice, following = self._choose(pod_sets, group, wanted, start.get((index, number), 0), result, obstacles)
            if choice is None:
                result.obstacles = obstacles
                return None
            if choice.worst.mode is not Mode.FIT:
                result.obstacles += obstacles
            if following < len(group.flavors):
                progress[index, number] = following
            for name, fit in choice.fits.items():
                key = FlavorResource(choice.flavor, name)
                flavors[name] = choice.flavor
                result.usage[key] = result.usage.get(key, 0) + wanted[name]
                result.borrowing = max(result.borrowing, fit.borrowing)
                if fit.mode is not Mode.FIT:
                    result.short.add(key)
        result.progress |= progress
        return flavors

    def _choose(
        self,
        pod_sets: list[PodSetRequest],
        group: ResourceGroup,
        wanted: Resources,
        first: int,
        result: Assignment,
        obstacles: list[Obstacle],
    ) -> tuple[_Choice | None, int]:
        """The best flavor of one resource group, and the index of the first flavor that was not tried."""
        best: _Choice | None = None
        for following, name in enumerate(group.flavors[first:], first + 1):
            if mismatch := self._mismatch(pod_sets, self._flavors.get(name), group):
                obstacles.append(mismatch)
                continue
            fits = {}
            for resource in sorted(wanted):
                key = FlavorResource(name, resource)
                needed, available = result.usage.get(key, 0) + wanted[resource], max(self._node.available(key), 0)
                fits[resource] = self._fit(key, needed, available)
                if needed > available:
                    obstacles.append(Shortfall(pod_sets[0].name, key, needed, available, self._node.maximum(key)))
            choice = _Choice(name, fits, min(fits.values(), key=self._rank))
            if self._ends_search(choice.worst):
                return choice, following
            if choice.worst.mode is not Mode.NO_FIT and (not best or self._rank(choice.worst) > self._rank(best.worst)):
                best = choice
        return best, len(group.flavors)

    def _mismatch(self, pod_sets: list[PodSetRequest], flavor: ResourceFlavor, group: ResourceGroup) -> Obstacle | None:
        for pod_set in pod_sets:
            kept = pod_set.booked.flavors if pod_set.booked else NO_LABELS
            if any(kept.get(resource, flavor.key.name) != flavor.key.name for resource in group.resources):
                return FlavorKept(pod_set.name, flavor.key.name)
            found = matching.topology_mismatch(pod_set, flavor, group, self._flavors.topologies, self._topology_implied)
            if found := found or matching.mismatch(pod_set, flavor):
                return found
        return None

    def _fit(self, key: FlavorResource, needed: int, available: int) -> _Fit:
        node = self._node
        lender = node.lender(key, needed)
        if needed <= available:
            return _Fit(Mode.FIT, lender.height)
        is_entitled = needed <= node.quota(key).nominal or lender.parent is not None
        if needed > node.maximum(key) or not (is_entitled or self._preemptor.may_borrow):
            return _Fit(Mode.NO_FIT)
        victims = self._preemptor.victims({key: needed}, [key], lambda _: True)
        if not victims:
            return _Fit(Mode.NO_VICTIMS, lender.height)
        preemption.release(victims)
        borrowing = node.lender(key, needed).height
        preemption.restore(victims)
        return _Fit(Mode.PREEMPT if any(victim.queue is node for victim in victims) else Mode.RECLAIM, borrowing)

    def _rank(self, fit: _Fit) -> tuple[int, int, int]:
        """Ranks how well a flavor fits. Higher is better."""
        viability = min(fit.mode, Mode.PREEMPT)
        if self._queue.fungibility.avoid_borrowing:
            return viability, -fit.borrowing, fit.mode
        return viability, fit.mode, -fit.borrowing

    def _ends_search(self, fit: _Fit) -> bool:
        policy = self._queue.fungibility
        is_good_enough = fit.mode is Mode.FIT or (fit.mode >= Mode.PREEMPT and policy.stop_at_preemption)
        return is_good_enough and (policy.stop_at_borrowing or not fit.borrowing)


def topology_groups(pod_sets: Sequence[PodSetRequest]) -> list[list[int]]:
    """The pod sets' indexes, with those of one topology group together."""
    groups: dict[int | str, list[int]] = {}
    for index, pod_set in enumerate(pod_sets):
        groups.setdefault((pod_set.topology and pod_set.topology.group) or index, []).append(index)
    return list(groups.values())
