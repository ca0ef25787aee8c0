"""The totals with which `inspect` ends."""

from collections.abc import Sequence

from footprint.api.workload import Footprint
from footprint.cli import figures, terminal
from footprint.core.quantity import UNIT
from footprint.core.resources import DEVICE_CLASS_PREFIX, PODS, Resources, approximate
from footprint.core.resources import show as show_amount
from footprint.planning.sums import Sums, added, has_uncounted_pods
from footprint.planning.totals import Size, Total, Totals


def show(sums: Sums, footprints: Sequence[Footprint], totals: Totals) -> None:
    amounts = _amounts(Size(added([sums.reserved]), Resources(sums.devices or {})))
    parts = (figures.counted(sums.workloads, "workload"), figures.counted(sums.pods, "pod"), amounts)
    terminal.heading(f"In all: {', '.join(filter(None, parts))}")
    if (at_most := _amounts(totals.at_maximum)) != _amounts(totals.now):
        terminal.line(f"With every autoscaler at its maximum: {at_most}", hang=2)
    if totals.at_peak != totals.at_maximum:
        peak = (figures.counted(totals.at_peak.reserved[PODS] // UNIT, "pod"), _amounts(totals.at_peak))
        terminal.line(f"At the peak, with every update surging: {', '.join(filter(None, peak))}", hang=2)
    if unknown := sum(map(has_uncounted_pods, footprints)):
        terminal.line(f"These totals are partial: the pods of {figures.counted(unknown, 'workload')} are not known.")
    if totals.rows:
        _show_rows(totals.rows)


def _show_rows(rows: Sequence[Total]) -> None:
    qualified = len({item.quota.key.namespace for item in rows if item.quota}) > 1
    growing = [item for item in rows if item.peak > item.in_use + item.new]
    terminal.line()
    terminal.records([_row(item, qualified=qualified) | (_peak(item) if growing else {}) for item in rows])
    if short := list(filter(is_below_peak, rows)):
        terminal.line()
    for item in short:
        terminal.line(f"warning: {peak_warning(item, qualified=qualified)}", hang=2, label=terminal.coloured("warning"))


def is_below_peak(item: Total) -> bool:
    """Whether a quota lacks room for what autoscalers and surging updates may add."""
    return item.quota is not None and item.peak > max(item.in_use + item.new, item.limit)


def peak_warning(item: Total, *, qualified: bool) -> str:
    limit, peak = (show_amount(item.resource, amount) for amount in (item.limit, item.peak))
    return f"{_subject(item, qualified=qualified)}: {item.resource} is {limit}, and the peak needs {peak}"


def _amounts(size: Size) -> str:
    reserved = size.reserved.nonzero()
    parts = [f"{approximate(name, reserved[name])} {name}" for name in figures.in_order(reserved.keys() - {PODS})]
    return ", ".join(filter(None, [*parts, figures.listed_devices(dict(sorted(size.devices.items())))]))


def _subject(item: Total, *, qualified: bool) -> str:
    key = item.quota and item.quota.key
    return f"quota/{key.name}" + f" in {key.namespace}" * qualified if key else "nodes"


def _row(item: Total, *, qualified: bool) -> terminal.Row:
    name, left = item.resource, item.limit - item.in_use - item.new
    is_class = not item.quota and name.startswith(DEVICE_CLASS_PREFIX)
    return {
        "AGAINST": _subject(item, qualified=qualified),
        "RESOURCE": f"{name.removeprefix(DEVICE_CLASS_PREFIX)} devices" if is_class else name,
        "NEW": approximate(name, item.new),
        "IN-USE": approximate(name, item.in_use),
        "LIMIT": approximate(name, item.limit),
        "LEFT": approximate(name, left) if left >= 0 else terminal.Cell(f"{approximate(name, -left)} short", "red"),
    }


def _peak(item: Total) -> terminal.Row:
    text = approximate(item.resource, item.peak)
    return {"PEAK": terminal.Cell(text, "yellow") if item.peak > item.limit else text}
