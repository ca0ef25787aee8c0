"""How many of a workload's pods are on nodes or would fit there now."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.autoscaling.nodes import findings as node_findings
from footprint.core.model import Key, Pod
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.core.resources import is_extended
from footprint.core.rules import kubelet, resize, scheduler
from footprint.core.state.changes import ROOM
from footprint.core.state.cluster import Cluster
from footprint.devices.resource_claims import backed_resources
from footprint.kinds.apps import POD
from footprint.scheduling import Demand, JointFit, Placed, Placer, Stall, place
from footprint.scheduling.cycle import could_ever_take
from footprint.scheduling.margin import Margin, following_room
from footprint.scheduling.placer import MAX_STEPS
from footprint.scheduling.preemption import Preemption
from footprint.scheduling.terms import needs_labels
from footprint.workloads import shortage
from footprint.workloads.demands import Wanted, next_pod, wanted_by
from footprint.workloads.gaps import doubts_about
from footprint.workloads.naming import about
from footprint.workloads.rejections import OTHER_NAMESPACES, doubt_problems, unreadable_pods
from footprint.workloads.view import Group, View

_MAX_EXPLAINED = 8  # demands of one group that find no room
_MAX_NAMED_VICTIMS = 3


class Fit(NamedTuple):
    placeable: list[int | None]  # for each group
    problems: list[Problem]


def check(cluster: Cluster, view: View) -> Fit:
    if not cluster.nodes:
        waits = any(group.missing or not all(pod.node for pod in group.pods) for group in view.groups)
        return Fit(
            [None] * len(view.groups),
            doubts_about(cluster, NODE) or node_findings.check(cluster, view, []) if waits else [],
        )
    by_group: dict[int, list[tuple[Wanted, Placed]]] = {id(group): [] for group in view.groups}
    wanted = wanted_by(cluster, view)
    with following_room(cluster, sum(item.demand.count for item in wanted)) as margin, cluster.fork():
        for pod in (pod for item in wanted for pod in item.waiting if pod.node):
            cluster.assume(pod, -1)  # it holds room on the node that it names, which it must not compete with
        outcome = place(cluster, [_on_its_node(cluster, item.demand) for item in wanted], margin)
        for item, placed in zip(wanted, outcome.placed, strict=True):
            by_group[id(item.group)].append((item, placed))
        judged = [_Judge(cluster, view, group, outcome, margin).run(by_group[id(group)]) for group in view.groups]
    problems = [about(view, group, found) for group, (_, own) in zip(view.groups, judged, strict=True) for found in own]
    problems += _assumed_namespaces(cluster, view, wanted)
    if outcome.other:
        problems.append(_order_matters(view, outcome))
    problems = node_findings.check(cluster, view, problems)
    preemptions = [item for placed in outcome.placed if not placed.doubts for item in placed.preemptions]
    return Fit([placeable for placeable, _ in judged], problems + list(preempts_others(view.key, preemptions)))


def never(cluster: Cluster, view: View) -> list[Problem]:
    """Finds the pods that no node could take even when empty, which waiting cannot cure."""
    problems = []
    with cluster.tracker.recording() as topics:
        for group, demand, _ in wanted_by(cluster, view):
            if not (could_ever_take(cluster, demand.pod) or cluster.gaps(NODE)):
                why = shortage.never(cluster, demand, Placer(cluster).stall(demand))
                problems.append(about(view, group, Problem(Reason.NoNodeFits, why, "NoNodeFits")))
        topics.discard(ROOM)
    return problems


def _named_node(pod: Pod) -> str:
    return pod.spec.placement.node_name or scheduler.pinned_node(pod.spec.placement)


def _on_its_node(cluster: Cluster, demand: Demand) -> Demand:
    name = _named_node(demand.pod)
    return dataclasses.replace(demand, among=cluster.nodes.bit(name)) if name else demand


def unseen_pods(cluster: Cluster, node: str = "") -> list[Problem]:
    """Why a node, or any node, may hold more than we count."""
    problems = [unreadable_pods(name) for name in sorted(cluster.loads.with_unreadable_pods()) if node in ("", name)]
    problems += (doubt for doubt in doubts_about(cluster, POD) if doubt.reason is Reason.IncompleteData)
    return problems if cluster.all_pods_known else [*problems, OTHER_NAMESPACES]


def stall_problems(
    cluster: Cluster, demand: Demand, stall: Stall, pods: int, *, with_amounts: bool = True
) -> list[Problem]:
    """Returns why a demand's next pod fits nowhere. `pods` is how many the workload wants at once."""
    name = _named_node(demand.pod)
    if name and name not in cluster.nodes:
        return [Problem(Reason.NoNodeFits, f"node {name} was not found", "NoNodeFits")]
    if name or demand.one_on_each:
        faults = shortage.on_each_node(cluster, demand, stall, with_amounts=with_amounts)
        if demand.pod.spec.placement.node_name:
            lead = "the kubelet would fail the pod: "
            return [Problem(Reason.KubeletWouldReject, lead + why, verdict) for verdict, why in faults]
        return [Problem(Reason[verdict], why, verdict) for verdict, why in faults]
    if not stall.allowed:
        return [Problem(Reason.NoNodeFits, shortage.never(cluster, demand, stall), "NoNodeFits")]
    return [Problem(Reason.NoRoom, shortage.not_now(cluster, demand, stall, pods, with_amounts=with_amounts), "NoRoom")]


