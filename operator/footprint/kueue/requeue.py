"""When Kueue evicts a workload and queues it again: it has lost nodes of its topology, or its queue is drained."""

import dataclasses
from collections.abc import Callable

from msgspec.structs import replace

from footprint.core.model import Key, Pod
from footprint.core.state.cluster import Cluster
from footprint.kueue.holdings import pods_of
from footprint.kueue.records import KUEUE_WORKLOAD, BookedPodSet, ClusterQueue, KueueWorkload, LocalQueue
from footprint.kueue.status import admitted_view, queue_status_of
from footprint.scheduling import place
from footprint.workloads.demands import wanted_by
from footprint.workloads.grouping import view_of


def requeue_if_stranded(cluster: Cluster, workload: Key, remove: Callable[[Pod], None]) -> bool:
    """Requeues a Kueue Workload whose lost nodes cannot be replaced.

    Kueue replaces one lost node, within the required domain. Otherwise it evicts and requeues the Workload.

    Returns whether it has. A workload that is admitted in parts is left alone.
    """
    kueue_workloads = [
        obj for obj in cluster.ownership.children(workload) if isinstance(obj, KueueWorkload) and not obj.finished
    ]
    if len(kueue_workloads) != 1 or not (lost := _lost_domains(cluster, kueue_workload := kueue_workloads[0])):
        return False
    if lost == 1 and (view := admitted_view(cluster, workload)):
        demands = [dataclasses.replace(item.demand, may_preempt=False) for item in wanted_by(cluster, view)]
        if place(cluster, demands).is_complete:
            return False
    evict(cluster, kueue_workload, remove)
    _admit_again(cluster, workload, kueue_workload)
    return True


def _admit_again(cluster: Cluster, workload: Key, former: KueueWorkload) -> None:
    """Books the quota and the domain of an evicted Workload whose turn comes at once, so that its pods are made."""
    view = view_of(cluster, workload)
    queue_status = queue_status_of(cluster, view) if view and cluster.get(former.key) else None
    if queue_status is None or queue_status.outlook != "Now":
        return
    outcome = queue_status.parts[0].outcome
    # The domain is booked for no pods, since the simulation gives each its node.
    pod_sets = tuple(
        BookedPodSet(item.pod_set.name, item.count, item.pod_set.charge, item.flavors, ((item.domain, 0),))
        for item in outcome.assignments
    )
    cluster.put(replace(former, pod_sets=pod_sets, usage=outcome.usage, admitted_at=""))


def admitted_by(cluster: Cluster, queue: ClusterQueue | LocalQueue) -> list[KueueWorkload]:
    """Returns the Workloads that hold quota through a queue."""
    return [
        each
        for each in cluster.objects(KueueWorkload, KUEUE_WORKLOAD, queue.key.namespace)
        if each.cluster_queue and not each.finished
        if queue.key.name == (each.queue if isinstance(queue, LocalQueue) else each.cluster_queue)
    ]


def evict(cluster: Cluster, kueue_workload: KueueWorkload, remove: Callable[[Pod], None]) -> None:
    """Takes a Workload's quota away. Its pods go through `remove`, so that the simulation knows of it."""
    for pod in pods_of(cluster, kueue_workload):
        remove(pod)
    if cluster.get(kueue_workload.key):  # or else it went with its pod
        cluster.put(
            replace(
                kueue_workload, cluster_queue="", pod_sets=(), usage={}, reserved_at="", admitted=False, admitted_at=""
            )
        )


def _lost_domains(cluster: Cluster, kueue_workload: KueueWorkload) -> int:
    domains = {labels for pod_set in kueue_workload.pod_sets for labels, _ in pod_set.domains}
    return sum(not cluster.nodes.with_labels(labels) for labels in domains)
