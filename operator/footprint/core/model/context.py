"""The objects around a workload that change its figures."""

from typing import Literal

from footprint.core.model.meta import NO_LABELS, Labels, Object, Record
from footprint.core.resources import Resources

NodeState = Literal["Ready", "Cordoned", "NotReady"]


class Taint(Record, frozen=True):
    key: str
    value: str
    effect: str


CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
NOT_READY_KEY, UNREACHABLE_KEY = "node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable"
NAMESPACE_NAME_LABEL = "kubernetes.io/metadata.name"  # the API server puts it on every Namespace


class Node(Object, frozen=True, kw_only=True):
    labels: Labels
    taints: tuple[Taint, ...]  # those that repel pods; a cordon is one of them
    allocatable: Resources
    capacity: Resources
    declared_features: tuple[str, ...] = ()
    soft_taints: tuple[Taint, ...] = ()  # `PreferNoSchedule`
    pinned_by: str = ""  # the annotation that asks autoscalers not to remove it
    lacks_cordon_taint: bool = False  # it is cordoned, and no controller has added the taint that says so
    ready: bool = True  # a node that says nothing of readiness counts as ready
    heartbeat: int = 0  # when its kubelet last reported, which dates a dump

    @property
    def is_simulated(self) -> bool:
        return "+" in self.key.name  # which no real node's name can have

    @property
    def state(self) -> NodeState:
        """Only a Ready node has room that counts as free."""
        return "NotReady" if not self.ready else "Cordoned" if CORDON in self.taints else "Ready"

    @property
    def fault(self) -> str:
        """What to call a node that is not ready."""
        return "unreachable" if any(taint.key == UNREACHABLE_KEY for taint in self.taints) else "not ready"


class Namespace(Object, frozen=True, kw_only=True):
    labels: Labels = NO_LABELS


class TemplateSource(Object, frozen=True, kw_only=True):
    """An object that workloads take their templates from, such as a TrainingRuntime."""

    document: bytes


class Unreadable(Object, frozen=True, kw_only=True):
    """Stands in for an object that could not be read, so that what depends on it can say so."""

    path: tuple[str | int, ...]
    message: str
    node: str = ""  # where a pod holds resources that we cannot count
    finished: bool = False
