"""The pods behind an admitted Workload."""

from collections import Counter

from footprint.core.model import Key, Pod
from footprint.core.state.cluster import Cluster
from footprint.kueue.records import KueueWorkload
from footprint.kueue.requests import bare_spec, estimate_of

_WORKLOAD_OF_POD = "kueue.x-k8s.io/pod-group-name"


def pods_of(cluster: Cluster, kueue_workload: KueueWorkload) -> list[Pod]:
    """Returns a Kueue Workload's unfinished pods.

    Where its owner has a Workload for each group of pods, only those of its own group.
    """
    if kueue_workload.owner is None:
        return []
    owner: Key = kueue_workload.owner.key
    family = (cluster.ownership.members.get(owner), *cluster.ownership.descendants(owner))
    pods = [obj for obj in family if isinstance(obj, Pod) and not obj.finished]
    name = kueue_workload.key.name
    return [pod for pod in pods if pod.labels.get(_WORKLOAD_OF_POD, name) == name]


def held_on_nodes(cluster: Cluster, kueue_workload: KueueWorkload) -> tuple[list[Pod], list[Pod]]:
    """Returns a Kueue Workload's bound pods, and stand-ins for those that have a topology domain but no node yet."""
    nodes = cluster.nodes
    bound = [pod for pod in pods_of(cluster, kueue_workload) if pod.node]
    unclaimed = Counter(pod.node for pod in bound)
    asked = {item.name: item for item in kueue_workload.asked}
    stand_ins = []
    for pod_set in kueue_workload.pod_sets:
        if pod_set.name not in asked or not (template := asked[pod_set.name].template):
            continue
        spec = bare_spec(template, estimate_of(cluster, kueue_workload.key.namespace, template))
        for labels, count in pod_set.domains:
            domain = nodes.with_labels(labels)
            for node in nodes.names(domain):
                arrived = min(unclaimed[node], count)
                unclaimed[node] -= arrived
                count -= arrived
            if domain and count:
                stand_ins.append(Pod(key=kueue_workload.key, spec=spec, node=nodes.first(domain), copies=count))
    return bound, stand_ins
