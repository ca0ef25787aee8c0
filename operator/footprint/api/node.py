"""NodeFootprint: the report on one node."""

from typing import Annotated

from footprint.api.common import Findings, Metadata, Quantities, Truncated, Type, doc


class NodeSummary(Type, frozen=True, kw_only=True):
    pool: Annotated[str, doc("The node's pool, by the label of its provider or autoscaler.")] = ""
    cpu: Annotated[str, doc("Reserved against allocatable cpu.")]
    memory: Annotated[str, doc("Reserved against allocatable memory, rounded.")]
    gpu: Annotated[str, doc("Reserved against allocatable GPUs of all vendors.")] = ""
    pods: Annotated[str, doc("Pods against pod slots.")]


class NodeDevices(Type, frozen=True):
    device_class: Annotated[str, doc("The DeviceClass. A device counts in every class that selects it.")]
    allocatable: Annotated[int, doc("The node's own devices of that class, partitions included.")]
    reserved: Annotated[int, doc("Those that a claim holds, in whole or in part.")]
    free: Annotated[int, doc("The rest, less partitions that overlap an allocated one. Zero unless the node is Ready.")]


class NodeFootprintStatus(Type, frozen=True, kw_only=True):
    state: Annotated[str, doc("Ready, Cordoned or NotReady. Where both of the last two hold, NotReady.")] = ""
    allocatable: Annotated[Quantities, doc("What the node offers to pods.")]
    reserved: Annotated[Quantities, doc("What the scheduler holds for the pods bound here, resizes included.")]
    limits: Annotated[Quantities, doc("The sum of those pods' limits.")]
    free: Annotated[Quantities, doc("Allocatable less reserved, never below zero. All zero unless the state is Ready.")]
    devices: Annotated[tuple[NodeDevices, ...], doc("The devices in the node's ResourceSlices, by class.")] = ()
    pods: Annotated[int, doc("Pods bound here that have not finished.")]
    overcommitted: Annotated[bool, doc("Whether more of some resource is reserved than is allocatable.")]
    partial: Annotated[bool, doc("Whether pods may be missing from these figures. A finding says why.")] = False
    summary: Annotated[NodeSummary | None, doc("The columns of kubectl get. For people: do not parse them.")] = None
    findings: Findings
    truncated: Truncated = ()


class NodeFootprint(Type, frozen=True):
    """What is reserved on one node, against what it offers."""

    api_version: str
    kind: str
    metadata: Metadata
    status: Annotated[NodeFootprintStatus, doc("The node's figures and findings.")]
