"""What the cluster has recorded of failures. In a play, a pod or a controller that still has one stays stuck."""

from msgspec.structs import replace

from footprint.core.model import Key, Workload
from footprint.core.state.cluster import Cluster
from footprint.health.records import EVENT, Event
from footprint.kueue.records import KUEUE_WORKLOAD, KueueWorkload
from footprint.workloads.view import View


def forget_create_failures(cluster: Cluster, view: View) -> None:
    for workload in view.failing:
        cluster.put(replace(workload, create_failure=""))
    for key in (view.key, *(obj.key for obj in cluster.ownership.descendants(view.key) if isinstance(obj, Workload))):
        for event in cluster.indexed(Event, EVENT, f"{key.kind}/{key.name}", key.namespace):
            cluster.remove(event.key)


def forget_failures(cluster: Cluster, view: View) -> None:
    forget_create_failures(cluster, view)
    for pod in view.pods:
        if pod.unschedulable:
            cluster.put(replace(pod, unschedulable=""))
    for kueue_workload in view.kueue_workloads:
        if kueue_workload.refusal:
            cluster.put(replace(kueue_workload, refusal=""))


def failing_workloads(cluster: Cluster) -> list[Key]:
    """The top-level workloads that have a failure on record."""
    keys = [*cluster.failing, *(pod.key for pod in cluster.waiting.values() if pod.unschedulable)]
    keys += (each.key for each in cluster.objects(KueueWorkload, KUEUE_WORKLOAD) if each.refusal)
    keys += (event.about.key for event in cluster.objects(Event, EVENT) if event.about)
    return sorted(set(map(cluster.ownership.top, keys)))
