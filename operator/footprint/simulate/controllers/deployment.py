"""A Deployment's rolling update, and that of an Argo Rollout."""

from msgspec.structs import replace

from footprint.core.model import Labels, Pod, PodTerm, Requirement, Rollout
from footprint.core.model.node_labels import HOSTNAME
from footprint.kinds.labels import revision_label
from footprint.simulate.controllers.replica_set import ReplicaSetController

_MARK = "#successor"  # tells new pods from old ones that are also simulated, and so have no revision of their own


class DeploymentController(ReplicaSetController):
    """Sizes a new and an old ReplicaSet, one step at a time, within the update's surge and its floor."""

    def prepare(self) -> None:
        old = sum(pod.key in self.outdated and not pod.terminating for pod in self.group.pods)
        new = sum(not pod.terminating for pod in self.group.pods) - old
        # A change of replicas comes first, and goes to the only ReplicaSet that has pods.
        self._old_size, self._new_size = (self.wanted, 0) if old and not new else (old, new)
        if self.view.rollout and self.view.rollout.avoids_old:
            outdated = [pod for pod in self.group.pods if pod.key in self.outdated]
            self.successor = _avoiding_old(self.successor, outdated, revision_label(self.workload))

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


def _avoiding_old(pod: Pod, old: list[Pod], revision: str) -> Pod:
    """Gives a new pod the anti-affinity to the old revision that Argo Rollouts adds."""
    own = {key: value for key, value in old[0].labels.items() if key != revision and pod.labels.get(key) == value}
    selector = (
        *(Requirement(key, "In", (value,)) for key, value in own.items()),
        Requirement(revision, "In", tuple(sorted({each.labels.get(revision, "") for each in old}))),
        Requirement(_MARK, "DoesNotExist"),
    )
    terms = (*pod.spec.placement.anti_affinity, PodTerm(HOSTNAME, selector))
    spec = replace(pod.spec, placement=replace(pod.spec.placement, anti_affinity=terms))
    return replace(pod, spec=spec, labels=Labels(pod.labels | {_MARK: ""}))
