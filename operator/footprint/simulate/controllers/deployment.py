"""A Deployment's rolling update, and that of an Argo Rollout."""

from footprint.core.model import Rollout
from footprint.simulate.controllers.replica_set import ReplicaSetController


class DeploymentController(ReplicaSetController):
    """Sizes a new and an old ReplicaSet, one step at a time, within the update's surge and its floor."""

    def prepare(self) -> None:
        old = sum(pod.key in self.outdated and not pod.terminating for pod in self.group.pods)
        new = sum(not pod.terminating for pod in self.group.pods) - old
        # A change of replicas comes first, and goes to the only ReplicaSet that has pods.
        self._old_size, self._new_size = (self.wanted, 0) if old and not new else (old, new)

    def sync(self) -> None:
        if self._take_step():
            self.wake()
        self.resize(self.old, self._old_size, self.predecessor)
        self.resize(self.new, self._new_size, self.successor)

    def _take_step(self) -> bool:
        update, before = self.view.rollout, (self._old_size, self._new_size)
        assert update is not None
        surge = update.peak(self.wanted) - sum(before)
        if self._new_size > self.wanted or (self._new_size < self.wanted and surge > 0):
            self._new_size = min(self._new_size + max(surge, 0), self.wanted)
        elif self._old_size:
            self._old_size -= min(self._may_go(update), self._old_size)
        return (self._old_size, self._new_size) != before

    def _may_go(self, update: Rollout) -> int:
        """How many old pods may go. A new pod counts only once it is ready, and an old one that is not goes first."""
        ready = self.count_ready(self.new)
        if ready >= self.wanted:
            return self._old_size
        return max(self._old_size + ready - update.floor(self.wanted, ready), 0)
