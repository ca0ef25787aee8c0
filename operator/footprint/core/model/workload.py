"""A workload, reduced to the pods that it asks for."""

from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise
from typing import Literal

from msgspec.structs import replace

from footprint.core.model.kueue_versions import Change, KueueVersion
from footprint.core.model.meta import NO_LABELS, Key, Labels, Object, Record
from footprint.core.model.misspelling import Misspelling
from footprint.core.model.pod import PodGroupRole
from footprint.core.model.spec import Container, PodSpec, Selector
from footprint.core.quantity import divide_up

# Whether Kueue makes one Workload of it, one of each replica or of each pod, or knows nothing of its kind.
QueuedAs = Literal["Whole", "Replicas", "Pods", "Nothing"]


# What a Deployment says of its rollout: within its deadline, past it, or paused with pods yet to update.
Progress = Literal["", "Advancing", "Overdue", "Paused"]
# One that is Ending keeps its pods, and makes no more.
Phase = Literal["Active", "Ending", "Finished"]
# What decides how many pods there are: its spec, the nodes, or the workloads under it while there are any.
CountedBy = Literal["Spec", "Nodes", "Children"]
# When a pod's replacement is made. InOrder is once the pod has gone and all those before it are ready.
PodReplacement = Literal["WhenTerminating", "WhenGone", "InOrder"]


def phase_of(*, finished: bool, ending: bool = False) -> Phase:
    return "Finished" if finished else "Ending" if ending else "Active"


class OlderCharge(Record, frozen=True):
    """How a Kueue that lacks a change counts and charges a pod set."""

    lacking: Change
    count: int
    charged: PodSpec | None


class PodSet(Record, frozen=True):
    """Pods of one template. The name and count are Kueue's, less reclaimable pods."""

    name: str
    count: int
    template: PodSpec  # with whatever the workload's controller injects
    selector: Labels = NO_LABELS  # a live pod joins the set whose selector matches the most labels
    charged: PodSpec | None = None  # what Kueue charges, where that is not the template
    older: OlderCharge | None = None
    min_count: int | None = None  # Kueue may admit as few as this
    unreadable_size: str = ""  # a Spark size that Kueue refuses
    after: tuple[str, ...] = ()  # the pod sets that complete before this one starts
    min_available: int = 0  # of its pods, those that must be in the workload's gang


class CanaryStep(Record, frozen=True, cache_hash=True):
    """The sizes of the new and the old revision once a step of a canary update is done, as shares of the replicas."""

    new: int
    old: int
    whole: int  # the share that stands for all replicas
    new_pods: int | None = None  # in place of `new`
    min_pods: int = 0  # for a revision that has any

    def sizes(self, replicas: int) -> tuple[int, int]:
        new, old = (divide_up(share * replicas, self.whole) for share in (self.new, self.old))
        new = new if self.new_pods is None else self.new_pods
        least = min(self.min_pods, replicas)
        return new and max(new, least), old and max(old, least)


class Rollout(Record, frozen=True):
    """A rolling update's allowances, in pods."""

    surge: int
    unavailable: int
    surge_percent: int = 0  # for a DaemonSet, whose count is not yet known
    under_way: bool = False
    overdue: bool = False  # past its deadline, so pods that are still terminating will free nothing
    unavailable_percent: int = 0  # for a DaemonSet, in place of `unavailable`
    on_delete: bool = False  # a pod is updated only when someone deletes it
    keeps_old: bool = False  # until all new pods are ready, as in a blue-green update
    steps: tuple[CanaryStep, ...] = ()  # with `keeps_old`, where old pods go step by step
    avoids_old: bool = False  # no new pod may share a node with an old one
    percentages: tuple[int | None, int | None] = (None, None)  # what `surge` and `unavailable` were worked out from

    def at_replicas(self, replicas: int) -> "Rollout":
        surge_percent, unavailable_percent = self.percentages
        surge = self.surge if surge_percent is None else divide_up(surge_percent * replicas, 100)
        unavailable = self.unavailable if unavailable_percent is None else unavailable_percent * replicas // 100
        # The controller lets one pod go if both round to zero.
        return replace(self, surge=surge, unavailable=unavailable if surge else max(unavailable, 1))

    def floor(self, count: int, new: int = 0) -> int:
        """Returns how many pods, old and new, must be there before one more old pod may go. `new` are ready."""
        if not self.keeps_old:
            return max(count - self.unavailable, 0)
        if not self.steps:
            return 2 * count
        old = count
        for new_after, old_after in _sizes(self.steps, count):
            if new_after > new:
                return new + old
            old = old_after
        return new + old * (new < count)

    def peak(self, count: int) -> int:
        """Returns the most pods that exist at once while `count` replicas are updated."""
        if not self.steps:
            return count + min(self.surge + divide_up(self.surge_percent * count, 100), count)
        # The old revision shrinks only after the new one has grown, and the last step is to all replicas.
        sizes = [(0, count), *_sizes(self.steps, count), (count, 0)]
        return max(new + max(before, after) for (_, before), (new, after) in pairwise(sizes))


