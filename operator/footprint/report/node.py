"""A node's NodeFootprint."""

from collections.abc import Iterator

from footprint.api import API_VERSION
from footprint.api.common import Metadata
from footprint.api.node import NodeDevices, NodeFootprint, NodeFootprintStatus, NodeSummary
from footprint.api.reasons import Problem, Reason
from footprint.core.model import Key, Node, Owner
from footprint.core.model.context import CORDON
from footprint.core.model.kind import NODE
from footprint.core.model.node_labels import pool_of
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, NOTHING, PODS, Resources, approximate, show
from footprint.core.state.cluster import Cluster
from footprint.core.state.loads import Load
from footprint.devices import node_counts
from footprint.devices.findings import node_doubts
from footprint.health import pods as health
from footprint.report.findings import to_findings
from footprint.report.workload import owned_by
from footprint.workloads.fit import unseen_pods
from footprint.workloads.gaps import doubts_about
from footprint.workloads.shortage import unallocatable_devices

MAX_CLASSES = 32


def evaluate(cluster: Cluster, name: str) -> NodeFootprint | None:
    obj = cluster.get(Key(*NODE.id, "", name))
    if obj is None or obj.terminating:
        return None
    load = cluster.loads.on(name)
    node = obj if isinstance(obj, Node) else None
    allocatable = node.allocatable if node else NOTHING
    doubts = unseen_pods(cluster, name) + ([] if node else doubts_about(cluster, NODE, name=name))
    devices = node_counts.on_node(cluster, node) if node else None
    doubts += node_doubts(cluster, name, devices) if devices else ()
    problems = list(_problems(node, load, node_counts.plugin_reserved(cluster, node))) if node else []
    problems += health.on_node(cluster, name)
    state = node.state if node else ""
    is_open = state == "Ready"
    free = {each: max(amount - load.reserved.get(each, 0), 0) * is_open for each, amount in allocatable.items()}
    by_class = list(devices.by_class.items())[:MAX_CLASSES] if devices else []
    status = NodeFootprintStatus(
        state=state,
        allocatable=allocatable.to_text(),
        reserved=Resources(load.reserved).only(lambda resource: resource != PODS).to_text(),
        limits=Resources(load.limits).to_text(),
        free=Resources(free).to_text(),
        devices=tuple(NodeDevices(item, *supply[:2], supply.free * is_open) for item, supply in by_class),
        pods=len(load.pods),
        overcommitted=any(problem.reason is Reason.NodeOvercommitted for problem in problems),
        partial=bool(doubts),
        summary=_summary(node, load, devices.gpus) if node and devices else None,
        findings=to_findings(problems + doubts),
    )
    metadata = Metadata(name, owner_references=owned_by(Owner(obj.key, obj.api_version, obj.uid)))
    return NodeFootprint(API_VERSION, "NodeFootprint", metadata, status)


def _problems(node: Node, load: Load, held: Resources) -> Iterator[Problem]:
    if not node.ready:
        yield Problem(Reason.NodeNotReady, f"the node is {node.fault}, so none of its room is free")
    if CORDON in node.taints:
        yield Problem(Reason.NodeCordoned, "the node is cordoned, so none of its room is free")
    for name, allocatable in node.allocatable.items():
        if (reserved := held.get(name, 0)) > allocatable:
            message = f"{show(name, reserved)} {name} is reserved of {show(name, allocatable)} allocatable"
            yield Problem(Reason.NodeOvercommitted, message + _percent(reserved, allocatable))
    limits, memory = load.limits.get(MEMORY, 0), node.allocatable.get(MEMORY, 0)
    if limits > memory:
        message = f"memory limits add up to {approximate(MEMORY, limits)} of {approximate(MEMORY, memory)} allocatable"
        yield Problem(Reason.LimitsOvercommitted, message + _percent(limits, memory))
    for name, missing in unallocatable_devices(node).items():
        message = f"{show(name, missing)} of {show(name, node.capacity[name])} {name} are present but not allocatable"
        yield Problem(Reason.DevicesNotAllocatable, message)


def _percent(part: int, whole: int) -> str:
    return f" ({part * 100 // whole}%)" if whole else ""


def _summary(node: Node, load: Load, gpus: node_counts.Supply) -> NodeSummary:
    allocatable = node.allocatable

    def against(name: str) -> str:
        reserved, offered = load.reserved.get(name, 0), allocatable.get(name, 0)
        return f"{approximate(name, reserved)}/{approximate(name, offered)}{_percent(reserved, offered)}"

    return NodeSummary(
        pool=pool_of(node),
        cpu=against(CPU),
        memory=against(MEMORY),
        gpu=f"{gpus.reserved}/{gpus.allocatable}" if any(gpus) else "",
        pods=f"{len(load.pods)}/{allocatable.get(PODS, 0) // UNIT}",
    )
