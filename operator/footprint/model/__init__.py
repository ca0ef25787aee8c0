"""Frozen, compact records of the Kubernetes objects that matter to a footprint."""

from footprint.model.context import (
    Budget,
    LimitItem,
    LimitRange,
    Namespace,
    Node,
    PriorityClass,
    Quota,
    RuntimeClass,
    Taint,
    TemplateSource,
    Unreadable,
)
from footprint.model.kueue import KueueWorkload
from footprint.model.meta import NO_LABELS, Key, Labels, Object, Owner, Record, Version
from footprint.model.pod import ContainerStatus, Pod, PodGroupRole, ResizeCondition, ResizeStatus
from footprint.model.spec import (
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
from footprint.model.workload import Deferred, Plan, PodSet, Rollout, Workload

__all__ = [
    "ANYWHERE", "NO_LABELS", "Budget", "ClaimSpec", "Container", "ContainerStatus", "ContainerType", "Deferred",
    "FieldRef", "HostPort", "Key", "KueueWorkload", "Labels", "LimitItem", "LimitRange", "Namespace", "Node",
    "NodeTerm", "Object", "Owner", "Placement", "Plan", "Pod", "PodClaim", "PodGroupRole", "PodSet", "PodSpec",
    "PodTerm", "PodVolume", "PriorityClass", "Quota", "Record", "Requirement", "Requirements", "ResizeCondition",
    "ResizeStatus", "Rollout", "RuntimeClass", "Selector", "Spread", "Taint", "TemplateSource", "Toleration",
    "TopologyRequest", "Unreadable", "Version", "Workload",
]  # fmt: skip
