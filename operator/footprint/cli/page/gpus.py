"""Stranded GPUs: the nodes that they are on, who holds the rest there, and who waits for them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from footprint.cli.page.nodes import NodeRow
from footprint.cli.page.workloads import Scopes, WorkloadRow
from footprint.core.quantity import UNIT
from footprint.core.resources import DEVICE_CLASS_PREFIX
from footprint.planning.fragmentation import GpuFragmentation


class PartlyFree(NamedTuple):
    node: NodeRow
    free: int
    holders: list[tuple[str, int]]  # pods, each with its GPUs

    @property
    def scopes(self) -> Scopes:
        return self.node.scopes


class StrandedGpus(NamedTuple):
    totals: GpuFragmentation
    nodes: list[PartlyFree]  # those nearest to empty first
    waiting: list[WorkloadRow]  # for room on the nodes


def stranded(totals: GpuFragmentation, nodes: Sequence[NodeRow], workloads: Iterable[WorkloadRow]) -> StrandedGpus:
    resource, partly_free = totals.resource, []
    for node in nodes:
        free = _free(node, resource)
        if any(free % size.gpus for size in totals.sizes):
            holders = [(pod.name, count) for pod in node.pods if (count := pod.reserved.get(resource, 0) // UNIT)]
            partly_free.append(PartlyFree(node, free, holders))
    waiting = [row for row in workloads if row.status.verdict == "NoRoom" and _asks_for(row, resource)]
    return StrandedGpus(
        totals,
        sorted(partly_free, key=lambda item: (-item.free, item.node.name)),
        sorted(waiting, key=lambda row: -row.priority) if totals.free else [],
    )


def _free(node: NodeRow, resource: str) -> int:
    if supply := node.headroom.devices.get(resource.removeprefix(DEVICE_CLASS_PREFIX)):
        return supply.free
    return node.headroom.free.get(resource, 0) // UNIT


def _asks_for(row: WorkloadRow, resource: str) -> bool:
    return resource in row.status.reserved or resource.removeprefix(DEVICE_CLASS_PREFIX) in (row.status.devices or {})
