"""Losing the nodes of one failure domain, and which workloads would not get their pods back."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from footprint.api.common import Type
from footprint.api.reasons import Problem
from footprint.autoscaling.nodes import findings as node_findings
from footprint.autoscaling.nodes.new_nodes import NodeTemplate, unplaced_beside
from footprint.autoscaling.nodes.pools import PoolSupply, pools_of
from footprint.core.model import Key, Pod, Taint
from footprint.core.model.kind import NODE
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import (
    COMPETES_FOR_ROOM,
    HELD_BY_DEAD_NODES,
    NO_NODE_LEFT,
    TOO_MANY_PLACEMENTS,
    failed_job,
)
from footprint.planning.casualties import Casualty, Setback, casualties
from footprint.planning.forecast import Forecast
from footprint.planning.replacements import Replacements
from footprint.scheduling import Demand, JointFit, Placed, place
from footprint.scheduling.outcome import assume_all
from footprint.simulate.pods import release_claims
from footprint.workloads.fit import stall_problems
from footprint.workloads.rejections import doubt_problems

_UNREACHABLE = Taint("node.kubernetes.io/unreachable", "", "NoSchedule")


class Outage(Type, frozen=True, kw_only=True):
    domain: str
    nodes: int
    pods: int  # that are lost, less static pods and those of DaemonSets
    stranded: tuple[Casualty, ...]  # workloads that would not get all their pods back
    at_risk: tuple[Casualty, ...]  # those that would only if something else happens, or of which it is not known


class _Lost(NamedTuple):
    """Lost pods of one workload that are alike."""

    workload: Key
    demand: Demand


class Outages:
    """Simulates the loss of one failure domain after another. It first gives all wanted pods what room there is."""

    def __init__(self, forecast: Forecast, label: str | None) -> None:
        forecast.start_everything()
        self._cluster, self._label, self._replacements = forecast.cluster, label, Replacements(forecast)
        nodes = self._cluster.nodes
        self.domains = {name: [name] for name in sorted(nodes)}
        if label:
            self.domains = {
                value: sorted(nodes.names(members)) for value, members in sorted(nodes.domains(label).items())
            }

    def of(self, domain: str) -> Outage:
        cluster, names = self._cluster, self.domains[domain]
        bound = [pod for name in names for pod in cluster.loads.on(name).pods.values()]
        lost = [pod for pod in bound if self._replacements.of(pod)[1] is not None]
        supply = _SupplyOutside(cluster, self._label, domain) if pools_of(cluster) else None
        with cluster.fork():
            for pod in bound:
                cluster.assume(pod, -1)
                if pod.spec.claims:
                    release_claims(cluster, pod)
            with cluster.fork():
                for name in names:
                    cluster.remove(Key(*NODE.id, "", name))
                setbacks = list(self._recover(lost, supply))
            setbacks += self._held_by_dead_nodes(names, lost, {setback.workload for setback in setbacks})
        stranded = [setback for setback in setbacks if setback.problem.verdict not in ("Ok", "Unknown")]
        known = {setback.workload for setback in stranded}
        return Outage(
            domain=domain,
            nodes=len(names),
            pods=sum(pod.copies for pod in lost),
            stranded=casualties(stranded),
            at_risk=casualties([setback for setback in setbacks if setback.workload not in known]),
        )

    def _recover(self, pods: list[Pod], supply: PoolSupply | None) -> Iterator[Setback]:
        """Places the pods' replacements, then those of the pods that they preempt, and so on."""
        cluster = self._cluster
        while pods:
            lost, never_made = self._replace(pods)
            yield from never_made
            if not cluster.nodes and not supply:
                yield from (Setback(item.workload, item.demand.count, NO_NODE_LEFT) for item in lost)
                return
            outcome = place(cluster, [item.demand for item in lost])
            yield from _doubts(cluster, lost, outcome)
            for item, count in zip(lost, outcome.left_to_chance, strict=True):
                if count and outcome.is_complete:  # otherwise it is stranded, below
                    yield Setback(item.workload, count, COMPETES_FOR_ROOM)
            if outcome.is_complete and not any(placed.preemptions for placed in outcome.placed):
                return
            results = assume_all(cluster, [item.demand for item in lost]).placed
            for item, placed in zip(lost, results, strict=True):
                self._replacements.note(item.workload, placed)
            short = [(item.workload, placed) for item, placed in zip(lost, results, strict=True) if placed.missing]
            yield from _shortfalls(cluster, short, supply)
            pods = [victim for placed in results for preemption in placed.preemptions for victim in preemption.victims]

    def _replace(self, pods: Sequence[Pod]) -> tuple[list[_Lost], list[Setback]]:
        counts, never_made = Counter[tuple[Key, Pod]](), []
        losses = Counter[Key]()
        for pod in pods:
            losses[self._replacements.of(pod)[0]] += pod.copies
        failures = {workload: failed_job(self._cluster.get(workload), count) for workload, count in losses.items()}
        for pod in pods:
            workload, successor = self._replacements.of(pod)
            successor = successor and (failures[workload] or successor)
            if isinstance(successor, Problem):
                never_made.append(Setback(workload, pod.copies, successor))
            elif successor is not None:
                counts[workload, successor] += pod.copies
        return [_Lost(workload, Demand(pod, count)) for (workload, pod), count in counts.items()], never_made

    def _held_by_dead_nodes(self, names: list[str], pods: list[Pod], known: set[Key]) -> list[Setback]:
        """Finds the pods that topology spread keeps from coming back while the dead Nodes still exist."""
        spreading = [pod for pod in pods if pod.spec.placement.spread]
        if not (lost := [item for item in self._replace(spreading)[0] if item.workload not in known]):
            return []
        dead = [self._cluster.nodes[name] for name in names]
        counts = unplaced_beside(self._cluster, dead, _UNREACHABLE, [item.demand for item in lost])
        return [
            Setback(item.workload, count, HELD_BY_DEAD_NODES) for item, count in zip(lost, counts, strict=True) if count
        ]


