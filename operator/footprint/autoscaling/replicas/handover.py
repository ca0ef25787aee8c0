"""A Deployment that Argo Rollouts scales down, because a Rollout takes over its template."""

from footprint.core.model import Key, Object, Workload
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.kinds import argo


class Handovers(Index):
    """How each Deployment gives way to the Rollouts that name it."""

    kinds = argo.KINDS

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.by_source: dict[Key, dict[Key, str]] = {}

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        for obj, is_new in ((old, False), (new, True)):
            if isinstance(obj, Workload) and (reference := obj.plan.template_from) and reference.handover != "Never":
                source = reference.source._replace(namespace=key.namespace)
                rollouts = self.by_source.pop(source, {})
                rollouts.pop(key, None)
                if rollouts := rollouts | ({key: reference.handover} if is_new else {}):
                    self.by_source[source] = rollouts
                self.cluster.changes.workloads.add(source)


def is_scaled_away(cluster: Cluster, workload: Workload) -> bool:
    """Whether a Rollout leaves a Deployment no pods. Pods that run stay until the Rollout's own are ready."""
    handovers = cluster.index(Handovers).by_source.get(workload.key, {}).values()
    return "Done" in handovers or ("Progressively" in handovers and not _is_stored(workload))


def takes_over_pods(cluster: Cluster, rollout: Workload) -> bool:
    """Whether a Rollout's pods have to replace those of a Deployment that runs, one by one."""
    reference = rollout.plan.template_from
    if not (reference and reference.handover == "Progressively"):
        return False
    source = cluster.get(reference.source._replace(namespace=rollout.key.namespace))
    return isinstance(source, Workload) and source.plan.replicas > 0 and _is_stored(source)


def _is_stored(workload: Workload) -> bool:
    return bool(workload.uid or workload.updates_stored)
