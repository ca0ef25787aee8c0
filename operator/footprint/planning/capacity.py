"""How many more pods of one shape could run, and what each node has against more."""

import dataclasses
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from footprint.admission import prerequisites, template
from footprint.api.common import Quantities, Type
from footprint.api.reasons import Problem
from footprint.core.model import Key
from footprint.core.model.kind import NODE
from footprint.core.resources import PODS, approximate, show
from footprint.core.rules import kubelet
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.devices import workload_counts
from footprint.kueue.status import as_admitted, on_any_flavor, queue_status_of
from footprint.quota import findings as quota_findings
from footprint.quota.records import QUOTA
from footprint.scheduling import Demand, Placer, Stall
from footprint.scheduling.filter import UNLIMITED, Rejection
from footprint.scheduling.filters.host_ports import PortInUse
from footprint.scheduling.filters.resources import Insufficient, TooSmall
from footprint.scheduling.placer import DoubtfulNodes
from footprint.workloads.demands import new_pods, wanted_by
from footprint.workloads.gaps import doubts_about, gaps_in
from footprint.workloads.grouping import view_of
from footprint.workloads.rejections import doubt_problems, phrase
from footprint.workloads.shortage import by_first_rejection
from footprint.workloads.view import Group, View

MAX_EXAMPLES = 3


class NodeGroup(Type, frozen=True):
    nodes: int
    room: int  # for so many more pods
    limited_by: str
    examples: tuple[str, ...]


class QuotaRoom(Type, frozen=True):
    name: str
    room: int
    limited_by: str


class Preempts(Type, frozen=True):
    node: str
    pods: tuple[str, ...]  # namespace/name


class NextPod(Type, frozen=True):
    nodes: tuple[str, ...]  # all that could take it now
    preempts: Preempts | None = None  # where none can, and preemption would make room


class NodeCapacity(Type, frozen=True, kw_only=True):
    name: str
    reserved: Quantities
    devices: dict[str, int] | None = None  # that a pod claims for itself, by class
    count: int
    placed: int
    more: int | None = None  # beyond those placed, and without preemption; None where nothing known limits it
    at_least: bool = False  # counting stopped at `more`
    limited_by: str = ""
    doubts: tuple[str, ...] = ()  # with any, `more` is only an upper bound
    quota: QuotaRoom | None = None
    nodes: tuple[NodeGroup, ...] = ()
    next_pod: NextPod | None = None


class _Filled(NamedTuple):
    """The nodes, once they have taken all the pods that they can."""

    demand: Demand
    rooms: Counter[str]
    stall: Stall | None  # None where counting stopped first
    doubts: list[str]


def view_to_fit(cluster: Cluster, key: Key) -> View | None:
    """The workload as Kueue would admit it. One that it never will has no flavor, and gets the benefit of the doubt."""
    if (view := view_of(cluster, key)) is None:
        return None
    queue_status = queue_status_of(cluster, view)
    if not (queue_status and queue_status.outlook == "Never"):
        return as_admitted(cluster, view, queue_status)
    return dataclasses.replace(on_any_flavor(view), gaps=[*view.gaps, "NoFlavor"])


def of_group(
    cluster: Cluster, view: View, group: Group, usage: quota_findings.Usage, known: Sequence[Problem] = ()
) -> NodeCapacity:
    """Counts the room for more pods of a group. `known` are problems that the cluster cannot show."""
    placed = sum(pod.accepted for pod in group.pods)
    filled = _fill(cluster, view, group) if cluster.nodes else None
    quota_room = _quota_room(cluster, group, usage)
    bounds = [(0, refusal) for refusal in _refusals(cluster, view, group, usage, known)]
    if filled:
        bounds.append((filled.rooms.total(), "the nodes" if filled.stall else ""))
    if quota_room:  # pods that wait for a node are already in the quota
        bounds.append((quota_room.room + len(group.pods) - placed, f"ResourceQuota {quota_room.name}"))
    more, limited_by = min(bounds, key=lambda bound: bound[0]) if bounds else (None, "")
    problems = (*gaps_in(view), *known, *doubts_about(cluster, NODE), *doubts_about(cluster, QUOTA, view.key.namespace))
    doubts = [problem.message for problem in problems if problem.verdict == "Unknown"]
    return NodeCapacity(
        name=group.name,
        reserved=group.shape.held.reserved.to_text(),
        devices=dict(workload_counts.count(cluster, View(view.subject, [group])).per_pod[0]) or None,
        count=group.count,
        placed=placed,
        more=more,
        at_least=bool(more and not limited_by),
        limited_by=limited_by,
        doubts=tuple(dict.fromkeys([*doubts, *filled.doubts] if filled else ["no Node is known", *doubts])),
        quota=quota_room,
        nodes=_node_groups(cluster, filled) if filled else (),
        next_pod=_next_pod(cluster, view, group) if filled else None,
    )


def _refusals(
    cluster: Cluster, view: View, group: Group, usage: quota_findings.Usage, known: Sequence[Problem]
) -> list[str]:
    alone = View(view.subject, [group])
    problems = [*known, *template.problems(group.shape), *prerequisites.refusals(cluster, group)]
    problems += quota_findings.allowance(cluster, alone, usage).problems
    return [f"admission: {problem.message}" for problem in problems if problem.verdict == "Rejected"]


