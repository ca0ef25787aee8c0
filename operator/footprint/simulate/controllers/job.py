"""Pods that do not always come back: those of a Job, and bare ones."""

from footprint.api.reasons import Problem
from footprint.core.model import Pod
from footprint.disruption.evictions import failed_job
from footprint.disruption.findings import BARE_POD
from footprint.kinds.apps import POD
from footprint.simulate.controllers.replica_set import ReplicaSetController


class JobController(ReplicaSetController):
    """A Job counts each pod that it loses as a failure, and may then fail for good. A bare pod is simply gone."""

    def prepare(self) -> None:
        self._lost: list[Pod] = []
        self._failure: Problem | None = None

    def lose(self, pod: Pod) -> None:
        self._lost.append(pod)
        is_bare = self.workload[:2] == POD.id
        problem = BARE_POD if is_bare else failed_job(self.play.cluster, self.workload, self._lost)
        if problem and problem.verdict == "Rejected":
            self._failure = problem
        elif problem:  # only one of the Jobs under it fails
            self.play.notes[self.workload].append(problem)

    def sync(self) -> None:
        if self._failure:
            self.refusal = self._failure
        else:
            super().sync()
