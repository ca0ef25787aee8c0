"""What some workloads need in all, now and at their peak, beside what their quotas and the nodes have."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from footprint.core.model import Key, Node
from footprint.core.quantity import UNIT
from footprint.core.resources import DEVICE_CLASS_PREFIX, NOTHING, PODS, Resources, total
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.devices import node_counts, workload_counts
from footprint.devices.resource_claims import backing_classes
from footprint.quota import findings as quota_findings
from footprint.quota import objects
from footprint.quota.controller import used_by_pods
from footprint.quota.index import quotas_in
from footprint.quota.records import Quota
from footprint.quota.rules import Usage, added, is_counted
from footprint.scheduling.placer import Demand
from footprint.workloads.demands import next_pod, wanted_by
from footprint.workloads.grouping import view_of
from footprint.workloads.stages import stages_of
from footprint.workloads.view import Group, View


class Total(NamedTuple):
    quota: Quota | None  # None for the nodes
    resource: str
    new: int  # what has yet to be created, or to find a node
    in_use: int
    limit: int
    peak: int  # what is in use included


class Size(NamedTuple):
    reserved: Resources  # with the number of pods
    devices: Resources  # claimed, by DeviceClass


class Totals(NamedTuple):
    rows: list[Total]
    now: Size
    at_maximum: Size  # of every autoscaler
    at_peak: Size  # when every update also surges


def totals_of(cluster: Cluster, keys: Iterable[Key]) -> Totals:
    """Counts every pod that is wanted, whether it would be let in or not. A row is for something that would grow."""
    views = [view for key in keys if (view := view_of(cluster, key))]
    scaled = list(map(_at_maximum, views))
    peaks = list(map(_surging, scaled))
    by_namespace: defaultdict[str, list[tuple[View, View]]] = defaultdict(list)
    for view, peak in zip(views, peaks, strict=True):
        by_namespace[view.key.namespace].append((view, peak))
    of_quotas = (item for name in sorted(by_namespace) for item in _against_quotas(cluster, name, by_namespace[name]))
    rows = [*of_quotas, *_against_nodes(cluster, views, peaks)]
    return Totals(rows, *(_size(cluster, each) for each in (views, scaled, peaks)))


def _at_maximum(view: View) -> View:
    if not (view.autoscaler and view.groups and (workload := view.groups[0].workload)):
        return view
    return _grown(view, [size * view.autoscaler.maximum for size in workload.plan.pods_per_replica])


def _surging(view: View) -> View:
    first = view.groups[0] if view.groups else None
    update = first.workload.plan.rollout if first and first.workload and first.workload.key == view.key else None
    if not (first and update and first.count):
        return view
    return _grown(view, [update.at_replicas(first.count).peak(first.count)])


def _grown(view: View, counts: list[int]) -> View:
    """The view with at least so many pods in its first groups."""

    def grown(group: Group, count: int) -> Group:
        return group if count <= group.count else dataclasses.replace(group, count=count, empty_nodes=None)

    groups = [grown(group, count) for group, count in zip(view.groups, counts, strict=False)]
    return dataclasses.replace(view, groups=groups + view.groups[len(groups) :])


def _largest(amounts: Iterable[Resources]) -> Resources:
    return reduce(Resources.at_least, amounts)


def _one_pod(group: Group) -> Resources:
    return group.shape.held.reserved + {PODS: UNIT}


def _size(cluster: Cluster, views: list[View]) -> Size:
    reserved = total(
        _largest(total(_one_pod(group) * group.count for group in stage.view.groups) for stage in stages_of(view))
        for view in views
    )
    return Size(reserved, _claimed(cluster, views).by_class)


def _claimed(cluster: Cluster, views: list[View]) -> workload_counts.DeviceCounts:
    return workload_counts.of_workloads((view.key, workload_counts.count(cluster, view).claimed) for view in views)


def _against_quotas(cluster: Cluster, namespace: str, views: list[tuple[View, View]]) -> Iterator[Total]:
    if not (quotas := list(quotas_in(cluster, namespace))):
        return
    others = quota_findings.ledger_of(cluster, namespace).objects
    wanted = at_peak = others.wanted
    for view, peak in views:
        needs = _new_needs(cluster, view, quotas)
        wanted = added(wanted, needs)
        at_peak = added(at_peak, needs if peak is view else _new_needs(cluster, peak, quotas))
    uncounted = [each for each in quotas if not is_counted(each)]
    of_pods = used_by_pods(cluster, cluster.namespace(namespace).tops, uncounted) if uncounted else {}
    for each in quotas:
        in_use = others.less_new(each, others.of(each, of_pods.get(each, each.used or NOTHING)))
        new = wanted.get(each, NOTHING)
        for entry, most in sorted(new.at_least(at_peak.get(each, NOTHING)).nonzero().items()):
            if entry in each.hard:
                used = in_use.get(entry, 0)
                yield Total(each, entry, new.get(entry, 0), used, each.hard[entry], used + most)


def _new_needs(cluster: Cluster, view: View, quotas: list[Quota]) -> Usage:
    """What a workload's missing pods and objects need of each quota, in the stage that needs most."""
    stages = []
    for stage in stages_of(view):
        usage: Usage = dict.fromkeys(quotas, NOTHING)
        for _, amounts in objects.before_pods(cluster, view):
            usage = added(usage, objects.unscoped(quotas, amounts))
        for group in stage.view.groups + view.runs:
            for count, needs in quota_findings.new_pod_needs(cluster, group, group.missing, quotas):
                usage = added(usage, needs, count)
        stages.append(usage)
    return {each: _largest(usage[each] for usage in stages) for each in quotas}