def _quota_room(cluster: Cluster, group: Group, usage: quota_findings.Usage) -> QuotaRoom | None:
    limit = quota_findings.limit_on_more(cluster, group, usage)
    if limit is None:
        return None
    entry, hard = limit.entry, limit.quota.hard[limit.entry]
    free = max(hard - usage[limit.quota].get(entry, 0), 0)
    return QuotaRoom(limit.quota.key.name, limit.room, f"{show(entry, free)} of its {show(entry, hard)} {entry} free")


def _more_pods(cluster: Cluster, group: Group, count: int) -> list[Demand]:
    return new_pods(cluster, group, count, [pod for pod in group.pods if pod.accepted])


def _next_pod(cluster: Cluster, view: View, group: Group) -> NextPod:
    """Returns where the group's next pod could go: the first that waits, or else the next to be made."""
    waiting = [item.demand for item in wanted_by(cluster, View(view.subject, [group]), [0]) if not item.demand.pod.node]
    demand = dataclasses.replace((waiting or _more_pods(cluster, group, 1))[0], count=1)
    with cluster.fork():
        placer = Placer(cluster, doubtful=DoubtfulNodes.USE)
        feasible = placer.feasible(demand)
        preemptions = [] if feasible else placer.place(demand).preemptions
    preempts = (
        Preempts(node, tuple(sorted(f"{pod.key.namespace}/{pod.key.name}" for pod in victims)))
        for node, victims, _ in preemptions
    )
    return NextPod(tuple(sorted(cluster.nodes.names(feasible))), next(preempts, None))


def _fill(cluster: Cluster, view: View, group: Group) -> _Filled:
    """Places more pods of a group until no node has room.

    A StatefulSet makes its pods in order, so the first that finds no node ends the count.
    """
    rooms, doubts = Counter[str](), list[str]()
    with cluster.fork():
        placer = Placer(cluster, doubtful=DoubtfulNodes.USE)
        for demand in _more_pods(cluster, group, UNLIMITED):
            if demand.one_on_each:  # so that the nodes which it leaves out get their reason too
                demand = dataclasses.replace(demand, among=~cluster.nodes.set_of(pod.node for pod in group.pods))
            cycle = placer.prepare(demand)
            placed = placer.place(dataclasses.replace(demand, may_preempt=False))
            for doubt in (doubt for doubt in cycle.doubts if doubt.nodes):  # placing can raise one
                doubts += (problem.message for problem in doubt_problems(doubt, cluster, view.key.namespace))
            for pod in placed.pods:
                rooms[pod.node] += pod.copies
            if placed.missing:
                break
    return _Filled(demand, rooms, placed.stall, doubts)


def _node_groups(cluster: Cluster, filled: _Filled) -> tuple[NodeGroup, ...]:
    """Groups the nodes by whether they have room, and by what limits it."""
    nodes, stall = cluster.nodes, filled.stall
    with_room, alike = nodes.set_of(filled.rooms), dict[tuple[bool, str], NodeSet]()
    if stall is None:
        return ()
    unasked = nodes.all & ~stall.among
    alike |= {(True, "one pod a node"): unasked & with_room, (False, "has its one pod"): unasked & ~with_room}
    for rejection, ruled_out in by_first_rejection(stall.rejections, stall.among):
        for has_room, part in ((True, ruled_out & with_room), (False, ruled_out & ~with_room)):
            for why, members in _limits(cluster, filled.demand, rejection, part, has_room=has_room) if part else ():
                alike[has_room, why] = alike.get((has_room, why), 0) | members
    groups = []
    for (_, why), members in alike.items():
        if names := sorted(nodes.names(members)):
            groups.append(
                NodeGroup(len(names), sum(map(filled.rooms.__getitem__, names)), why, tuple(names[:MAX_EXAMPLES]))
            )
    return tuple(sorted(groups, key=lambda item: (-item.room, -item.nodes, item.limited_by)))


def _limits(
    cluster: Cluster, demand: Demand, rejection: Rejection, nodes: NodeSet, *, has_room: bool
) -> list[tuple[str, NodeSet]]:
    """The words for what ends some nodes' room. For a resource they give the amount that is there now."""
    if isinstance(rejection, PortInUse) and has_room:
        return [(f"host port {min(rejection.ports)} allows one pod a node", nodes)]
    if not isinstance(rejection, TooSmall | Insufficient):
        return [(phrase(rejection), nodes)]
    name, index = rejection.resource, cluster.nodes
    amounts = {node: index.known(node).allocatable.get(name) for node in index.names(nodes)}
    listed = {node: amount for node, amount in amounts.items() if amount is not None}
    for node in listed if isinstance(rejection, Insufficient) else ():
        load = cluster.loads.on(node)
        used = kubelet.used_by(load.pods.values()) if demand.pod.spec.placement.node_name else load.reserved
        listed[node] = max(listed[node] - used.get(name, 0), 0)
    limits = [(f"has no {name}", index.set_of(amounts.keys() - listed.keys()))]
    if listed:
        amount = ("at most " if len(set(listed.values())) > 1 else "") + approximate(name, max(listed.values()))
        what = "pod slots" if name == PODS else name
        text = f"too small: {amount} {name} allocatable" if rejection.lasting else f"{amount} {what} free"
        limits.append((text + " on each" * (len(listed) > 1), index.set_of(listed)))
    return limits
