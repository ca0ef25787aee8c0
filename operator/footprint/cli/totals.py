"""The totals with which `inspect` ends for files."""

from collections.abc import Iterable, Sequence

from footprint.api.common import Quantities
from footprint.api.workload import Footprint
from footprint.cli import figures, terminal
from footprint.core.resources import approximate
from footprint.planning.sums import Sums, added, has_uncounted_pods
from footprint.planning.totals import Total


def show(sums: Sums, footprints: Sequence[Footprint], totals: Sequence[Total]) -> None:
    reserved = _amounts([sums.reserved])
    devices = (figures.counted(count, f"{name} device") for name, count in (sums.devices or {}).items())
    parts = (figures.counted(sums.workloads, "workload"), figures.counted(sums.pods, "pod"), reserved, *devices)
    terminal.heading(f"In all: {', '.join(filter(None, parts))}")
    statuses = [footprint.status for footprint in footprints]
    at_most = _amounts(each.autoscaling.reserved_at_max if each.autoscaling else each.reserved for each in statuses)
    if at_most != reserved:
        uncounted = " (devices are not counted)" if sums.devices else ""
        terminal.line(f"With every autoscaler at its maximum: {at_most}{uncounted}", hang=2)
    if unknown := sum(map(has_uncounted_pods, footprints)):
        terminal.line(f"These totals are partial: the pods of {figures.counted(unknown, 'workload')} are not known.")
    if totals:
        terminal.line()
        qualified = len({item.quota.key.namespace for item in totals if item.quota}) > 1
        terminal.records([_row(item, qualified=qualified) for item in totals])


def _amounts(amounts: Iterable[Quantities]) -> str:
    summed = added(amounts).nonzero()
    return ", ".join(f"{approximate(name, summed[name])} {name}" for name in figures.in_order(summed.to_text()))


def _row(item: Total, *, qualified: bool) -> terminal.Row:
    key, name, left = item.quota and item.quota.key, item.resource, item.limit - item.in_use - item.new
    return {
        "AGAINST": f"quota/{key.name}" + f" in {key.namespace}" * qualified if key else "nodes",
        "RESOURCE": name,
        "NEW": approximate(name, item.new),
        "IN-USE": approximate(name, item.in_use),
        "LIMIT": approximate(name, item.limit),
        "LEFT": approximate(name, left) if left >= 0 else terminal.Cell(f"{approximate(name, -left)} short", "red"),
    }
