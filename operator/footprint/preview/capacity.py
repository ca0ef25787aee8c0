"""How many more pods of one shape could run, and what each node has against more."""

from collections import defaultdict
from typing import NamedTuple

from footprint.api.common import Quantities, Type
from footprint.checks import fit, quota, template
from footprint.model import Node, PodSpec
from footprint.resources import PODS, approximate, show
from footprint.rules import kubelet, scheduler
from footprint.state.catalog import NODE, QUOTA
from footprint.state.cluster import Cluster
from footprint.state.view import Group, View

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


class Capacity(Type, frozen=True, kw_only=True):
    name: str
    reserved: Quantities
    count: int
    placed: int
    more: int | None = None  # beyond those placed; None where nothing that we know of limits it
    limited_by: str = ""
    doubts: tuple[str, ...] = ()  # with any, `more` is only an upper bound
    quota: QuotaRoom | None = None
    nodes: tuple[NodeGroup, ...] = ()


class _Answer(NamedTuple):
    """One node's. Nodes with the same `why` are grouped, and `{}` in it stands for their largest amount."""

    room: int
    why: str
    resource: str = ""
    amount: int = 0


def of_group(cluster: Cluster, view: View, group: Group, spec: PodSpec, usage: quota.Usage) -> Capacity:
    """`spec` is the group's, or for a stored pod the same with its constraints restored."""
    placed = sum(pod.accepted for pod in group.pods)
    nodes = _node_groups(cluster, group, spec)
    quota_room = _quota_room(spec, usage)
    bounds = [(0, refusal) for refusal in _refusals(view, group, usage)]
    if nodes:
        bounds.append((sum(item.room for item in nodes), "the nodes"))
    if quota_room:  # pods that wait for a node are already in the quota
        bounds.append((quota_room.room + len(group.pods) - placed, f"ResourceQuota {quota_room.name}"))
    more, limited_by = min(bounds, key=lambda bound: bound[0]) if bounds else (None, "")
    return Capacity(
        name=group.name,
        reserved=group.shape.held.reserved.to_text(),
        count=group.count,
        placed=placed,
        more=more,
        limited_by=limited_by,
        doubts=_doubts(cluster, view, spec),
        quota=quota_room,
        nodes=nodes,
    )


def _refusals(view: View, group: Group, usage: quota.Usage) -> list[str]:
    alone = View(view.subject, [group])
    problems = (*view.problems, *template.problems(group.shape), *quota.allowance(alone, usage).problems)
    return [f"admission: {problem.message}" for problem in problems if problem.verdict == "Rejected"]


def _doubts(cluster: Cluster, view: View, spec: PodSpec) -> tuple[str, ...]:
    problems = (
        *view.problems,
        *cluster.doubts(NODE),
        *cluster.doubts(QUOTA, view.key.namespace),
        *fit.unseen_pods(cluster),
    )
    doubts = [problem.message for problem in problems if problem.verdict == "Unknown"]
    doubts += (f"not judged: {constraint}" for constraint in spec.placement.unmodelled)
    return tuple(dict.fromkeys(doubts if cluster.room.nodes else ["no Node is known", *doubts]))


def _quota_room(spec: PodSpec, usage: quota.Usage) -> QuotaRoom | None:
    limit = quota.tightest(spec, usage)
    if limit is None:
        return None
    entry, hard = limit.entry, limit.quota.hard[limit.entry]
    free = max(hard - usage[limit.quota].get(entry, 0), 0)
    return QuotaRoom(limit.quota.key.name, limit.pods, f"{show(entry, free)} of its {show(entry, hard)} {entry} free")


def _node_groups(cluster: Cluster, group: Group, spec: PodSpec) -> tuple[NodeGroup, ...]:
    served = {pod.node for pod in group.pods}
    alike: defaultdict[tuple[bool, str], dict[str, _Answer]] = defaultdict(dict)
    for name, node in sorted(cluster.room.nodes.items()):
        answer = _ask(cluster, node, spec)
        if group.empty_nodes is not None and (name in served or answer.room):
            answer = _Answer(0, "has its one pod") if name in served else _Answer(1, "one pod a node")
        alike[answer.room > 0, answer.why][name] = answer
    groups = []
    for (_, why), answers in alike.items():
        largest = max(answers.values(), key=lambda answer: answer.amount)
        if largest.resource:
            at_most = "at most " if any(answer.amount < largest.amount for answer in answers.values()) else ""
            why = why.replace("{}", at_most + approximate(largest.resource, largest.amount), 1)
            why += " on each" * (len(answers) > 1)
        room = sum(answer.room for answer in answers.values())
        groups.append(NodeGroup(len(answers), room, why, tuple(answers)[:MAX_EXAMPLES]))
    return tuple(sorted(groups, key=lambda item: (-item.room, -item.nodes, item.limited_by)))


def _ask(cluster: Cluster, node: Node, spec: PodSpec) -> _Answer:
    named, load = spec.placement.node_name, cluster.room.load(node.key.name)
    if named not in ("", node.key.name):
        return _Answer(0, f"nodeName is {named}")
    if objection := scheduler.objection(spec.placement, node, running=bool(named)):
        return _Answer(0, objection)
    ask = kubelet.ask_of(spec, node) if named else scheduler.ask_of(spec, cluster.settings.ignored_resources)
    used = kubelet.used_by(load.pods.values()) if named else load.reserved
    for name, need in sorted(ask.need.items()):
        if name not in node.allocatable:
            return _Answer(0, f"has no {name}")
        if node.allocatable[name] < need:
            return _Answer(0, f"too small: {{}} {name} allocatable", name, node.allocatable[name])
    room = scheduler.slots(ask, node.allocatable, used, load.ports)
    free = {name: max(node.allocatable[name] - used.get(name, 0), 0) for name in sorted(ask.need)}
    scarcest = min(free, key=lambda name: free[name] // ask.need[name])
    if room < free[scarcest] // ask.need[scarcest]:
        port = scheduler.port_in_use(ask.ports, load.ports) or ask.ports[0]
        return _Answer(room, f"host port {port.port} {'allows one pod a node' if room else 'is in use'}")
    return _Answer(room, f"{{}} {'pod slots' if scarcest == PODS else scarcest} free", scarcest, free[scarcest])
