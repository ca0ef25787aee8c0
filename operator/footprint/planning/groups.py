"""Totals for groups of workloads, such as a team's, with the pods that run apart from those that wait."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from footprint.api.common import Quantities, Type
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE
from footprint.core.quantity import UNIT
from footprint.core.resources import PODS, Resources, Sum, gpus
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View


class PodTotals(Type, frozen=True):
    pods: int
    reserved: Quantities
    gpus: int = 0  # reserved or claimed


class GroupTotals(Type, frozen=True):
    value: str | None  # of the label; None for the workloads that have none
    workloads: int
    running: PodTotals  # on nodes
    waiting: PodTotals  # pending, or wanted and not yet created


def totals_by_label(cluster: Cluster, keys: Iterable[Key], values: Mapping[Key, str]) -> list[GroupTotals]:
    """Adds up the workloads by their value of a label.

    `values` has the label's value for each object that carries it, Namespaces included.
    """
    groups: defaultdict[str | None, list[View]] = defaultdict(list)
    for key in keys:
        if view := view_of(cluster, key):
            groups[value_for(cluster, key, values)].append(view)
    in_order = sorted(groups.items(), key=lambda item: (item[0] is None, item[0]))
    return [_totals(cluster, value, views) for value, views in in_order]


def _totals(cluster: Cluster, value: str | None, views: list[View]) -> GroupTotals:
    claimed = workload_counts.of_workloads((view.key, workload_counts.count(cluster, view).claimed) for view in views)
    running = (pods for view in views for pods in _running(cluster, view))
    waiting = (pods for view in views for pods in waiting_pods(cluster, view))
    return GroupTotals(
        value,
        len(views),
        _add_up(running, claimed.allocated_gpus),
        _add_up(waiting, claimed.gpus - claimed.allocated_gpus),
    )


def waiting_pods(cluster: Cluster, view: View) -> Iterator[tuple[Resources, int]]:
    """What each of a workload's pods that has no node would reserve, and how many there are like it."""
    for pod in view.pods:
        if not pod.node and not pod.terminating:
            yield resize.held(pod, cluster.settings.version).reserved, 1
    yield from ((group.shape.held.reserved, group.missing) for group in (*view.groups, *view.runs) if group.missing)


def _running(cluster: Cluster, view: View) -> Iterator[tuple[Resources, int]]:
    return ((resize.held(pod, cluster.settings.version).reserved, 1) for pod in view.pods if pod.node)


def value_for(cluster: Cluster, key: Key, values: Mapping[Key, str]) -> str | None:
    """Returns the label's value for a workload: its own, or else its namespace's.

    An owner that was not read, such as a pod group, is represented by what it owns.
    """
    owned = [] if cluster.get(key) else [child.key for child in cluster.ownership.children(key)]
    candidates = (key, *owned, Key(*NAMESPACE.id, "", key.namespace))
    return next((values[candidate] for candidate in candidates if candidate in values), None)


def _add_up(pods: Iterable[tuple[Resources, int]], claimed_gpus: int) -> PodTotals:
    reserved = Sum()
    for each, count in pods:
        reserved.add(each + {PODS: UNIT}, count)
    return PodTotals(reserved.pop(PODS, 0) // UNIT, Resources(reserved).to_text(), gpus(reserved) + claimed_gpus)