class _SupplyOutside(PoolSupply):
    """The node pools' supply outside a failure domain. A domain that is down gives no new nodes."""

    def __init__(self, cluster: Cluster, label: str | None, domain: str) -> None:
        super().__init__(cluster)
        self._label, self._domain = label or "", domain

    def offers(self, pod: Pod) -> Iterator[Sequence[NodeTemplate]]:
        for templates in super().offers(pod):
            if outside := [each for each in templates if each.node.labels.get(self._label) != self._domain]:
                yield outside


def _doubts(cluster: Cluster, lost: list[_Lost], outcome: JointFit) -> Iterator[Setback]:
    for item, placed in zip(lost, outcome.placed, strict=True):
        for doubt in placed.doubts:
            for problem in doubt_problems(doubt, cluster, item.workload.namespace):
                yield Setback(item.workload, placed.count, problem)


def _shortfalls(cluster: Cluster, short: list[tuple[Key, Placed]], supply: PoolSupply | None) -> Iterator[Setback]:
    rest = [Demand(placed.demand.pod, placed.missing) for _, placed in short]
    problems = [_why_short(cluster, placed) for _, placed in short]
    if supply and rest:
        prospects = node_findings.prospects(cluster, rest, supply)
        problems = [
            node_findings.with_new_nodes(problem, prospect)
            for problem, prospect in zip(problems, prospects, strict=True)
        ]
    for (workload, placed), problem in zip(short, problems, strict=True):
        yield Setback(workload, placed.missing, problem)


def _why_short(cluster: Cluster, placed: Placed) -> Problem:
    if placed.stall is None:
        return TOO_MANY_PLACEMENTS
    if not cluster.nodes:
        return NO_NODE_LEFT
    return stall_problems(cluster, placed.demand, placed.stall, placed.demand.count)[0]
