"""Applying objects to a cluster, and deleting them."""

from collections.abc import Callable
from typing import NamedTuple

from msgspec.structs import replace

from footprint.core.model import Key, Node, Object, Pod, Workload
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.core.state.cluster import Cluster
from footprint.kueue.records import ClusterQueue
from footprint.quota import controller as quota_controller
from footprint.quota.records import Quota
from footprint.simulate import pods
from footprint.workloads.demands import ordinal
from footprint.workloads.grouping import view_of


class Proposal(NamedTuple):
    """An object that is to be applied, in place of any that has the same name."""

    record: Object
    restarts: bool = False  # its pods go even if no figure changes, as they do for a new image
    leaves_alone: Callable[[Pod], bool] = lambda _: False  # the pods that a new template does not replace
    recreated: bool = False  # the stored object cannot be changed so, and counts as deleted first


def apply_context(cluster: Cluster, obj: Object) -> list[Key]:
    """Puts in an object that is no workload. Returns the workloads that lose pods by it."""
    if isinstance(obj, Node):
        return pods.put_node(cluster, obj)
    if isinstance(obj, ClusterQueue) and isinstance(old := cluster.get(obj.key), ClusterQueue):  # its status stays
        obj = replace(
            obj, reserved=old.reserved, reserving_workloads=old.reserving_workloads, fair_sharing=old.fair_sharing
        )
    cluster.put(quota_controller.recounted(cluster, obj) if isinstance(obj, Quota) else obj)
    return []


def apply_workload(cluster: Cluster, workload: Workload, proposal: Proposal) -> list[Pod]:
    """Puts in a workload, and scales it down if it wants fewer pods. Returns those that its new template replaces."""
    key = workload.key
    before, old = view_of(cluster, key), cluster.get(key)
    if isinstance(old, Pod):
        pods.delete(cluster, [old])
    if proposal.restarts and not workload.plan.by_children:  # its records do not show a new image
        workload = replace(workload, plan=replace(workload.plan, has_new_template=True))
    cluster.put(workload)
    if isinstance(old, Workload) and (old.queue, old.queue_priority_class, old.plan.pod_sets) != (
        workload.queue,
        workload.queue_priority_class,
        workload.plan.pod_sets,
    ):
        for kueue_workload in before.kueue_workloads if before else ():
            if not kueue_workload.cluster_queue:  # Kueue makes it anew from what is applied
                cluster.remove(kueue_workload.key)
    if before is None or isinstance(old, Pod) or (after := view_of(cluster, key)) is None:
        return []
    successors, outdated = {group.name: group for group in after.groups}, list[Pod]()
    for group in before.groups:
        if workload.plan.in_order and not all(pod.node for pod in group.pods):
            proposal = proposal._replace(leaves_alone=lambda _: True)  # the controller waits for that pod for ever
        new = successors.get(group.name)
        kept = _scale_down(cluster, key, group.pods, new.count) if new and new.count < group.count else group.pods
        if proposal.restarts or new is None or new.shape.spec != group.shape.spec:
            outdated += (pod for pod in kept if not proposal.leaves_alone(pod))
    return outdated


def _scale_down(cluster: Cluster, key: Key, running: list[Pod], count: int) -> list[Pod]:
    """Deletes the pods beyond `count`, and returns those that stay."""
    if key.kind == "CronJob":  # its Jobs keep their own counts
        return running
    ranked = in_order_of_staying(key, running)
    pods.delete(cluster, ranked[count:])
    return ranked[:count]


def in_order_of_staying(workload: Key, running: list[Pod]) -> list[Pod]:
    """Sorts pods so that those which the controller would delete first come last.

    Those are mostly the pods that have no node, and then the newest.
    """
    ranked = sorted(running, key=lambda pod: (not pod.node, pod.created, pod.key))
    return sorted(ranked, key=ordinal) if workload.kind == "StatefulSet" else ranked


def delete(cluster: Cluster, key: Key) -> list[Key]:
    """Deletes an object with all that it owns. Returns the workloads that lose pods by it, and will want them back."""
    if key[:2] == NODE.id:
        return pods.remove_nodes(cluster, [key.name])
    if key[:2] == NAMESPACE.id:
        for top in list(cluster.namespace(key.name).tops):
            delete(cluster, top)
    obj = cluster.get(key)
    if isinstance(obj, Pod):
        return pods.evict(cluster, [obj])
    top, owned = cluster.ownership.top(key), list(cluster.ownership.descendants(key))
    pods.delete(cluster, [member for member in owned if isinstance(member, Pod)])
    for member in (*owned, *filter(None, [obj])):
        cluster.keep_knowing(member)
        cluster.remove(member.key)
    return [top] if top != key else []
