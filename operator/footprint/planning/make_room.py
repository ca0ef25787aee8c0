"""The fewest evictions that let a waiting workload start, with every evicted pod coming back."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from heapq import heappop, heappush
from itertools import accumulate, combinations, islice
from typing import NamedTuple

from footprint.api.common import Type
from footprint.api.workload import FootprintStatus
from footprint.core.model import Key, Pod
from footprint.core.resources import show, total
from footprint.core.rules import resize, scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.kueue.status import admitted_view
from footprint.planning.confirm import evicting, harms, plays_for, settled, shortage
from footprint.planning.moves import Eviction, Rehearsal, Scarcity, Staying, Stranded, rehearsals, replacement, why_not
from footprint.planning.pins import Pins
from footprint.planning.prediction import resume
from footprint.scheduling.cycle import Cycle
from footprint.scheduling.filters.resources import Insufficient
from footprint.scheduling.placer import Demand, Placer
from footprint.simulate.changes import Change, Release, Uncordon, updates_in
from footprint.simulate.fates import Fate, Unplaced
from footprint.simulate.settle import Settlement, settle
from footprint.workloads.demands import wanted_by

_MAX_SUBSETS = 1000  # of one size on one node; the largest pods come first
_OPTIONS_PER_SIZE = 3
_MAX_FAILURES = 200


class RoomPlan(Type, frozen=True):
    cordon: tuple[str, ...]
    evict: tuple[Eviction, ...]
    why_none: str = ""  # empty where there is a plan
    stay: tuple[Staying, ...] = ()  # only where there is none


class _Option(NamedTuple):
    """Pods whose eviction lets one node take a waiting pod. Options sort best first."""

    size: int
    minus_gain: float  # of waiting pods that the node then takes
    minus_choice: int  # of nodes that the pickiest victim has
    node: str
    victims: tuple[Key, ...] = ()  # none while the options of this size are yet to be looked for


def make_room(cluster: Cluster, changes: Sequence[Change], workload: Key, status: FootprintStatus) -> RoomPlan:
    """Plans for one workload, whose report has this status. If it is a manifest, it is applied after the plan."""
    if status.verdict in ("Rejected", "OverQuota", "NoNodeFits"):
        return RoomPlan((), (), f"moving pods would not help: {status.message}")
    update = updates_in(changes).get(workload)
    others = [
        Release(tuple(each for each in change.updates if each is not update)) if isinstance(change, Release) else change
        for change in changes
    ]
    free_now = {name: cluster.loads.free(name).total(cluster.nodes.all) for name in cluster.nodes.resources()}
    with settled(cluster, others, but=[workload]) as running:
        before, after = [resume(cluster, [workload] if update else ())], [Release((update,))] if update else []
        with settle(cluster, [*before, *after]) as settlement:
            waiting = {key: fate for key, fate in settlement.fates.items() if fate.shortfalls}
        shortfalls = waiting.pop(workload, Fate()).shortfalls
        if status.verdict == "Ok" and not shortfalls:
            return RoomPlan((), ())
        view = admitted_view(cluster, workload)
        demands = [each.demand for each in wanted_by(cluster, view)] if view else []
        demands = demands or [each.obstacle.demand for each in shortfalls if isinstance(each.obstacle, Unplaced)]
        demands = [dataclasses.replace(demand, may_preempt=False) for demand in demands]
        if lacking := _lacking_in_all(cluster, demands, free_now):
            return RoomPlan((), (), lacking)
        pins = Pins(cluster, running)
        while True:
            search = _Search(cluster, demands, pins)
            plan, pods = search.run(), search.victims
            if plan.why_none or not pods:
                return plan if plan.why_none else RoomPlan((), (), f"moving pods would not help: {status.message}")
            cordon, *evictions = evicting(plan.cordon, pods)
            steps = [cordon, *before, *evictions, Uncordon(plan.cordon), *after]
            with settle(cluster, steps, most_plays=plays_for(pods)) as settlement:
                found, why = harms(settlement), _why_not_started(settlement, workload, waiting)
            if not pins.learn(pods, found):
                why = next((f"{key} would be harmed: {harm}" for key, harm in found.items()), why)
                return RoomPlan((), (), why) if why else plan


def _why_not_started(settlement: Settlement, workload: Key, waiting: Mapping[Key, Fate]) -> str:
    """Why the workload lacks pods even after a plan, or an empty string."""
    if not settlement.fates.get(workload, Fate()).shortfalls:
        return ""
    for key, before in waiting.items():
        if (after := settlement.fates.get(key)) and (after.odds is not before.odds or after.running > before.running):
            return f"{key} waits too, and may take the room that is made"
    return f"even once there is room, {shortage(settlement, workload)}"


def _lacking_in_all(cluster: Cluster, demands: Sequence[Demand], free_now: Mapping[str, int]) -> str:
    ignored, nodes = cluster.settings.ignored_resources, cluster.nodes
    need = total(scheduler.need_of(demand.pod.spec, ignored) * demand.count for demand in demands)
    for name in sorted(need, key=lambda name: ("/" not in name, name)):
        if nodes.lists(name) and (free := cluster.loads.free(name).total(nodes.all)) < need[name]:
            when = " once other waiting pods have started" if free < free_now.get(name, 0) else ""
            wanted = f"{show(name, need[name])} {name}"
            return f"it needs {wanted} and all nodes together have {show(name, free)} free{when}"
    return ""


class _Search:
    """Finds a node for one waiting pod after another, each time by the fewest further evictions that hold."""

    def __init__(self, cluster: Cluster, demands: Sequence[Demand], pins: Pins) -> None:
        self._cluster, self._pins, self._scarcity = cluster, pins, Scarcity(cluster)
        self._demands = sorted(demands, key=lambda demand: -self._scarcity.weight(scheduler.need_of(demand.pod.spec)))
        self.victims: list[Pod] = []
        self._seated: list[Pod] = []  # the waiting pods, on the nodes that are meant for them
        self._stay: dict[str, str] = {}
        self._failures = 0

    def run(self) -> RoomPlan:
        for demand in self._demands:
            if not self._serve(demand):
                found, wanted = sum(pod.copies for pod in self._seated), sum(each.count for each in self._demands)
                why = f"moving pods makes room for only {found} of its {wanted} waiting pods" if found else ""
                stay = (Staying(*item) for item in sorted(self._stay.items()))
                return RoomPlan((), (), why or "no node can be cleared for it", tuple(stay))
        cordon, why = self._cordon(self.victims, rehearsals(len(self.victims)), self._demands)
        victims = (pod for pod in self.victims if pod.key in self._pins.running)
        return RoomPlan((), (), why) if why else RoomPlan(cordon, tuple(map(Eviction.of, victims)))

    def _serve(self, demand: Demand) -> bool:
        """Seats all pods of a demand, if it can."""
        options: list[_Option] = []
        outdated: NodeSet = -1
        while True:
            with self._cluster.fork():
                placer = self._as_planned()
                placed = placer.place(demand)
                self._seated += placed.pods
                if not placed.missing:
                    return True
                taken = self._cluster.nodes.set_of(pod.node for pod in placed.pods)
                among = demand.among & ~taken if demand.one_on_each else demand.among
                demand = dataclasses.replace(demand, count=placed.missing, among=among)
                cycle = placer.prepare(demand)
                if placed.count:  # the pods may have changed the answer for other nodes
                    outdated |= taken if cycle.is_local else -1
                options = sorted(each for each in options if not self._cluster.nodes.bit(each.node) & outdated)
                for node in self._cluster.nodes.names(outdated & cycle.allowed & among):
                    heappush(options, _Option(self._fewest(cycle, node), -float("inf"), 0, node))
                option = self._next_option(options, demand)
            if option is None or self._failures > _MAX_FAILURES:
                return False
            outdated = self._cluster.nodes.bit(option.node) if self._accept(option) else 0

    def _as_planned(self) -> Placer:
        placer = Placer(self._cluster)
        for pod in self.victims:
            placer.remove(pod)
        for pod in self._seated:
            placer.add(pod)
        return placer

    def _accept(self, option: _Option) -> bool:
        pods = self._cluster.loads.on(option.node).pods
        victims = self._scarcity.largest_first([*self.victims, *(pods[key] for key in option.victims)])
        # Long plans are rehearsed in full only once they are complete.
        why = (
            next(map(str, self._pins.beyond_retries(victims)), "")
            or self._cordon(victims, max(8 // len(victims), 1))[1]
        )
        if why:
            self._stay[option.node] = why
            self._failures += 1
        else:
            self.victims = victims
        return not why

    def _cordon(self, victims: list[Pod], times: int, then: Sequence[Demand] = ()) -> tuple[tuple[str, ...], str]:
        """The nodes to cordon so that the evictions hold, or else why they do not.

        Nodes that already have room for waiting pods are cordoned too, unless the evicted pods need them.
        """
        cleared, why = {pod.node for pod in victims}, ""
        for names in dict.fromkeys(map(tuple, map(sorted, (cleared | {pod.node for pod in self._seated}, cleared)))):
            if not (
                why := next(filter(None, (self._rehearse(number, names, victims, then) for number in range(times))), "")
            ):
                return names, ""
        return (), why

    def _rehearse(self, number: int, cordon: Sequence[str], victims: list[Pod], then: Sequence[Demand]) -> str:
        with self._cluster.fork():
            rehearsal = Rehearsal(self._cluster, number)
            rehearsal.cordon(cordon)
            if stranded := next(filter(None, map(rehearsal.move, victims)), None):
                return str(stranded)
            rehearsal.uncordon(cordon)
            if any(rehearsal.placer.place(demand).missing for demand in then):
                return "whether it fits after the best evictions found depends on where the pods land"
        return ""

    def _next_option(self, options: list[_Option], demand: Demand) -> _Option | None:
        while options:
            if (option := heappop(options)).victims:
                return option
            movable = self._movable(option.node, demand)
            found = sorted(self._options(option.node, option.size, movable, demand))
            for each in found[:_OPTIONS_PER_SIZE]:
                heappush(options, each)
            if option.size < len(movable):
                heappush(options, option._replace(size=option.size + 1))
        return None

    def _lacking(self, cycle: Cycle, node: str) -> dict[str, int]:
        """How much more of each resource a node must have free."""
        offered, used = self._cluster.nodes.known(node).allocatable, self._cluster.loads.on(node).reserved
        short = (each for each in cycle.passing if isinstance(each, Insufficient))
        return {
            each.resource: each.need - offered.get(each.resource, 0) + used.get(each.resource, 0)
            for each in short
            if each.nodes & self._cluster.nodes.bit(node)
        }

    def _held(self, pod: Pod) -> dict[str, int]:
        return scheduler.need_of(resize.scheduler_view(pod, self._cluster.settings.version))

    def _fewest(self, cycle: Cycle, node: str) -> int:
        """A number of evictions that a node needs at least."""
        held, fewest = [self._held(pod) for pod in self._cluster.loads.on(node).pods.values()], 1
        for name, lacking in self._lacking(cycle, node).items():
            freed = accumulate(sorted((each.get(name, 0) for each in held), reverse=True))
            fewest = max(fewest, 1 + sum(amount < lacking for amount in freed))
        return fewest

    def _movable(self, node: str, demand: Demand) -> dict[Pod, int]:
        """The pods of a node that could go elsewhere, with how many nodes would take each.

        It is empty, and the node is noted as one that stays, if they are not enough.
        """
        seated, others = {pod.key for pod in self._seated}, ~self._cluster.nodes.bit(node)
        movable, reasons = dict[Pod, int](), list[str]()
        with self._cluster.fork():
            placer = Placer(self._cluster)
            for pod in self._scarcity.largest_first(pod for pod in self._pins.tenants(node) if pod.key not in seated):
                if why := self._pins.of_pod(pod):
                    reasons.append(why)
                    continue
                placer.remove(pod)
                again = dataclasses.replace(replacement(pod), among=others)
                if choice := placer.feasible(again).bit_count():
                    movable[pod] = choice
                else:
                    reasons.append(str(Stranded(pod, why_not(self._cluster, placer.place(again)))))
                placer.add(pod)
            for pod in movable:
                placer.remove(pod)
            if placer.feasible(dataclasses.replace(demand, among=~others)):
                return movable
            why = (
                reasons[0]
                if reasons
                else why_not(self._cluster, placer.place(dataclasses.replace(demand, among=~others)))
            )
        self._stay.setdefault(node, why)
        return {}

    def _options(self, node: str, size: int, movable: dict[Pod, int], demand: Demand) -> Iterator[_Option]:
        if not movable:
            return
        cycle = Placer(self._cluster).prepare(demand)
        lacking, held = self._lacking(cycle, node), {pod: self._held(pod) for pod in movable}
        for victims in islice(combinations(movable, size), _MAX_SUBSETS):
            if any(sum(held[pod].get(name, 0) for pod in victims) < amount for name, amount in lacking.items()):
                continue
            for pod in victims:
                cycle.count(pod, -1)
            gain = min(cycle.room(node), demand.count) if cycle.passes(node) else 0
            for pod in victims:
                cycle.count(pod, 1)
            if gain:
                yield _Option(
                    size, -gain, -min(map(movable.__getitem__, victims)), node, tuple(pod.key for pod in victims)
                )