class _Need(NamedTuple):
    demand: Demand
    each: Resources
    nodes: NodeSet  # the Ready ones that accept it
    is_daemon: bool


def _against_nodes(cluster: Cluster, views: list[View], peaks: list[View]) -> Iterator[Total]:
    """Yields what the workloads still need of each resource, beside what the nodes that could give it to them have.

    A sum that fits does not show that each pod finds a node.
    """
    nodes = cluster.nodes
    if not nodes:
        return
    ready = nodes.set_of(name for name, node in nodes.items() if node.state == "Ready")

    def needs_of(view: View, demands: Iterable[tuple[Group, Demand]]) -> Iterator[_Need]:
        for group, demand in demands:
            each = scheduler.need_of(demand.pod.spec, cluster.settings.ignored_resources).nonzero()
            accepting = ready & _accepting(cluster, demand, is_queued=bool(view.queue))
            if demand.count:
                yield _Need(demand, each, accepting, bool(group.workload and group.workload.plan.counted_by == "Nodes"))

    now, later = list[_Need](), list[_Need]()
    for view, peak in zip(views, peaks, strict=True):
        wanted = wanted_by(cluster, dataclasses.replace(view, groups=view.groups + view.runs))
        now += needs_of(view, ((item.group, item.demand) for item in wanted))
        later += needs_of(view, _added_at_peak(cluster, view, peak))
    names = {name for need in (*now, *later) for name in need.each if not name.startswith(DEVICE_CLASS_PREFIX)}
    backed = {name: each for name, each in backing_classes(cluster).items() if name in names and not nodes.lists(name)}
    for name in sorted(names - backed.keys()):
        yield _of_resource(cluster, name, *([need for need in needs if name in need.each] for needs in (now, later)))
    new, at_peak = _new_devices(cluster, views, now, backed), _new_devices(cluster, peaks, now + later, backed)
    if most := new.at_least(at_peak).nonzero():
        own, held = _devices_of(cluster, [nodes[name] for name in nodes.names(ready)])
        for name in sorted(most.keys() & own.keys()):  # the devices of other classes are no node's own
            used = held.get(name, 0)
            yield Total(None, name, new.get(name, 0), used, own[name], used + most[name])


def _added_at_peak(cluster: Cluster, view: View, peak: View) -> Iterator[tuple[Group, Demand]]:
    for group, grown in zip(view.groups, peak.groups, strict=True):
        if (more := grown.count - max(group.count, len(group.pods))) > 0:
            yield group, Demand(next_pod(cluster, group), more)


def _of_resource(cluster: Cluster, name: str, now: list[_Need], later: list[_Need]) -> Total:
    # A DaemonSet goes everywhere, so it would bring in the nodes that the others cannot use.
    deciding = now or later
    usable = union(need.nodes for need in [each for each in deciding if not each.is_daemon] or deciding)
    new = sum(
        each[name] * ((accepting & usable).bit_count() if demand.one_on_each else demand.count)
        for demand, each, accepting, _ in now
    )
    more = sum(need.each[name] * need.demand.count for need in later if need.nodes & usable or not need.nodes)
    names = list(cluster.nodes.names(usable))
    in_use = sum(cluster.loads.on(node).reserved.get(name, 0) for node in names)
    allocatable = sum(cluster.nodes[node].allocatable.get(name, 0) for node in names)
    return Total(None, name, new, in_use, allocatable, in_use + new + more)


def _accepting(cluster: Cluster, demand: Demand, *, is_queued: bool) -> NodeSet:
    """The nodes that a pod selects and tolerates. Kueue may yet give a queued pod a flavor's tolerations."""
    nodes, placement = cluster.nodes, demand.pod.spec.placement
    if placement.node_name:
        return nodes.bit(placement.node_name)
    tainted = 0 if is_queued else union(nodes.untolerated(placement.tolerations).values())
    return demand.among & nodes.selected_by(placement) & ~tainted


def _new_devices(cluster: Cluster, views: list[View], needs: list[_Need], backed: dict[str, str]) -> Resources:
    """The devices yet to be allocated, for claims and for the extended resources that only a DeviceClass backs."""
    claimed = _claimed(cluster, views)
    amounts = [(name, count * UNIT) for name, count in (claimed.by_class - claimed.allocated).items()]
    amounts += ((backed[name], need.each.get(name, 0) * need.demand.count) for name in backed for need in needs)
    return total(Resources({DEVICE_CLASS_PREFIX + name: amount}) for name, amount in amounts)


def _devices_of(cluster: Cluster, nodes: list[Node]) -> tuple[Resources, Resources]:
    """The nodes' own devices, and those of them that claims hold."""
    supplies = [
        (DEVICE_CLASS_PREFIX + name, supply)
        for node in nodes
        for name, supply in node_counts.on_node(cluster, node).by_class.items()
    ]
    return (
        total(Resources({name: supply.allocatable * UNIT}) for name, supply in supplies),
        total(Resources({name: supply.reserved * UNIT}) for name, supply in supplies),
    )
