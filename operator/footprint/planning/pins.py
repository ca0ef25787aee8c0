"""The pods and nodes that a plan must leave alone, however much room there is elsewhere."""

from collections import Counter
from collections.abc import Iterable, Mapping

from footprint.autoscaling.nodes.new_nodes import is_tied_to_node
from footprint.core.model import Key, Node, Pod, Workload
from footprint.core.state.cluster import Cluster
from footprint.planning.moves import Stranded, pod_name
from footprint.simulate.eviction import Evictions
from footprint.simulate.play import Play

_CONTROL_PLANE = "node-role.kubernetes.io/control-plane"
# Other controllers may answer the loss of one pod by failing, or by restarting all.
_REPLACES_ONE_POD = {
    *(("apps", kind) for kind in ("Deployment", "ReplicaSet", "StatefulSet")),
    *(("batch", kind) for kind in ("CronJob", "Job")),
    ("", "ReplicationController"),
    ("argoproj.io", "Rollout"),
}


class Pins:
    """Only the `running` pods are real. The others are yet to be placed, and go elsewhere if a node is cordoned."""

    def __init__(self, cluster: Cluster, running: set[Key]) -> None:
        self._cluster, self.running = cluster, running
        self._learned: dict[Key, str] = {}  # by pod: what went wrong when an earlier plan moved it
        self._evictions = Evictions(Play(cluster, None))
        self._evictions.calibrate(sorted(cluster.namespaces), ())

    def learn(self, pods: Iterable[Pod], harms: Mapping[Key, str]) -> list[Pod]:
        """Pins those of a plan's pods whose workloads it harms, and returns them."""
        top = self._cluster.ownership.top
        harmed = [pod for pod in pods if top(pod.key) in harms]
        self._learned |= {pod.key: f"may not come back: {harms[top(pod.key)]}" for pod in harmed}
        return harmed

    def tenants(self, node: str) -> list[Pod]:
        """The pods that have to leave a node before it can go, by key."""
        pods = self._cluster.loads.on(node).pods.values()
        return sorted((pod for pod in pods if not (is_tied_to_node(pod) or pod.terminating)), key=lambda pod: pod.key)

    def of_node(self, node: Node) -> str:
        """Why a node itself must stay, or an empty string."""
        if node.pinned_by:
            return f"it has the annotation {node.pinned_by}"
        if node.key.name in self._cluster.loads.with_unreadable_pods():
            return "it holds a pod that cannot be read"
        return "it is part of the control plane" if _CONTROL_PLANE in node.labels else ""

    def of_pod(self, pod: Pod) -> str:
        """Why a pod must not be evicted, or an empty string."""
        why = self._learned.get(pod.key) or self._reason(pod)
        return why and f"{pod_name(pod)} {why}"

    def _reason(self, pod: Pod) -> str:
        top = self._cluster.ownership.top(pod.key)
        if pod.key not in self.running and pod.owner:
            return ""
        if pod.leaving.pinned_by:
            return f"has the annotation {pod.leaving.pinned_by}"
        if pod.owner is None:
            return "has no controller, so nothing would make it again"
        if pod.leaving.kept_volumes:
            return f"would lose the local data in volume {pod.leaving.kept_volumes[0]}"
        if not (pod.leaving.safe_to_evict or top[:2] in _REPLACES_ONE_POD or pod.owner.key[0] == "apps"):
            return f"belongs to {top.kind} {top.name}, which may not outlast the loss of a pod"
        if budgets := self._evictions.refusing(pod):
            names = " and ".join(budget.key.name for budget in budgets[:2])
            return f"cannot be evicted now, under PodDisruptionBudget{'s' * (len(budgets) > 1)} {names}"
        owner = self._cluster.get(pod.owner.key)
        if isinstance(owner, Workload) and owner.plan.retries_left == 0:
            return f"would fail Job {owner.key.name}, which has no retry left"
        return ""

    def beyond_retries(self, pods: Iterable[Pod]) -> list[Stranded]:
        """Those of a plan's pods that their Jobs cannot lose on top of the ones before them."""
        lost, beyond = Counter[Key](), []
        for pod in pods:
            owner = self._cluster.get(pod.owner.key) if pod.owner and pod.key in self.running else None
            if isinstance(owner, Workload) and owner.plan.retries_left is not None:
                lost[owner.key] += 1
                if lost[owner.key] > owner.plan.retries_left:
                    beyond.append(Stranded(pod, f"the other evictions use up the retries of Job {owner.key.name}"))
        return beyond
