"""How many more nodes of one kind would let every wanted pod run."""

import dataclasses
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from footprint.api.common import Quantities, Type
from footprint.autoscaling.nodes.growth import grow
from footprint.autoscaling.nodes.new_nodes import NodeMaker, NodeTemplate
from footprint.core.model import Key, Pod
from footprint.core.model.node_labels import ZONE
from footprint.core.resources import PODS, Resources
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import unhelped_by_nodes
from footprint.kueue.status import as_admitted, on_any_flavor, queue_status_of
from footprint.planning.casualties import Casualty, Setback, casualties
from footprint.planning.forecast import Forecast
from footprint.report.findings import worst_first
from footprint.scheduling import Demand, Placer
from footprint.scheduling.cycle import could_ever_take
from footprint.scheduling.outcome import assume_all
from footprint.workloads.demands import wanted_by
from footprint.workloads.grouping import view_of
from footprint.workloads.rejections import doubt_problems
from footprint.workloads.view import View

_SPREAD_ROUNDS = 4
MAX_NODES = 5000  # the most that Kubernetes supports in a cluster


class TooManyNodes(Exception):
    """More than MAX_NODES would be needed."""


class NodesNeeded(Type, frozen=True, kw_only=True):
    nodes: int  # with the pods packed tightly
    nodes_if_spread: int  # with each pod going to the emptiest node, as the scheduler prefers by default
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


def nodes_needed(
    forecast: Forecast, views: Sequence[View], templates: Sequence[NodeTemplate], progress: Callable[[int], None]
) -> NodesNeeded:
    """Counts the new nodes that the pods of some workloads need. It charges those pods to their quotas."""
    cluster = forecast.cluster
    wanted, unhelped = _wanted_pods(forecast, views)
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
    by_item = {id(item): result for item, result in zip(hardest_first, results, strict=True)}
    in_order = (by_item[id(item)] for item in wanted)
    helped = [dataclasses.replace(result.demand, count=result.count) for result in in_order if result.count]
    return NodesNeeded(
        nodes=len(added),
        nodes_if_spread=_if_spread(cluster, helped, added, templates) if added else 0,
        zones=dict(sorted(Counter(filter(None, (template.node.labels.get(ZONE) for template in added))).items())),
        pods=sum(result.count for result in results),
        allocatable=templates[0].node.allocatable.to_text(),
        daemon_sets=overhead.only(lambda name: name != PODS).to_text(),
        unhelped=casualties(unhelped),
        unsure=casualties(unsure),
    )


def _wanted_pods(forecast: Forecast, views: Sequence[View]) -> tuple[list[_Wanted], list[Setback]]:
    """The pods that want a node, and those that the API server or Kueue would never let get that far."""
    wanted, refused = list[_Wanted](), list[Setback]()
    for view in views:
        missing = sum(group.missing for group in view.groups)
        if missing and (rejection := forecast.rejection(view)):
            items = wanted_by(forecast.cluster, view, [0] * len(view.groups))
            refused.append(Setback(view.key, missing, rejection))
        else:
            items, problems = forecast.create_pods(view)
            if unmade := missing - sum(item.demand.count for item in items if not item.waiting):
                refused += (Setback(view.key, unmade, problem) for problem in worst_first(problems)[:1])
        # A pod that is bound holds its room already, and a gated one asks for none, unless the gate is Kueue's.
        wanted += (
            _Wanted(view.key, item.demand)
            for item in items
            if not item.demand.pod.node and (view.queue or not item.demand.pod.gated)
        )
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
    cluster: Cluster, demands: list[Demand], added: list[NodeTemplate], templates: Sequence[NodeTemplate]
) -> int:
    """Counts the new nodes that are needed if the scheduler spreads the pods.

    It offers all the nodes at once, then again with more for the pods that were left over.
    """
    added = list(added)
    for _ in range(_SPREAD_ROUNDS):
        with cluster.fork():
            maker = NodeMaker(cluster)
            for template in added:
                maker.add(template)
            short = [placed for placed in assume_all(cluster, demands).placed if placed.missing and placed.stall]
            rest = [dataclasses.replace(placed.demand, count=placed.missing) for placed in short]
            results = grow(cluster, rest, _Unlimited(templates, lambda _: None), simulated=MAX_NODES)
        if not (more := [template for result in results for template, _ in result.added]):
            break
        added += more
    return len(added)


def wanting_pods(
    forecast: Forecast, keys: Sequence[Key], *, include_queued: bool, at_max_replicas: bool
) -> tuple[list[View], int]:
    """The workloads that lack pods or have pending ones, and how many more are left out as suspended or queued."""
    cluster, views, held = forecast.cluster, [], 0
    for view in filter(None, (view_of(cluster, key) for key in keys)):
        if at_max_replicas and view.autoscaler and view.groups and (workload := view.groups[0].workload):
            view = _at_least(view, [size * view.autoscaler.maximum for size in workload.plan.pods_per_replica])
        is_short = any(group.missing for group in (*view.groups, *view.runs))
        if not is_short and all(pod.accepted for pod in view.pods):
            continue
        started = forecast.started(view)
        if (at_max_replicas and view.autoscaler) or (include_queued and (view.queue or started is None)):
            queue_status = queue_status_of(cluster, view)
            has_no_flavor = queue_status and queue_status.outlook == "Never"
            started = on_any_flavor(view) if has_no_flavor else as_admitted(cluster, view, queue_status)
        if started:
            views.append(started)
        else:
            held += 1
    return views, held


def _at_least(view: View, counts: Sequence[int]) -> View:
    pairs = zip(view.groups, counts, strict=True)
    groups = [dataclasses.replace(group, count=max(count, group.count), spared=0) for group, count in pairs]
    return dataclasses.replace(view, groups=groups, runs=[])
