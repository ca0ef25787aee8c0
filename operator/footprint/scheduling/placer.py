"""Placing pods one after another, in one order."""

import dataclasses
from copy import copy
from dataclasses import dataclass, field
from enum import Enum, auto
from random import Random
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.model import Key, Pod
from footprint.core.resources import CPU
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.cycle import Cycle, nodes_of
from footprint.scheduling.filter import Doubt, Rejection, Unseen
from footprint.scheduling.margin import Margin
from footprint.scheduling.preemption import Preemption, Preemptor
from footprint.scheduling.priority import HIGHEST_USER_PRIORITY, priority_of, ranks_below
from footprint.scheduling.records import PRIORITY_CLASS
from footprint.scheduling.scores.chance import pick, sample
from footprint.scheduling.scores.ranking import Ranking

MAX_STEPS = 10_000  # placements in one order; pods that do not affect each other go many to a step
_WORK_PER_STEP = 70


class Packing(Enum):
    """Which of the feasible nodes a pod goes to."""

    BY_SCORE = auto()  # as the scheduler chooses
    TIGHT = auto()  # the fullest
    ANY = auto()  # whatever the scores


class DoubtfulNodes(Enum):
    """What to do with the nodes that may or may not take a pod."""

    AVOID = auto()
    USE = auto()


class Detail(Enum):
    """How much the caller needs to know of the pods that are placed."""

    PODS = auto()  # each is on its node, and counted in the cluster
    COUNT = auto()  # only how many; the placer must not be used afterwards


@dataclass(frozen=True, slots=True)
class Demand:
    """Pods that are alike, and want nodes."""

    pod: Pod
    count: int
    among: NodeSet = -1  # the nodes that they may use; by default, all
    one_on_each: bool = False  # as for a DaemonSet
    may_preempt: bool = True


class Nominated(Rejection):
    """The room on the nodes is held for pods that have preempted others."""


class Stall(NamedTuple):
    """Why the next pod of a demand fits on no node."""

    among: NodeSet  # the nodes that were asked
    allowed: NodeSet  # those of them that no lasting rejection rules out
    rejections: list[Rejection]  # in the order of the filters


@dataclass
class Placed:
    """What came of one demand."""

    demand: Demand
    count: int = 0
    pods: list[Pod] = field(default_factory=list)  # on their nodes; each stands for its `copies`
    preemptions: list[Preemption] = field(default_factory=list)
    stall: Stall | None = None  # None where all are placed, or MAX_STEPS was reached
    doubts: list[Doubt] = field(default_factory=list)  # those that kept more pods from being placed

    @property
    def missing(self) -> int:
        return self.demand.count - self.count


