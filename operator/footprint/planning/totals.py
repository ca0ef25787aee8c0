"""What some workloads still need in all, beside what their quotas and the nodes have."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from footprint.core.model import Key
from footprint.core.quantity import UNIT
from footprint.core.resources import NOTHING, PODS, Resources, total
from footprint.core.state.cluster import Cluster
from footprint.quota import findings as quota_findings
from footprint.quota import objects
from footprint.quota.controller import used_by_pods
from footprint.quota.index import quotas_in
from footprint.quota.records import Quota
from footprint.quota.rules import Usage, added, is_counted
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
    """Yields what the workloads still need of each resource, beside what the nodes have.

    Only Ready nodes count. A sum that fits does not show that each pod finds a node.
    """
    nodes = [node for node in cluster.nodes.values() if node.state == "Ready"]
    wanted = total(
        (group.shape.held.reserved + {PODS: UNIT}) * (group.missing + sum(not pod.node for pod in group.pods))
        for view in views
        for group in view.groups + view.runs
    ).nonzero()
    if nodes and wanted:
        allocatable = total(node.allocatable for node in nodes)
        in_use = total(Resources(cluster.loads.on(node.key.name).reserved) for node in nodes)
        for name in sorted(wanted.keys() - cluster.settings.ignored_resources):
            yield Total(None, name, wanted[name], in_use.get(name, 0), allocatable.get(name, 0))
