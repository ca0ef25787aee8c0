"""Writing objects to the snapshot, as the API server does. What the controllers then do is returned, for `settle`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from msgspec.structs import replace

from footprint.autoscaling.nodes.new_nodes import NodeMaker
from footprint.core.model import Key, Node, Object, Pod, Workload
from footprint.core.model.kind import NAMESPACE
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.kueue.records import ClusterQueue, LocalQueue
from footprint.quota import controller as quota_controller
from footprint.quota.records import Quota
from footprint.simulate import pods
from footprint.simulate.changes import Change, DeletePods, DrainQueue, Release, Update, updates_in
from footprint.simulate.recorded import forget_create_failures
from footprint.workloads.demands import injected_into, next_pod
from footprint.workloads.grouping import view_of


class Proposal(NamedTuple):
    """An object that is to be applied, in place of any that has the same name."""

    record: Object
    restarts: bool = False  # its pods go even if no figure changes, as they do for a new image
    leaves_alone: Callable[[Pod], bool] = lambda _: False  # the pods that a new template does not replace
    recreated: bool = False  # the stored object cannot be changed so, and counts as deleted first


def apply(cluster: Cluster, proposals: Sequence[Proposal]) -> list[Change]:
    """Stores the proposed objects. Workloads go last, so that they meet the new rules."""
    others = (each.record for each in proposals if not isinstance(each.record, Workload))
    changes = [change for record in others for change in _apply_context(cluster, record)]
    updates = [_apply_workload(cluster, each.record, each) for each in proposals if isinstance(each.record, Workload)]
    by_top = {update.workload: update for update in updates}
    return [*changes, Release(tuple(by_top.values()))] if updates else changes


def delete(cluster: Cluster, key: Key) -> list[Change]:
    """Deletes an object with all that it owns. For a Node, use the change `Drain`."""
    if key[:2] == NAMESPACE.id:
        for top in list(cluster.namespace(key.name).tops):
            _delete_family(cluster, top)
    elif isinstance(cluster.get(key), Pod) and cluster.ownership.top(key) != key:
        return [DeletePods((key,))]
    _delete_family(cluster, key)
    return []


@contextmanager
def without_outdated(cluster: Cluster, changes: Iterable[Change]) -> Iterator[None]:
    """Takes away the pods that the changes replace, for the length of the block, so that their workloads lack them."""
    with cluster.fork():
        for update in updates_in(changes).values():
            outdated = (cluster.get(key) for key in sorted(update.outdated))
            pods.delete(cluster, [pod for pod in outdated if isinstance(pod, Pod)])
        yield


def _delete_family(cluster: Cluster, key: Key) -> None:
    family = [*cluster.ownership.descendants(key), *filter(None, [cluster.get(key)])]
    pods.delete(cluster, [member for member in family if isinstance(member, Pod)])
    for member in family:
        cluster.keep_knowing(member)
        cluster.remove(member.key)


def _apply_context(cluster: Cluster, obj: Object) -> list[Change]:
    if isinstance(obj, Node):
        return _apply_node(cluster, obj)
    if isinstance(obj, ClusterQueue) and isinstance(old := cluster.get(obj.key), ClusterQueue):  # its status stays
        obj = replace(
            obj,
            reserved=old.reserved,
            reserving_workloads=old.reserving_workloads,
            pending_workloads=old.pending_workloads,
            fair_sharing=old.fair_sharing,
        )
    cluster.put(quota_controller.recounted(cluster, obj) if isinstance(obj, Quota) else obj)
    return [DrainQueue(obj)] if isinstance(obj, ClusterQueue | LocalQueue) and obj.drains else []


def _apply_node(cluster: Cluster, node: Node) -> list[Change]:
    """Adds or changes a node. A new NoExecute taint evicts the pods that do not tolerate it for good."""
    former = cluster.nodes.get(node.key.name)
    taints = [taint for taint in node.taints if taint.effect == "NoExecute" and not (former and taint in former.taints)]

    def stays(pod: Pod) -> bool:
        tolerations = pod.spec.placement.tolerations
        firsts = (next((item for item in tolerations if scheduler.tolerates(item, taint)), None) for taint in taints)
        return all(first and not first.expires for first in firsts)

    cluster.put(node)
    if former is None:
        NodeMaker(cluster).start_daemons(node.key.name)
    leaving = sorted(pod.key for pod in cluster.loads.on(node.key.name).pods.values() if not stays(pod))
    return [DeletePods(tuple(leaving))] if leaving else []


def _apply_workload(cluster: Cluster, workload: Workload, proposal: Proposal) -> Update:
    key, old = workload.key, cluster.get(workload.key)
    before = view_of(cluster, key) if isinstance(old, Workload) else None
    if isinstance(old, Pod):
        pods.delete(cluster, [old])
    if before is None or not isinstance(old, Workload):
        cluster.put(workload)
        return Update(cluster.ownership.top(key))
    previous = next_pod(cluster, before.groups[0]) if before.groups else None
    injected = injected_into(cluster, before.groups[0]) if len(before.groups) == 1 else ()
    is_changed = old.plan.pod_sets != workload.plan.pod_sets
    if proposal.restarts and not workload.plan.by_children:  # its records do not show a new image
        workload = replace(workload, plan=replace(workload.plan, has_new_template=True))
    cluster.put(replace(workload, injected=injected))
    if is_changed or (old.queue, old.queue_priority_class) != (workload.queue, workload.queue_priority_class):
        for kueue_workload in before.kueue_workloads:
            if not kueue_workload.cluster_queue:  # Kueue makes it anew from what is applied
                cluster.remove(kueue_workload.key)
    if (after := view_of(cluster, key)) is None:
        return Update(key)
    if is_changed or proposal.restarts:
        forget_create_failures(cluster, after)
    specs = {group.name: group.shape.spec for group in after.groups}
    replaced = (group for group in before.groups if proposal.restarts or specs.get(group.name) != group.shape.spec)
    outdated = [pod for group in replaced for pod in group.pods if not proposal.leaves_alone(pod)]
    # Pods of a pod set that is gone have no controller left to remove them.
    kept = {pod.key for group in after.groups for pod in group.pods}
    pods.delete(cluster, [pod for pod in outdated if pod.key not in kept])
    return Update(key, frozenset(pod.key for pod in outdated), previous)
