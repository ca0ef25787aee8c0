"""Whether one request can start in the queues as they stand: whole or in part, and with or without preemption."""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from footprint.core.effort import Effort
from footprint.core.resources import PODS
from footprint.kueue.charges import FairStrategy
from footprint.kueue.classic_preemption import ClassicPreemptor
from footprint.kueue.fair_sharing import FairPreemptor
from footprint.kueue.flavors import Assigner, Assignment, Flavors, Progress
from footprint.kueue.preemption import Victim, release, restore
from footprint.kueue.records import FlavorResource
from footprint.kueue.results import Entry, Obstacle, PodSetRequest
from footprint.kueue.topology import TopologyNodes
from footprint.kueue.tree import QuotaNode

MAX_PASSES = 64  # over the flavors; a resource group has no more flavors than this


_WORK_PER_FLAVOR = 25  # for one pod set


class Queues(NamedTuple):
    """The quota trees and the nodes in one state, and the rules by which Kueue admits to them."""

    tree: Mapping[str, QuotaNode]  # by ClusterQueue
    nodes: TopologyNodes
    flavors: Flavors
    strategies: tuple[FairStrategy, ...]  # empty without fair sharing
    effort: Effort


class Attempt(NamedTuple):
    starts: bool
    assignment: Assignment
    victims: Sequence[Victim] = ()


def attempt(entry: Entry, queues: Queues) -> Attempt:
    """Tries to admit one entry, whole or in part. It changes nothing."""
    return _Attempts(entry, queues).run()


def has_quota(node: QuotaNode, result: Attempt) -> bool:
    """Whether the queue has all that the attempt uses, once its victims have gone."""
    release(result.victims)
    fits = all(amount <= max(node.available(key), 0) for key, amount in result.assignment.usage.items())
    restore(result.victims)
    return fits


class _Attempts:
    def __init__(self, entry: Entry, queues: Queues) -> None:
        node = queues.tree[entry.request.cluster_queue]
        assert node.queue
        self._node, self._nodes, self._pod_sets = node, queues.nodes, entry.request.pod_sets
        self._effort, self._work = queues.effort, _WORK_PER_FLAVOR * (len(node.queue.flavors) + 1) * len(self._pod_sets)
        self._preemptor = (
            FairPreemptor(node, entry, queues.effort, queues.strategies)
            if queues.strategies
            else ClassicPreemptor(node, entry, queues.effort)
        )
        self._assigner = Assigner(node, node.queue, queues.flavors, self._preemptor)

    def run(self) -> Attempt:
        """Makes passes over the flavors until one admits the request.

        Where a pass stopped at a flavor and then came to nothing, Kueue goes on from the next flavor.
        """
        first = whole = self._try(0, {})
        start: Progress = {}
        for _ in range(MAX_PASSES):
            found = whole if whole.starts else self._largest_part(start)
            if found and has_quota(self._node, found):
                return found
            if not (start := (found or whole).assignment.progress):
                break
            whole = self._try(0, start)
            known = first.assignment.obstacles
            known += [obstacle for obstacle in whole.assignment.obstacles if obstacle not in known]
        return Attempt(False, first.assignment)

    def _largest_part(self, start: Progress) -> Attempt | None:
        spare = sum(map(_spare, self._pod_sets))
        cut = bisect_left(range(spare + 1), True, lo=1, key=lambda cut: self._try(cut, start).starts)
        return self._try(cut, start) if cut <= spare else None

    def _try(self, cut: int, start: Progress) -> Attempt:
        """Tries to admit `cut` fewer pods, taken from the pod sets in proportion to what each can spare."""
        self._effort.spend(self._work)
        spare = sum(map(_spare, self._pod_sets)) or 1
        counts = [pod_set.count - _spare(pod_set) * cut // spare for pod_set in self._pod_sets]
        assignment = self._assigner.assign(self._pod_sets, counts, start)
        if not assignment.possible:
            return Attempt(False, assignment)

        def misfit(victims: Sequence[Victim]) -> Obstacle | None:
            return self._nodes.misfit(assignment.pod_sets, [victim.kueue_workload.key for victim in victims])

        if not assignment.short:
            if not (obstacle := misfit(())):
                return Attempt(True, assignment)
            assignment.obstacles.append(obstacle)
            assignment.short = {
                FlavorResource(flavor, resource)
                for pod_set in assignment.pod_sets
                for resource, flavor in pod_set.flavors.items()
            }
        # Kueue leaves the quota on `pods` out of its search for victims, and checks that only afterwards.
        usage = {key: amount for key, amount in assignment.usage.items() if key.resource != PODS}
        victims = self._preemptor.victims(usage, assignment.short, lambda victims: not misfit(victims))
        return Attempt(bool(victims), assignment, victims)


def _spare(pod_set: PodSetRequest) -> int:
    return 0 if pod_set.min_count is None else max(pod_set.count - pod_set.min_count, 0)
