"""What some workloads still need in all, beside what their quotas and the nodes have."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from footprint.core.model import Key
from footprint.core.resources import NOTHING, Resources
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.quota import findings as quota_findings
from footprint.quota import objects
from footprint.quota.controller import used_by_pods
from footprint.quota.index import quotas_in
from footprint.quota.records import Quota
from footprint.quota.rules import Usage, added, is_counted
from footprint.scheduling.placer import Demand
from footprint.workloads.demands import wanted_by
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View


class Total(NamedTuple):
    quota: Quota | None  # None for the nodes
    resource: str
    new: int  # what has yet to be created, or to find a node
    in_use: int
    limit: int


def totals_of(cluster: Cluster, keys: Iterable[Key]) -> list[Total]:
    """Counts every pod that is wanted, whether it would be let in or not. Only what some new object needs is listed."""
    views = [view for key in keys if (view := view_of(cluster, key))]
    by_namespace: defaultdict[str, list[View]] = defaultdict(list)
    for view in views:
        by_namespace[view.key.namespace].append(view)
    of_quotas = (item for name in sorted(by_namespace) for item in _against_quotas(cluster, name, by_namespace[name]))
    return [*of_quotas, *_against_nodes(cluster, views)]


def _against_quotas(cluster: Cluster, namespace: str, views: list[View]) -> Iterator[Total]:
    state = cluster.namespace(namespace)
    if not (quotas := list(quotas_in(cluster, namespace))):
        return
    others = quota_findings.ledger_of(cluster, namespace).objects
    wanted: Usage = others.wanted
    for view in views:
        for _, amounts in objects.before_pods(cluster, view):
            wanted = added(wanted, objects.unscoped(quotas, amounts))
        for group in view.groups + view.runs:
            for count, needs in quota_findings.new_pod_needs(cluster, group, group.missing, quotas):
                wanted = added(wanted, needs, count)
    of_pods = used_by_pods(cluster, state.tops, uncounted) if (uncounted := _uncounted(quotas)) else {}
    for each in quotas:
        in_use = others.less_new(each, others.of(each, of_pods.get(each, each.used or NOTHING)))
        for entry, new in sorted(wanted.get(each, NOTHING).nonzero().items()):
            if entry in each.hard:
                yield Total(each, entry, new, in_use.get(entry, 0), each.hard[entry])


def _uncounted(quotas: list[Quota]) -> list[Quota]:
    return [each for each in quotas if not is_counted(each)]


def _against_nodes(cluster: Cluster, views: list[View]) -> Iterator[Total]:
    """Yields what the workloads still need of each resource, beside what the nodes that could give it to them have.

    A sum that fits does not show that each pod finds a node.
    """
    nodes = cluster.nodes
    if not nodes:
        return
    ready = nodes.set_of(name for name, node in nodes.items() if node.state == "Ready")
    needs = [
        _Need(demand, need, ready & _accepting(cluster, demand, is_queued=bool(view.queue)))
        for view in views
        for _, demand, _ in wanted_by(cluster, dataclasses.replace(view, groups=view.groups + view.runs))
        if demand.count and (need := scheduler.need_of(demand.pod.spec, cluster.settings.ignored_resources).nonzero())
    ]
    for name in sorted({name for need in needs for name in need.each}):
        wanting = [need for need in needs if name in need.each]
        # A DaemonSet goes everywhere, so it would bring in the nodes that the others cannot use.
        usable = union(need.nodes for need in [each for each in wanting if not each.demand.one_on_each] or wanting)
        new = sum(
            each[name] * ((accepting & usable).bit_count() if demand.one_on_each else demand.count)
            for demand, each, accepting in wanting
        )
        in_use = sum(cluster.loads.on(node).reserved.get(name, 0) for node in nodes.names(usable))
        yield Total(None, name, new, in_use, sum(nodes[node].allocatable.get(name, 0) for node in nodes.names(usable)))


class _Need(NamedTuple):
    demand: Demand
    each: Resources
    nodes: NodeSet


def _accepting(cluster: Cluster, demand: Demand, *, is_queued: bool) -> NodeSet:
    """The nodes that a pod selects and tolerates. Kueue may yet give a queued pod a flavor's tolerations."""
    nodes, placement = cluster.nodes, demand.pod.spec.placement
    if placement.node_name:
        return nodes.bit(placement.node_name)
    tainted = 0 if is_queued else union(nodes.untolerated(placement.tolerations).values())
    return demand.among & nodes.selected_by(placement) & ~tainted
