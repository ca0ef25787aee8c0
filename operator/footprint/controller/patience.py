"""Keeps flapping readiness from the engine, and tells it when a pod's trouble has lasted long enough to count."""

from msgspec.structs import replace

from footprint.controller.clock import Clock
from footprint.core.model import Key, Node, Object, Pod, Workload
from footprint.core.state.cluster import Cluster
from footprint.health.index import Health

TICK_SECONDS = 1


class Patience:
    def __init__(self, cluster: Cluster, clock: Clock) -> None:
        self._cluster, self._clock, self._health = cluster, clock, cluster.index(Health)
        self._troubled: dict[Key, Pod] = {}  # as last seen, while they are not yet stuck
        self._health.clock = clock.utc().timestamp()

    def steadied(self, record: Object) -> Object:
        """Returns the record to cache. A pod that has only turned unready stays as it was until it counts as stuck."""
        if isinstance(record, Node):
            return replace(record, heartbeat=0)
        if not (isinstance(record, Pod) and record.trouble) or self._health.is_stuck(record):
            self.forget(record.key)
            return record
        self._troubled[record.key] = record
        cached = self._cluster.get(record.key)
        return cached if cached and cached == replace(record, ready=True, trouble=None) else record

    def forget(self, key: Key) -> None:
        self._troubled.pop(key, None)

    async def run(self) -> None:
        while True:
            await self._clock.sleep(TICK_SECONDS)
            self.tick()

    def tick(self) -> None:
        self._health.clock = self._clock.utc().timestamp()
        for pod in list(self._troubled.values()):
            if self._health.is_stuck(pod):
                self.forget(pod.key)
                self._cluster.put(pod)
                self._health.outdate(pod)
            elif self._is_overdue(pod):  # its Deployment has lost patience first, and the report should say why
                self._cluster.put(pod)

    def _is_overdue(self, pod: Pod) -> bool:
        top = self._cluster.get(self._cluster.ownership.top(pod.key))
        return isinstance(top, Workload) and top.plan.progress == "Overdue"