class _Judge:
    """Draws one group's conclusions from the placement of the whole workload."""

    def __init__(self, cluster: Cluster, view: View, group: Group, outcome: JointFit, margin: Margin) -> None:
        self._cluster, self._view, self._group, self._outcome, self._margin = cluster, view, group, outcome, margin

    def run(self, results: list[tuple[Wanted, Placed]]) -> tuple[int | None, list[Problem]]:
        """Returns how many of the group's pods are placeable, or None if that is not known, and the problems.

        What we cannot see may make "fits" wrong. Only a node that we cannot read makes "does not fit" wrong.
        """
        cluster, group = self._cluster, self._group
        settled = group.spared + sum(pod.accepted for pod in group.pods)
        have = settled + sum(placed.count for _, placed in results)
        short = [placed for _, placed in results if placed.missing]
        refusals = [found for placed in short[:_MAX_EXPLAINED] for found in self._refusals(placed, have)]
        refusals += self._outgrown(settled)
        doubts = doubts_about(cluster, NODE) if refusals else []
        if doubts or self._outcome.other:
            refusals = []
        distinct = {(type(doubt), repr(doubt)): doubt for _, placed in results for doubt in placed.doubts}
        doubts += (
            found for doubt in distinct.values() for found in doubt_problems(doubt, cluster, self._view.key.namespace)
        )
        if any(placed.stall is None for placed in short):
            message = f"not judged: more than {MAX_STEPS:,} pods that affect each other's placement"
            doubts.append(Problem(Reason.UnmodelledConstraint, message, "Unknown"))
        is_unsure = doubts or (results and self._outcome.other)
        return None if is_unsure else min(have, group.count), [*refusals, *doubts, *self._ignored_devices()]

    def _refusals(self, placed: Placed, have: int) -> list[Problem]:
        demand, count = placed.demand, self._group.count
        if placed.stall is None:
            return []
        problems = stall_problems(self._cluster, demand, placed.stall, max(count, have + 1))
        if _named_node(demand.pod) or demand.one_on_each:
            return problems
        (problem,) = problems
        lead = "" if self._is_of_template(demand.pod) else "for a pod that differs from the template: "
        if problem.verdict == "NoRoom":
            lead = f"room for {have} of {count} pods: {lead}" if 0 < have < count else lead
            if self._is_crowded_out(placed):
                problem = problem._replace(message="the workload's other pods need the same room")
        return [problem._replace(message=lead + problem.message)]

    def _is_crowded_out(self, placed: Placed) -> bool:
        """Whether the demand lacks only resources, and would have them without the workload's other pod sets."""
        assert placed.stall is not None
        if (
            len(self._view.groups) == 1
            or self._outcome.count == placed.count
            or not shortage.lacks_resources(placed.stall)
        ):
            return False
        return place(self._cluster, [placed.demand], self._margin).is_complete

    def _is_of_template(self, pod: Pod) -> bool:
        """Whether a pod has the needs and the node selector of the current template.

        A pending pod from before an edit may not, and its figures would puzzle the reader.
        """
        own = self._group.shape.spec
        is_alike = (scheduler.need_of(own), own.placement.selector) == (
            scheduler.need_of(pod.spec),
            pod.spec.placement.selector,
        )
        return self._group.shape.template is None or is_alike

    def _outgrown(self, settled: int) -> list[Problem]:
        """Finds out whether the template fits no node, although all the workload's pods run.

        They may come from an earlier, smaller template.
        """
        cluster, group = self._cluster, self._group
        is_whole = group.pods and 0 < group.count <= settled
        if group.shape.template is None or group.shape.spec.placement.node_name or not is_whole:
            return []
        held = {resize.held_by_spec(live).reserved for live in {pod.spec for pod in group.pods}}
        has_grown = all(size.at_least(group.shape.held.reserved.nonzero()) != size for size in held)
        if not has_grown and self._view.subject.uid:
            return []
        pod = next_pod(cluster, group)
        # The claims of a StatefulSet's ordinals exist already, and are not those of a new pod.
        demand = Demand(replace(pod, volumes=tuple(volume for volume in pod.volumes if not volume.by_ordinal)), 1)
        if could_ever_take(cluster, demand.pod):
            return []
        return [
            Problem(Reason.NoNodeFits, shortage.never(cluster, demand, Placer(cluster).stall(demand)), "NoNodeFits")
        ]

    def _ignored_devices(self) -> Iterator[Problem]:
        cluster, group = self._cluster, self._group
        bound = {(pod.spec, pod.node) for pod in group.pods if pod.node}
        if group.missing:
            bound.add((group.shape.spec, group.shape.spec.placement.node_name))
        for spec, name in bound:
            need = scheduler.need_of(spec, cluster.settings.ignored_resources)
            if name and any(map(is_extended, need)) and (node := cluster.nodes.get(name)):
                ignored = kubelet.ignored_resources(spec, node)
                for resource in ignored.keys() & need.keys() - (
                    backed_resources(cluster, spec).keys() if not spec.placement.node_name or group.pods else set()
                ):
                    message = f"node {name} does not list {resource}, so container {ignored[resource]} runs without it"
                    yield Problem(Reason.ExtendedResourceIgnored, message, culprit=Culprit(ignored[resource]))