class Placer:
    """Places pods on nodes, one demand after another.

    It counts those pods in the cluster, so use it in a fork, and change nothing else meanwhile. Of equally good
    nodes it takes the first by name. Given a `chance`, it draws one, and scores only part of a large cluster, as the
    scheduler does.
    """

    def __init__(
        self,
        cluster: Cluster,
        margin: Margin | None = None,
        *,
        packing: Packing = Packing.BY_SCORE,
        doubtful: DoubtfulNodes = DoubtfulNodes.AVOID,
        chance: Random | None = None,
    ) -> None:
        self._cluster, self._margin, self._packing, self._chance = cluster, margin, packing, chance
        self._uses_doubtful = doubtful is DoubtfulNodes.USE
        self._ranking: Ranking | None = None
        self._cycle: Cycle | None = None
        self._settled: set[Key] = set()
        self.steps = 0

    def prepare(self, demand: Demand) -> Cycle:
        """The filters for a demand's pod, which stay current until the next demand."""
        cycle, pod = self._cycle, demand.pod
        if cycle is None or cycle.pod is not pod or cycle.is_stale:
            self._settled.add(pod.key)
            cycle = self._cycle = Cycle(self._cluster, pod, cycle, self._settled)
            if self._margin:
                self._margin.observe(cycle, demand.among)
        return cycle

    def feasible(self, demand: Demand) -> NodeSet:
        """The nodes that can take the demand's next pod without preemption."""
        cycle = self.prepare(demand)
        return cycle.feasible(demand.among if self._uses_doubtful else demand.among & ~nodes_of(cycle.doubts))

    def best(self, demand: Demand) -> NodeSet:
        """The feasible nodes that share the highest score for the demand's next pod."""
        return self._best_of(demand.pod, self._candidates(demand, self.feasible(demand)))

    def add(self, pod: Pod) -> None:
        """Counts a pod on the node that it has, whether it fits there or not."""
        self._count(pod, 1)

    def remove(self, pod: Pod) -> None:
        """Takes a bound pod off its node."""
        self._count(pod, -1)

    def notice(self, pod: Pod, sign: int) -> None:
        """Learns of a pod that the caller is about to put on its node in the cluster, or with a sign of -1 take off."""
        if self._cycle:
            self._cycle.count(pod, sign)
        if self._ranking:
            self._ranking.count(pod, sign)

    def assign(self, demand: Demand, feasible: NodeSet) -> Pod:
        """Chooses the node of a demand's pod, and reserves its volumes and devices. The caller counts it there."""
        cycle = self.prepare(demand)
        return self._reserved(cycle, replace(cycle.pod, node=self._choose(demand, feasible)))

    def place(self, demand: Demand, detail: Detail = Detail.PODS) -> Placed:
        """Places as many of the demand's pods as fit."""
        result, preemptor = Placed(demand), None
        while result.missing and self.steps < MAX_STEPS:
            self._cluster.effort.spend(_WORK_PER_STEP)
            cycle, feasible = self.prepare(demand), self.feasible(demand)
            if feasible and detail is Detail.COUNT and cycle.is_local:
                demand = self._fill(cycle, demand, feasible, result)
                continue
            if feasible:
                node = self._choose(demand, feasible)
                copies = min(
                    max(result.missing // feasible.bit_count(), 1), 1 if demand.one_on_each else cycle.room(node)
                )
            else:
                if preemptor is None or preemptor.cycle is not cycle:
                    preemptor = self._preemptor(cycle, demand)
                if preemptor is None or (preemption := self._preempt(preemptor, demand)) is None:
                    result.stall, result.doubts = self.stall(demand), self._doubts(cycle, demand)
                    break
                result.preemptions.append(preemption)
                node, copies = preemption.node, 1
            self._assume(cycle, node, copies, result)
            if demand.one_on_each:
                demand = dataclasses.replace(demand, among=demand.among & ~self._cluster.nodes.bit(node))
        return result

    def stall(self, demand: Demand) -> Stall:
        """What rules out each node for the demand's next pod."""
        cycle, among = self.prepare(demand), demand.among & self._cluster.nodes.all
        held = cycle.nominated_nodes & ~nodes_of(cycle.passing) & ~cycle.feasible(among)
        rejections = (*cycle.lasting, *cycle.passing, Nominated(nodes=held))
        return Stall(among, among & cycle.allowed, [copy(item) for item in rejections if item.nodes & among])

    def _choose(self, demand: Demand, feasible: NodeSet) -> str:
        nodes, among = self._cluster.nodes, self._candidates(demand, feasible)
        if demand.one_on_each or not among & (among - 1):
            return nodes.first(among, reverse=self._packing is Packing.TIGHT)
        if self._packing is Packing.TIGHT:  # of equally full nodes, a pod fills more of a small one
            return nodes.first(
                nodes.allocatable(CPU).lowest(self._cluster.loads.emptiness().lowest(among)), reverse=True
            )
        if self._packing is Packing.BY_SCORE:
            among = self._best_of(demand.pod, sample(nodes, among, self._chance) if self._chance else among)
        return pick(nodes, among, self._chance) if self._chance else nodes.first(among)

    def _candidates(self, demand: Demand, feasible: NodeSet) -> NodeSet:
        """A pod that has preempted others goes to that node if it can, whatever the scores."""
        return feasible & self._cluster.nodes.bit(demand.pod.nominated) or feasible

    def _best_of(self, pod: Pod, nodes: NodeSet) -> NodeSet:
        if not nodes & (nodes - 1):
            return nodes
        if self._ranking is None or not self._ranking.serves(pod):
            self._ranking = Ranking(self._cluster, pod)
        return self._ranking.best(nodes)

    def _fill(self, cycle: Cycle, demand: Demand, feasible: NodeSet, result: Placed) -> Demand:
        """Gives each node all that it can take, and tells only the filters. Returns the demand that is left."""
        if demand.one_on_each or feasible.bit_count() >= result.missing:
            result.count += min(feasible.bit_count(), result.missing)
            return dataclasses.replace(demand, among=demand.among & ~feasible)
        for node in self._cluster.nodes.names(feasible):
            copies = min(cycle.room(node), result.missing)
            pod = replace(demand.pod, node=node, copies=copies)
            cycle.count(pod, 1)
            result.pods.append(pod)
            result.count += copies
            if not result.missing:
                break
        self.steps += 1
        return demand

    def _assume(self, cycle: Cycle, node: str, copies: int, result: Placed) -> None:
        key = cycle.pod.key._replace(name=self._cluster.new_name())
        pod = self._reserved(cycle, replace(cycle.pod, key=key, node=node, copies=copies))
        self._count(pod, 1)
        result.pods.append(pod)
        result.count += copies
        self.steps += 1

    def _reserved(self, cycle: Cycle, pod: Pod) -> Pod:
        pod = replace(pod, accepted=True, nominated="", started="")
        for each in cycle.filters:
            pod = each.reserve(pod)
        return pod

    def _count(self, pod: Pod, sign: int) -> None:
        self.notice(pod, sign)
        self._cluster.assume(pod, sign)

    def _preemptor(self, cycle: Cycle, demand: Demand) -> Preemptor | None:
        if not (demand.may_preempt and cycle.allowed & demand.among) or demand.pod.spec.placement.node_name:
            return None
        value, may_preempt = priority_of(self._cluster, demand.pod.spec)
        if value is None and self._uses_doubtful and not self._cluster.knows_all(PRIORITY_CLASS):
            value = HIGHEST_USER_PRIORITY
        return Preemptor(cycle, value) if may_preempt and value is not None else None

    def _preempt(self, preemptor: Preemptor, demand: Demand) -> Preemption | None:
        cycle, among = preemptor.cycle, demand.among
        if cycle.feasible(among):  # only nodes that are in doubt, which the scheduler may well use
            return None
        among &= -1 if self._uses_doubtful else ~nodes_of(cycle.doubts)
        nominated = among & self._cluster.nodes.bit(demand.pod.nominated)
        preemption = (preemptor.best(nominated) if nominated else None) or preemptor.best(among)
        for victim in preemption.victims if preemption else ():
            self.remove(victim)
        return preemption

    def _doubts(self, cycle: Cycle, demand: Demand) -> list[Doubt]:
        cluster, spec, usable = self._cluster, demand.pod.spec, cycle.allowed & demand.among
        if self._uses_doubtful or not usable:
            return []
        usable = cycle.feasible(usable) or usable
        doubts = [
            dataclasses.replace(doubt, nodes=doubt.nodes & usable) for doubt in cycle.doubts if doubt.nodes & usable
        ]
        is_priority_unknown = priority_of(cluster, spec).value is None and not cluster.knows_all(PRIORITY_CLASS)
        if is_priority_unknown and not cycle.feasible(usable) and ranks_below(cluster, HIGHEST_USER_PRIORITY):
            doubts.append(Unseen(PRIORITY_CLASS, spec.priority_class))
        return doubts
