"""Who holds the GPUs of the nodes that a workload could use."""

from collections import Counter

from footprint.api.common import Type
from footprint.core.model import Key
from footprint.core.resources import gpus
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.core.state.nodes import union
from footprint.devices.workload_counts import gpus_among, held_by
from footprint.kueue.status import admitted_view
from footprint.scheduling.cycle import could_ever_take
from footprint.workloads.demands import wanted_by


class Holder(Type, frozen=True):
    namespace: str
    kind: str
    name: str
    gpus: int


def holders(cluster: Cluster, workload: Key) -> list[Holder]:
    """The largest first. There are none for a workload whose waiting pods ask for no GPU and no device."""
    view = admitted_view(cluster, workload)
    waiting = [each.demand.pod for each in wanted_by(cluster, view)] if view else []
    asking = (pod for pod in waiting if pod.spec.claims or gpus(resize.held_by_spec(pod.spec).reserved))
    held: Counter[Key] = Counter()
    for node in cluster.nodes.names(union(could_ever_take(cluster, pod) for pod in asking)):
        for pod in cluster.loads.on(node).pods.values():
            reserved = resize.held(pod, cluster.settings.version).reserved
            held[cluster.ownership.top(pod.key)] += gpus(reserved) or gpus_among(cluster, held_by(cluster, pod))
    ranked = sorted((+held).items(), key=lambda item: (-item[1], item[0]))
    return [Holder(key.namespace, key.kind, key.name, count) for key, count in ranked]