def _assumed_namespaces(cluster: Cluster, view: View, wanted: list[Wanted]) -> list[Problem]:
    placements = {item.demand.pod.spec.placement for item in wanted}
    terms = (term for placement in placements for term in (*placement.pod_affinity, *placement.anti_affinity))
    name = view.key.namespace
    if not any(needs_labels(term.namespace_selector) for term in terms) or cluster.get(Key(*NAMESPACE.id, "", name)):
        return []
    message = f"Namespace {name} is not known, so its namespaceSelector is taken to match that namespace, and no other"
    return [Problem(Reason.IncompleteData, f"{message} that is not known")]


def _order_matters(view: View, outcome: JointFit) -> Problem:
    total = sum(group.count for group in view.groups)
    fewest = total - sum(outcome.left_to_chance)
    message = (
        f"all {total} pods fit if the scheduler places them in a lucky order, and {max(fewest, 0)} in an unlucky one"
    )
    return Problem(Reason.PlacementOrderMatters, message, "Unknown")


def preempts_others(workload: Key, preemptions: Sequence[Preemption]) -> Iterator[Problem]:
    """Yields a finding if the workload gets room only by preemption.

    The victims in other namespaces are counted, and not named.
    """
    victims = list({victim.key: victim for preemption in preemptions for victim in preemption.victims}.values())
    if not victims:
        return
    own = sorted(pod.key.name for pod in victims if pod.key.namespace == workload.namespace and pod.key.name[0] != "#")
    here = sum(pod.copies for pod in victims if pod.key.namespace == workload.namespace)
    elsewhere = sum(pod.copies for pod in victims) - here
    parts = [f"pod {name}" for name in own[:_MAX_NAMED_VICTIMS]]
    if unnamed := here - len(parts):
        parts.append(f"{unnamed} {'more' if parts else 'pod' if unnamed == 1 else 'pods'} in this namespace")
    if elsewhere:
        parts.append("1 pod in another namespace" if elsewhere == 1 else f"{elsewhere} pods in other namespaces")
    listed = parts[0] if len(parts) == 1 else f"{', '.join(parts[:-1])} and {parts[-1]}"
    budget = ", against a PodDisruptionBudget" if any(item.broken_budgets for item in preemptions) else ""
    yield Problem(Reason.PreemptsOthers, f"it gets room only by preempting lower-priority pods: {listed}{budget}")
