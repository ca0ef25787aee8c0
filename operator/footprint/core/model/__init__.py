"""Frozen, compact records of the Kubernetes objects that matter to a footprint."""

from footprint.core.model.context import Namespace, Node, Taint, TemplateSource, Unreadable
from footprint.core.model.meta import NO_LABELS, Key, Labels, Object, Owner, Record, Version
from footprint.core.model.pod import ContainerStatus, Pod, PodGroupRole, ResizeCondition, ResizeStatus, Trouble
from footprint.core.model.spec import (
    ANYWHERE,
    ClaimSpec,
    Container,
    ContainerType,
    FieldRef,
    HostPort,
    NodeTerm,
    Placement,
    PodClaim,
    PodSpec,
    PodTerm,
    PodVolume,
    Requirement,
    Requirements,
    Selector,
    Spread,
    Toleration,
    TopologyRequest,
)
from footprint.core.model.workload import Deferred, Plan, PodSet, Rollout, Workload

__all__ = [
    "ANYWHERE", "NO_LABELS",  "ClaimSpec", "Container", "ContainerStatus", "ContainerType", "Deferred",
    "FieldRef", "HostPort", "Key",  "Labels",   "Namespace", "Node",
    "NodeTerm", "Object", "Owner", "Placement", "Plan", "Pod", "PodClaim", "PodGroupRole", "PodSet", "PodSpec",
    "PodTerm", "PodVolume",   "Record", "Requirement", "Requirements", "ResizeCondition",
    "ResizeStatus", "Rollout",  "Selector", "Spread", "Taint", "TemplateSource", "Toleration",
    "TopologyRequest", "Trouble", "Unreadable", "Version", "Workload",
]  # fmt: skip