@lru_cache(maxsize=16)
def _sizes(steps: tuple[CanaryStep, ...], replicas: int) -> tuple[tuple[int, int], ...]:
    return tuple(step.sizes(replicas) for step in steps)


class Deferred(Record, frozen=True):
    """A plan that needs another object, as a TrainJob needs its runtime."""

    source: Key
    document: bytes  # the workload, as JSON
    resolve: Callable[[bytes, bytes], "Plan"]  # (document, the TemplateSource's document)


class TemplateReference(Record, frozen=True):
    """A number of pods that use the template of another workload in the same namespace."""

    source: Key
    count: int
    # What becomes of the source's own pods: they stay, go once all of these run, go one by one, or have gone.
    handover: Literal["Never", "OnSuccess", "Progressively", "Done"] = "Never"


class Retries(Record, frozen=True):
    """How many failed pods a Job allows, and how many it has counted."""

    limit: int
    failed: int
    uncounted: tuple[str, ...]  # the uids of failed pods that are about to be added to `failed`
    per_index: int | None
    on_disruption: str  # the action of its `podFailurePolicy` for an evicted pod
    ignores_some: bool


class Plan(Record, frozen=True):
    """What a workload's controller wants: its pod sets, and how it starts, scales and replaces their pods."""

    pod_sets: tuple[PodSet, ...] = ()
    phase: Phase = "Active"
    suspended: bool = False
    counted_by: CountedBy = "Spec"
    pod_replacement: PodReplacement = "WhenTerminating"
    retries: Retries | None = None  # for a Job
    on_failed_job: Literal["Continue", "Fail"] = "Continue"  # for a JobSet
    concurrency: Literal["Allow", "Forbid"] = "Allow"  # for a CronJob: whether a Job starts while one is active
    progress: Progress = ""
    reclaimed: int = 0  # for a Job: pods that it began with and no longer needs
    rollout: Rollout | None = None
    replacement: Rollout | None = None  # in place of `rollout`, where an update removes a pod before it makes the next
    revision: str = ""  # the revision label of the template's pods, where the status gives it
    has_new_template: bool = False  # its template has changed, and the controller has made nothing from it yet
    first_ordinal: int = 0
    pods_per_replica: tuple[int, ...] = ()  # of each pod set; empty for a workload that cannot be scaled
    selector: Selector | None = None  # the pods that an autoscaler measures
    own_scaling: tuple[int, int] | None = None  # the fewest and the most Jobs of a workload that scales itself
    finished_jobs_kept: int = 0  # by a CronJob, for good
    min_available: int = 0  # its gang: no pod gets a node until so many can, and the workload runs with so many
    template_from: TemplateReference | None = None
    deferred: Deferred | None = None
    incomplete: str = ""  # why the pod sets may not be the whole story; makes the verdict Unknown

    @property
    def finished(self) -> bool:
        return self.phase == "Finished"

    @property
    def by_children(self) -> bool:
        return self.counted_by == "Children"

    @property
    def replicas(self) -> int:
        """The number of replicas of a workload that can be scaled."""
        if self.template_from:
            return self.template_from.count
        return self.pod_sets[0].count // max(self.pods_per_replica[0], 1)

    @property
    def retries_left(self) -> int | None:
        if self.retries is None or self.retries.on_disruption == "Ignore":
            return None
        return max(self.retries.limit - self.retries.failed, 0) if self.retries.on_disruption == "Count" else 0

    @property
    def keeps_replicas(self) -> bool:
        """Whether it keeps a number of pods running, as opposed to running them to an end or on every node."""
        return bool(self.pods_per_replica) and not self.own_scaling


class QueueTerms(Record, frozen=True):
    """What a workload asks of Kueue, besides a queue and a priority."""

    max_seconds: int | None = None  # its maximum execution time, over all its admissions
    deadline: int | None = None  # a Job's activeDeadlineSeconds, which count anew each time that it is resumed
    started_at: str = ""  # only with a deadline
    elastic: bool = False
    gates: str = ""  # the controllers that its admission-gated-by annotation names
    upgrades_beside: bool = False  # a RayService that starts a second cluster to upgrade


NO_TERMS = QueueTerms()


class Workload(Object, frozen=True, kw_only=True):
    plan: Plan
    selector: Selector | None = None  # only for the kinds whose pods the scheduler spreads by default
    queue: str = ""
    queue_priority_class: str = ""
    queued_as: QueuedAs = "Whole"
    terms: QueueTerms = NO_TERMS
    kueue_version: KueueVersion | None = None  # for Kueue's own Deployment
    remote: bool = False  # its pods are made on another cluster
    role: PodGroupRole | None = None  # for the manifest of a Pod
    revision_number: int = 0  # for a ReplicaSet: its place among those of its Deployment
    name_fault: str = ""  # why a manifest's name is refused
    immutable_field: str = ""  # a field of the spec that a manifest changes, and may not
    create_failure: str = ""  # why its controller cannot create pods, as its ReplicaFailure condition says
    injected: tuple[Container, ...] = ()  # for a manifest: what webhooks add to the pods of the stored object
    updates_stored: bool = False  # it is a manifest, and an object of its name exists
    misspellings: tuple[Misspelling, ...] = ()  # only looked for in a manifest
