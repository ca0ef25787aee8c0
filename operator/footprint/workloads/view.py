"""A top-level workload with everything under it, sorted into groups of like pods."""

from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.autoscaling.replicas.records import Autoscaler
from footprint.core.model import Key, Owner, Placement, Pod, PodSet, Rollout, Workload
from footprint.core.state.column import NodeSet
from footprint.core.state.gaps import Gap
from footprint.kueue.records import KueueWorkload, ResourceFlavor
from footprint.workloads.shape import Shape


class Flavored(NamedTuple):
    """Pods of a group to which Kueue gives the same flavors."""

    pods: int
    placement: Placement  # with the flavors' node labels and tolerations
    flavors: tuple[ResourceFlavor, ...]


@dataclass(slots=True)
class Group:
    """A pod set, with the pods that fill it."""

    name: str
    count: int
    shape: Shape
    pods: list[Pod] = field(default_factory=list)  # not finished, nor terminating unless they hold a place
    empty_nodes: NodeSet | None = None  # for a DaemonSet: the nodes that still lack its pod
    doubted: bool = False  # what admission depends on is not all known
    remote: bool = False  # its pods are made on another cluster
    spared: int = 0  # of `count`, pods that the controller has no need to make
    # Where its pods come from. Neither is known for pods of an owner whose kind is unknown.
    workload: Workload | None = None
    pod_set: PodSet | None = None
    flavored: list[Flavored] = field(default_factory=list)  # only in a view as Kueue admits it

    @property
    def missing(self) -> int:
        """Pods that the API server has yet to accept."""
        if self.empty_nodes is not None:
            return self.empty_nodes.bit_count()
        return max(self.count - self.spared - len(self.pods), 0)

    @property
    def existing(self) -> int:
        return self.count - self.missing

    def spare(self, pods: int) -> None:
        self.spared += min(pods, self.missing)


@dataclass(slots=True)
class View:
    """One top-level workload as the checks see it: the pods that it wants, and those that it has."""

    subject: Owner
    groups: list[Group] = field(default_factory=list)
    # The missing pods of child workloads, such as a CronJob's Jobs. They bear on the verdict, but not on the totals.
    runs: list[Group] = field(default_factory=list)
    pods: list[Pod] = field(default_factory=list)  # all that have not finished
    troubled: list[Pod] = field(default_factory=list)  # those that are not ready or are terminating, even if finished
    kueue_workloads: list[KueueWorkload] = field(default_factory=list)
    queue: str = ""
    rollout: Rollout | None = None
    replacement: Rollout | None = None
    autoscaler: Autoscaler | None = None
    failing: list[Workload] = field(default_factory=list)  # those that say they cannot create pods, owners first
    gaps: list[Gap] = field(default_factory=list)  # what could not be read or known

    @property
    def key(self) -> Key:
        return self.subject.key

    def make_names_unique(self) -> None:
        seen: Counter[str] = Counter()
        for group in self.groups:
            seen[group.name] += 1
            if seen[group.name] > 1:
                group.name = f"{group.name}-{seen[group.name]}"
