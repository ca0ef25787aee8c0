"""The present time, and the nodes that are not ready."""

from footprint.core.model import Key, Node, Object, Pod
from footprint.core.model.kind import NODE
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index


class Health(Index):
    """No read of this is recorded. Whoever changes it marks the workloads of the pods that the change concerns."""

    kinds = (NODE,)

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.clock = 0.0  # seconds since 1970, set from outside the engine
        self.not_ready: dict[str, Node] = {}
        self._last_heartbeat = 0

    @property
    def now(self) -> float:
        """The time of the snapshot. That of a dump is its nodes' last heartbeat, so that nothing in it ages."""
        return self.clock if self.cluster.is_watched(NODE) else self._last_heartbeat or self.clock

    def is_stuck(self, pod: Pod) -> bool:
        """Whether a pod's trouble is more than a slow start or stop."""
        return pod.trouble is not None and pod.trouble.stuck_from is not None and pod.trouble.stuck_from <= self.now

    def outdate(self, pod: Pod) -> None:
        changes = self.cluster.changes
        changes.workloads.add(self.cluster.ownership.top(pod.key))
        changes.nodes.update(filter(None, [pod.node]))

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        before = self.not_ready.pop(key.name, None)
        if isinstance(new, Node) and new.ready:
            self._last_heartbeat = max(self._last_heartbeat, new.heartbeat)
        elif isinstance(new, Node):
            self.not_ready[key.name] = new
        if before != self.not_ready.get(key.name) and not self.cluster.is_forked:
            for pod in self.cluster.loads.on(key.name).pods.values():
                self.outdate(pod)
