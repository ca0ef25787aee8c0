"""Simulates a rolling update, step by step."""

from collections import defaultdict
from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.model import Key, Pod, Rollout
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.kinds.labels import revision_label
from footprint.scheduling import Demand, Placer, Stall
from footprint.scheduling.margin import Margin
from footprint.scheduling.outcome import plainly_fit
from footprint.scheduling.placer import Detail, DoubtfulNodes
from footprint.simulate.apply import in_order_of_staying
from footprint.workloads.demands import NEW_REVISION, new_pods, next_pod, ordinal, wanted_by, with_ordinal
from footprint.workloads.view import Group, View

MAX_PLAYED = 500  # new pods; a larger rollout that gets so far is taken to finish


def play(old: int, new: int, count: int, floor: int, remove: Callable[[int], None], add: Callable[[int], int]) -> bool:
    """Simulates the controller: old pods go while `floor` pods remain, and new ones come while there is room.

    `add` is told how many pods there are, and returns how many it adds. Returns whether `count` new ones are reached.
    """
    while new < count:
        if (leaving := old - max(floor - new, 0)) > 0:
            remove(leaving)
            old -= leaving
        if not (added := add(old + new)):
            return False
        new += added
    return True


class Stalled(NamedTuple):
    demand: Demand
    stall: Stall
    pods: int  # how many there are by then


def is_outdated(pod: Pod, successor: Pod, workload: Key) -> bool:
    """Whether a pod is of another revision than the next pod."""
    name = revision_label(workload)
    if name in pod.labels:
        return pod.labels[name] != successor.labels[name]
    return scheduler.need_of(pod.spec) != scheduler.need_of(successor.spec)


def play_on_nodes(
    cluster: Cluster, view: View, update: Rollout, margin: Margin, outdated: list[Pod] | None = None
) -> Stalled | None:
    """Simulates the update that is under way, or else the next, and returns where it stalls.

    None if it finishes.

    What cannot be known is taken to go well, so a stall is never only a doubt. Give the `outdated` pods where the
    update has only just begun, so that their labels do not show it yet.
    """
    group = view.groups[0]
    successor = next_pod(cluster, group, "" if update.under_way and outdated is None else NEW_REVISION)
    bound = [pod for pod in group.pods if pod.accepted and not pod.terminating]
    old = [pod for pod in bound if not update.under_way or is_outdated(pod, successor, view.key)]
    if outdated is not None:
        old = [pod for pod in outdated if pod.accepted and not pod.terminating]
    is_alike = not any(volume.by_ordinal for volume in successor.volumes) and group.empty_nodes is None
    if is_alike and plainly_fit(cluster, [Demand(successor, 2 * group.count - len(bound))], margin):
        return None
    with cluster.fork():
        placer = Placer(cluster, margin, doubtful=DoubtfulNodes.USE)
        for pod in view.pods:
            if pod.terminating and pod.node and not update.overdue:
                placer.remove(pod)
        if not update.under_way:  # the next one begins when all pods of this revision run
            for wanted in wanted_by(cluster, view):
                placed = placer.place(wanted.demand)
                if placed.missing and group.empty_nodes is None:
                    return None
                old += placed.pods
        if group.empty_nodes is not None:
            return _on_each_node(cluster, placer, successor, old, surges=not update.unavailable)
        return _Replacing(cluster, placer, view.key, group, successor, old, update).run(len(bound) - len(old))


def _on_each_node(cluster: Cluster, placer: Placer, successor: Pod, old: list[Pod], *, surges: bool) -> Stalled | None:
    """Simulates a DaemonSet's update, in which each new pod needs the node of the old one.

    On a node where the pod no longer belongs, the old one just goes.
    """
    nodes, placement = cluster.nodes, successor.spec.placement
    old = old if surges else old[:MAX_PLAYED]
    among = nodes.set_of(pod.node for pod in old) & nodes.selected_by(placement)
    for tainted in nodes.untolerated(placement.tolerations).values():
        among &= ~tainted
    for pod in () if surges else old:
        placer.remove(pod)
    demand = Demand(successor, among.bit_count(), among, one_on_each=True)
    stall = placer.place(demand, Detail.COUNT).stall
    return stall and Stalled(demand, stall, len(old))


class _Replacing:
    """The old pods of a Deployment or a StatefulSet, as they give way to new ones."""

    def __init__(
        self, cluster: Cluster, placer: Placer, key: Key, group: Group, successor: Pod, old: list[Pod], update: Rollout
    ) -> None:
        self._cluster, self._placer, self._key, self._group = cluster, placer, key, group
        self._successor, self._update = successor, update
        self._old = {pod.key: pod for pod in in_order_of_staying(key, old)}
        self._by_node: defaultdict[str, list[Key]] = defaultdict(list)
        for pod in self._old.values():
            self._by_node[pod.node].append(pod.key)
        self._doubled: list[str] = []  # nodes that have had a new pod
        self._vacated: list[Pod] = []
        self._new = 0
        self._stalled: Stalled | None = None

    def run(self, new: int) -> Stalled | None:
        count, old = self._group.count, sum(pod.copies for pod in self._old.values())
        self._new = new = max(new, 0)
        play(old, new, min(count, new + MAX_PLAYED), self._update.floor(count), self._remove, self._add)
        return self._stalled

    def _remove(self, pods: int) -> None:
        while pods:
            pod = self._old.pop(self._next_to_go())
            if pod.key in self._cluster.loads.on(pod.node).pods:  # or else a new pod has preempted it
                self._placer.remove(pod)
            self._vacated.append(pod)
            if pod.copies > pods:
                self._old[pod.key] = rest = replace(pod, copies=pod.copies - pods)
                self._placer.add(rest)
            pods -= min(pod.copies, pods)

    def _next_to_go(self) -> Key:
        """Returns the old pod that the controller would delete next.

        A ReplicaSet first gives up a pod that shares its node with another of the same Deployment.
        """
        while self._doubled and self._key.kind == "Deployment":
            neighbours = [key for key in self._by_node[self._doubled.pop()] if key in self._old]
            if neighbours:
                return neighbours[-1]
        return next(reversed(self._old))

    def _add(self, pods: int) -> int:
        demand = self._demand(pods)
        placed = self._placer.place(demand)
        if placed.stall and not placed.count:
            self._stalled = Stalled(demand, placed.stall, pods)
        self._doubled += (pod.node for pod in placed.pods)
        self._new += placed.count
        return placed.count

    def _demand(self, pods: int) -> Demand:
        count = self._group.count
        if not any(volume.by_ordinal for volume in self._successor.volumes):
            return Demand(self._successor, max(min(self._update.peak(count) - pods, count - self._new, MAX_PLAYED), 1))
        if self._vacated:  # a StatefulSet's pod comes back with its ordinal, and so with its claims
            return Demand(with_ordinal(self._successor, self._key, ordinal(self._vacated.pop())), 1)
        running = [pod for pod in self._group.pods if pod.accepted and not pod.terminating]
        return new_pods(self._cluster, self._group, 1, running)[0]
