"""The totals with which `inspect` ends for files."""

from collections.abc import Iterable, Sequence

from footprint import quantity
from footprint.api.common import Quantities
from footprint.api.reasons import Reason
from footprint.api.workload import Footprint
from footprint.cli import figures, terminal
from footprint.preview.totals import Total
from footprint.resources import Resources, approximate, total


def show(footprints: Sequence[Footprint], totals: Sequence[Total]) -> None:
    statuses = [footprint.status for footprint in footprints]
    pods = figures.counted(sum(status.count or 0 for status in statuses), "pod")
    reserved = _sum(status.reserved for status in statuses)
    terminal.heading(f"In all: {figures.counted(len(statuses), 'workload')}, {pods}" + (reserved and f", {reserved}"))
    at_most = _sum(status.autoscaling.reserved_at_max if status.autoscaling else status.reserved for status in statuses)
    if at_most != reserved:
        terminal.line(f"With every autoscaler at its maximum: {at_most}", hang=2)
    unknown = sum(
        status.count is None or any(finding.reason == Reason.NotCounted.name for finding in status.findings)
        for status in statuses
    )
    if unknown:
        terminal.line(f"These totals are partial: the pods of {figures.counted(unknown, 'workload')} are not known.")
    if totals:
        terminal.line()
        qualified = len({item.quota.key.namespace for item in totals if item.quota}) > 1
        terminal.records([_row(item, qualified=qualified) for item in totals])


def _sum(amounts: Iterable[Quantities]) -> str:
    parsed = (Resources({name: quantity.parse(text) for name, text in each.items()}) for each in amounts)
    summed = total(parsed).nonzero()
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
