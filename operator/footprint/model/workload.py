"""A workload, reduced to the pods that it asks for."""

from collections.abc import Callable

from footprint.model.meta import NO_LABELS, Key, Labels, Object, Record
from footprint.model.pod import PodGroupRole
from footprint.model.spec import PodSpec
from footprint.quantity import divide_up


class PodSet(Record, frozen=True):
    """Pods of one template. The name and count are Kueue's, less reclaimable pods."""

    name: str
    count: int
    template: PodSpec  # with whatever the workload's controller injects
    selector: Labels = NO_LABELS  # a live pod joins the set whose selector matches the most labels
    charged: PodSpec | None = None  # what Kueue charges, where that is not the template


class Rollout(Record, frozen=True):
    """A rolling update's allowances, in pods."""

    surge: int
    unavailable: int
    surge_percent: int = 0  # for a DaemonSet, whose count is not yet known
    under_way: bool = False
    overdue: bool = False  # past its deadline, so pods that are still terminating will free nothing

    def peak(self, count: int) -> int:
        """The new pods never outnumber `count`."""
        return count + min(self.surge + divide_up(self.surge_percent * count, 100), count)


class Deferred(Record, frozen=True):
    """A plan that needs another object, as a TrainJob needs its runtime."""

    source: Key
    document: bytes  # the workload, as JSON
    resolve: Callable[[bytes, bytes], "Plan"]  # (document, the source's Blueprint.document)


class Plan(Record, frozen=True):
    pod_sets: tuple[PodSet, ...] = ()
    finished: bool = False
    suspended: bool = False
    on_every_node: bool = False  # the nodes decide the count; the pod set's own is a fallback
    awaits_leavers: bool = False  # a terminating pod holds the place of its replacement
    by_children: bool = False  # while there are workloads under it, they decide which pods are made
    draining: bool = False  # it makes no more pods
    reclaimed: int = 0  # for a Job: pods that it began with and no longer needs
    rollout: Rollout | None = None
    replacement: Rollout | None = None  # in place of `rollout`, where an update removes a pod before it makes the next
    revision: str = ""  # the revision label of the template's pods, where the status gives it
    first_ordinal: int = 0
    deferred: Deferred | None = None
    incomplete: str = ""  # why the pod sets may not be the whole story; makes the verdict Unknown


class Workload(Object, frozen=True, kw_only=True):
    plan: Plan
    queue: str = ""
    remote: bool = False  # its pods are made on another cluster
    role: PodGroupRole | None = None  # for the manifest of a Pod
    revision_number: int = 0  # for a ReplicaSet: its place among those of its Deployment
    create_failure: str = ""  # why its controller cannot create pods, as its ReplicaFailure condition says
