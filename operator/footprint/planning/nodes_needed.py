"""How many more nodes of one kind would let every wanted pod run."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from footprint.api.common import Quantities, Type
from footprint.api.reasons import Reason
from footprint.autoscaling.nodes.growth import grow
from footprint.autoscaling.nodes.new_nodes import NodeMaker, NodeTemplate
from footprint.core.model import Key, Pod
from footprint.core.model.node_labels import ZONE
from footprint.core.resources import PODS, Resources
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import unhelped_by_nodes
from footprint.kueue.status import queue_status_of
from footprint.planning.casualties import Casualty, Setback, casualties
from footprint.planning.prediction import forget_explained_failures, is_unfinished, resume
from footprint.report.findings import worst_first
from footprint.report.judgement import judge
from footprint.scheduling import Demand, Placer
from footprint.scheduling.cycle import could_ever_take
from footprint.simulate.changes import AddNodes, Change, Release, Update, updates_in
from footprint.simulate.fates import Fate, Odds, Unplaced
from footprint.simulate.findings import foreseen_of
from footprint.simulate.play import Scope
from footprint.simulate.settle import Settlement, settle
from footprint.workloads.demands import like_pod
from footprint.workloads.grouping import view_of
from footprint.workloads.rejections import doubt_problems

_SPREAD_ROUNDS = 8
MAX_NODES = 5000  # the most that Kubernetes supports in a cluster


class TooManyNodes(Exception):
    """More than MAX_NODES would be needed."""


class NodesNeeded(Type, frozen=True, kw_only=True):
    nodes: int  # with the pods packed tightly
    nodes_if_spread: int  # with which the scheduler, left to itself, places them all
    zones: dict[str, int]  # of `nodes`
    pods: int  # that have no node now, and would get one
    allocatable: Quantities  # of a new node
    daemon_sets: Quantities  # what they and static pods take of it
    unhelped: tuple[Casualty, ...]  # pods that no number of these nodes would help
    unsure: tuple[Casualty, ...]  # pods that are counted, though they have rules that were not judged


class _Wanted(NamedTuple):
    workload: Key
    demand: Demand


class _Unlimited:
    """A Supply of the same node, in any of its zones."""

    def __init__(self, templates: Sequence[NodeTemplate], progress: Callable[[int], None]) -> None:
        self._templates, self._progress, self._taken = templates, progress, 0

    def offers(self, pod: Pod) -> list[Sequence[NodeTemplate]]:
        return [self._templates]

    def room_for(self, template: NodeTemplate) -> int:
        return MAX_NODES

    def take(self, template: NodeTemplate, count: int) -> None:
        self._taken += count
        self._progress(self._taken)
        if self._taken > MAX_NODES:
            raise TooManyNodes


class Wishes(NamedTuple):
    """Which pods to find nodes for."""

    workloads: Collection[Key]
    include_queued: bool
    at_max_replicas: bool


def nodes_needed(
    cluster: Cluster,
    changes: Sequence[Change],
    wishes: Wishes,
    templates: Sequence[NodeTemplate],
    progress: Callable[[int], None],
) -> tuple[NodesNeeded, int]:
    """Counts the new nodes that some workloads need. Also returns how many are left out as suspended or queued."""
    with cluster.fork():
        forget_explained_failures(cluster)
        changes, hopeless = _as_wished(cluster, changes, wishes)
        with settle(cluster, changes, Scope.WITHOUT_NODES) as settlement:
            if any(fate.odds is Odds.UNKNOWN for fate in settlement.fates.values()):
                raise TooManyNodes
            held = sum(fate.is_held for fate in settlement.fates.values())
            wanted, refused = _wanted_pods(settlement)
            needed, added, helped = _packed(cluster, wanted, [*hopeless, *refused], templates, progress)
        spread = _if_spread(cluster, changes, helped, added, templates, needed.pods) if helped else len(added)
    return replace(needed, nodes_if_spread=spread), held


def _packed(
    cluster: Cluster,
    wanted: list[_Wanted],
    unhelped: list[Setback],
    templates: Sequence[NodeTemplate],
    progress: Callable[[int], None],
) -> tuple[NodesNeeded, list[NodeTemplate], set[Key]]:
    """Packs the pods tightly. Also returns the new nodes, and the workloads that they give all their pods."""
    with cluster.fork():
        name = NodeMaker(cluster).add(templates[0])
        overhead = Resources(cluster.loads.on(name).reserved)
        hardest_first = sorted(wanted, key=lambda item: _difficulty(cluster, item.demand, name), reverse=True)
        unsure = [setback for item in wanted for setback in _doubts(cluster, item)]
    with cluster.fork():
        results = grow(
            cluster, [item.demand for item in hardest_first], _Unlimited(templates, progress), simulated=MAX_NODES
        )
    for item, result in zip(hardest_first, results, strict=True):
        if result.missing:
            unhelped.append(Setback(item.workload, result.missing, unhelped_by_nodes(result)))
    added = [template for result in results for template, count in result.added for _ in range(count)]
    needed = NodesNeeded(
        nodes=len(added),
        nodes_if_spread=len(added),
        zones=dict(sorted(Counter(filter(None, (template.node.labels.get(ZONE) for template in added))).items())),
        pods=sum(result.count for result in results),
        allocatable=templates[0].node.allocatable.to_text(),
        daemon_sets=overhead.only(lambda name: name != PODS).to_text(),
        unhelped=casualties(unhelped),
        unsure=casualties(unsure),
    )
    return needed, added, {item.workload for item in wanted} - {setback.workload for setback in unhelped}


def _as_wished(cluster: Cluster, changes: Sequence[Change], wishes: Wishes) -> tuple[list[Change], list[Setback]]:
    """The changes, with one release of the chosen workloads. Those that Kueue would never admit are set apart."""
    known, updates, hopeless = updates_in(changes), [], []
    for view in filter(None, (view_of(cluster, key) for key in wishes.workloads)):
        update = known.get(view.key) or Update(view.key)
        if wishes.at_max_replicas and view.autoscaler:
            update = update._replace(replicas=view.autoscaler.maximum, ignores_queue=True)
        if update == Update(view.key) and not is_unfinished(view):
            continue
        status = queue_status_of(cluster, view) if wishes.include_queued else None
        if status and status.is_hopeless:
            problem = worst_first(judge(cluster, view).gates.problems)[0]
            hopeless.append(Setback(view.key, sum(group.missing for group in view.groups), problem))
        else:
            updates.append(update._replace(ignores_queue=update.ignores_queue or wishes.include_queued))
    others = [change for change in changes if not isinstance(change, Release)]
    return [resume(cluster)._replace(workloads=()), *others, Release(tuple(updates))], hopeless


def _wanted_pods(settlement: Settlement) -> tuple[list[_Wanted], list[Setback]]:
    """The pods that want a node, and those that the API server would never let get that far."""
    play, refused = settlement.play, []
    alike: defaultdict[tuple[Key, Pod, str], list[Pod]] = defaultdict(list)
    for pod in play.without_node.values():
        alike[play.workload_of(pod), like_pod(pod), play.scheduler.only_node.get(pod.key, "")].append(pod)
    wanted = [_Wanted(workload, play.scheduler.demand(pods[0], len(pods))) for (workload, _, _), pods in alike.items()]
    for workload, fate in settlement.fates.items():
        if fate.shortfalls and (foreseen := foreseen_of(settlement, workload)):
            unmade = sum(each.wanted - each.created for each in fate.shortfalls)
            refused.append(Setback(workload, unmade, worst_first(foreseen.shortages)[0]))
    return wanted, refused


def _difficulty(cluster: Cluster, demand: Demand, new_node: str) -> tuple[bool, float]:
    """A sort key for the order in which to place pods.

    Pods that cannot use a new node get the room on the old ones first. Then large pods go before small ones.
    """
    node, need = cluster.nodes[new_node], scheduler.need_of(demand.pod.spec, cluster.settings.ignored_resources)
    share = max(amount / max(node.allocatable.get(name, 0), 1) for name, amount in need.items())
    return not could_ever_take(cluster, demand.pod) & demand.among & cluster.nodes.bit(new_node), share


def _doubts(cluster: Cluster, item: _Wanted) -> Iterator[Setback]:
    doubts = (doubt for doubt in Placer(cluster).prepare(item.demand).doubts if doubt.nodes)
    problems = [problem for doubt in doubts for problem in doubt_problems(doubt, cluster, item.workload.namespace)]
    return (Setback(item.workload, item.demand.count, problem) for problem in problems[:1])


def _if_spread(
    cluster: Cluster,
    changes: Sequence[Change],
    helped: set[Key],
    packed: list[NodeTemplate],
    templates: Sequence[NodeTemplate],
    pods: int,
) -> int:
    """Adds to the packed nodes until, in every play, the scheduler places all the pods without preempting any."""
    added = list(packed)
    for _ in range(_SPREAD_ROUNDS):
        with settle(cluster, [AddNodes(tuple(added)), *changes]) as settlement:
            short = sum(_left_waiting(fate) for workload, fate in settlement.fates.items() if workload in helped)
        if not short:
            break
        more = max(short * len(packed) // pods, 1)
        added += (templates[(len(added) + number) % len(templates)] for number in range(more))
    return len(added)


def _left_waiting(fate: Fate) -> int:
    unplaced = sum(each.wanted - each.placed for each in fate.shortfalls if isinstance(each.obstacle, Unplaced))
    return unplaced + len(fate.preemptions) + any(note.reason is Reason.WaitsForNewNode for note in fate.notes)
