"""What the loss of a pod does: to the drain that waits for it, to its data and to its Job."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Key, Pod, Workload
from footprint.core.model.pod import JOB_TRACKING
from footprint.core.model.workload import Retries
from footprint.core.state.cluster import Cluster
from footprint.health.index import Health
from footprint.health.pods import cause
from footprint.kinds.apps import POD

_LONG_GRACE_SECONDS = 3600


def eviction_problems(pod: Pod, workload: Key) -> Iterator[Problem]:
    """What delays one pod's eviction, or is lost by it."""
    if workload[:2] == POD.id and pod.key == workload:
        yield Problem(Reason.BarePodLost, f"it has no controller, so it would be lost with node {pod.node}")
    if pod.leaving.local_volumes:
        volumes = (
            f"{'volume' if len(pod.leaving.local_volumes) == 1 else 'volumes'} {', '.join(pod.leaving.local_volumes)}"
        )
        yield Problem(Reason.LocalDataLost, f"the local data in {volumes} would be lost")
    if pod.leaving.grace_seconds >= _LONG_GRACE_SECONDS:
        grace = f"{pod.leaving.grace_seconds / 3600:.3g} h (terminationGracePeriodSeconds: {pod.leaving.grace_seconds})"
        yield Problem(Reason.DrainDelayed, f"the drain may wait for a pod to stop for {grace}")
    for finalizer in pod.holding_finalizers[:1]:
        yield Problem(Reason.DrainDelayed, f"the drain waits until finalizer {finalizer} is removed from its pods")


def held_on_node(cluster: Cluster, pod: Pod) -> Iterator[Problem]:
    """Says so if a pod that was deleted earlier is stuck, since a drain waits for it too."""
    health = cluster.index(Health)
    if pod.terminating and health.is_stuck(pod):
        message = f"pod {pod.key.name} is stuck terminating, so the drain would hang: {cause(health, pod)}"
        yield Problem(Reason.DrainBlocked, message)


def failed_job(cluster: Cluster, workload: Key, lost_pods: Sequence[Pod]) -> Problem | None:
    """Whether a workload, or a Job under it, fails when it loses these pods."""
    by_job: defaultdict[Key, list[Pod]] = defaultdict(list)
    for pod in lost_pods:
        if pod.owner and not pod.terminating:
            by_job[pod.owner.key].append(pod)
    for key, pods in sorted(by_job.items()):
        job = cluster.get(key)
        if (
            isinstance(job, Workload)
            and job.plan.retries
            and (why := _why_it_fails(cluster, job, job.plan.retries, pods))
        ):
            return _outcome(cluster, workload, job, sum(pod.copies for pod in pods), why)
    return None


def _why_it_fails(cluster: Cluster, job: Workload, retries: Retries, lost: list[Pod]) -> str:
    if retries.on_disruption == "Ignore" or job.plan.finished:
        return ""
    if retries.on_disruption in ("FailJob", "FailIndex"):
        return f"its podFailurePolicy says {retries.on_disruption}"
    if retries.per_index is not None and any(pod.leaving.index_failures >= retries.per_index for pod in lost):
        return f"an index has no retry left (backoffLimitPerIndex: {retries.per_index})"
    left = max(retries.limit - _failures(cluster, job, retries, {pod.key for pod in lost}), 0)
    return f"it has {left} {'retry' if left == 1 else 'retries'} left" if sum(pod.copies for pod in lost) > left else ""


def _failures(cluster: Cluster, job: Workload, retries: Retries, lost: set[Key]) -> int:
    """Counts a Job's failed pods as its controller will.

    `status.failed` lags: a pod is first listed as uncounted, then loses its finalizer, and only then is added.
    """
    counted = retries.failed + len(retries.uncounted)
    if retries.ignores_some:  # which of its failed pods count is not known
        return counted
    failed = [
        pod
        for pod in cluster.ownership.children(job.key)
        if isinstance(pod, Pod) and pod.key not in lost and not pod.succeeded
        if pod.finished
        or (pod.terminating and job.plan.pod_replacement == "WhenTerminating" and JOB_TRACKING in pod.finalizers)
    ]
    unseen = sum(JOB_TRACKING in pod.finalizers and pod.uid not in retries.uncounted for pod in failed)
    return max(counted + unseen, sum(not pod.terminating for pod in failed))


def _outcome(cluster: Cluster, workload: Key, job: Workload, count: int, why: str) -> Problem:
    losing = f"losing {count} {'pod' if count == 1 else 'pods'} would fail"
    if job.key == workload:
        return Problem(Reason.JobWouldFail, f"{losing} the Job for good, as {why}", "Rejected")
    message = f"{losing} Job {job.key.name}, as {why}"
    owner = cluster.get(job.owner.key) if job.owner else None
    if isinstance(owner, Workload) and owner.plan.on_failed_job == "Fail":
        return Problem(Reason.JobWouldFail, f"{message}, and with it the {owner.key.kind}", "Rejected")
    return Problem(Reason.JobWouldFail, message)
