"""One workload's update, played alone against what is bound now. This is what its Footprint says of a rollout."""

import dataclasses
from typing import NamedTuple

from footprint.core.model import Key, Pod, Rollout
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.scheduling.margin import Margin
from footprint.scheduling.outcome import plainly_fit
from footprint.scheduling.placer import Demand, Detail, Placer, Stall
from footprint.simulate.changes import Update
from footprint.simulate.controllers.base import Controller
from footprint.simulate.controllers.choice import controller_for, outdated_in_update
from footprint.simulate.fates import Unplaced, shortfall_of
from footprint.simulate.play import Play, Scope
from footprint.workloads.demands import NEW_REVISION, next_pod
from footprint.workloads.view import Group, View


class Stalled(NamedTuple):
    demand: Demand
    stall: Stall
    pods: int  # how many there are by then


def play_update(cluster: Cluster, view: View, update: Rollout, margin: Margin) -> Stalled | None:
    """Plays the update that is under way, or else the next, and returns where it stalls. None if it finishes.

    What cannot be known is taken to go well, so a stall is never only a doubt.
    """
    group = view.groups[0]
    successor = next_pod(cluster, group, "" if update.under_way else NEW_REVISION)
    bound = [pod for pod in group.pods if pod.accepted and not pod.terminating]
    is_alike = not any(volume.by_ordinal for volume in successor.volumes) and group.empty_nodes is None
    if (
        is_alike
        and not update.avoids_old
        and plainly_fit(cluster, [Demand(successor, 2 * group.count - len(bound))], margin)
    ):
        return None
    if is_alike and not (update.under_way or update.keeps_old) and _swaps_one_by_one(cluster, group, successor, margin):
        return None
    with cluster.fork():
        play = Play(cluster, None, Scope.ONE_WORKLOAD, margin)
        leaving = [pod for pod in view.pods if pod.terminating and not update.overdue]
        for pod in (*leaving, *(pod for pod in group.pods if not (pod.node or pod.terminating))):
            play.remove(pod)  # one that waits is made anew, without what the scheduler has recorded of it
        pods = [pod for pod in group.pods if cluster.get(pod.key)]
        if not update.under_way and (len(pods) < group.count or group.missing):
            present = _run(play, view, pods, frozenset())  # the next update begins when all these pods run
            if shortfall_of(present, {}) and group.empty_nodes is None:
                return None
            for pod in list(play.scheduler.waiting.values()):
                play.remove(pod)
            present.is_retired, pods = True, list(present.pods.values())
        outdated = outdated_in_update(cluster, view) if update.under_way else frozenset(pod.key for pod in pods)
        controller = _run(play, view, pods, outdated)
        shortfall = shortfall_of(controller, {})
        if shortfall is None or not isinstance(shortfall.obstacle, Unplaced):
            return None
        demand = shortfall.obstacle.demand
        return Stalled(demand, play.scheduler.placer.stall(demand), shortfall.running)


def _swaps_one_by_one(cluster: Cluster, group: Group, successor: Pod, margin: Margin) -> bool:
    """Whether one pod more than the group wants fits, and each old pod leaves room for a new one.

    Where only resources decide, the update then finishes in any order, and a large one need not be played.
    """
    spec, placement = successor.spec, successor.spec.placement
    if spec.host_ports or successor.volumes or placement.pod_affinity or placement.anti_affinity or placement.spread:
        return False
    bound = [pod for pod in group.pods if pod.accepted and not pod.terminating]
    demand = Demand(successor, max(group.count - len(bound), 0) + 1, may_preempt=False)
    with cluster.fork():
        placer, need = Placer(cluster, margin), scheduler.need_of(spec)
        cycle = placer.prepare(demand)
        if not cycle.is_local:
            return False
        for pod in {(pod.node, pod.spec): pod for pod in bound}.values():
            old = scheduler.need_of(pod.spec)
            cycle.count(pod, -1)
            leaves_room = old.at_least(need) == old and cycle.feasible(cluster.nodes.bit(pod.node))
            cycle.count(pod, 1)
            if not leaves_room:
                return False
        return not placer.place(demand, Detail.COUNT).missing


def _run(play: Play, view: View, pods: list[Pod], outdated: frozenset[Key]) -> Controller:
    group = dataclasses.replace(view.groups[0], pods=pods)
    play.register(controller := controller_for(play, view, group, Update(view.key, outdated)))
    controller.start()
    play.timeline.run()
    return controller
