"""The totals of `--group-by`, as a table and as CSV."""

from collections.abc import Iterator, Sequence

from footprint.cli import figures, terminal
from footprint.core.resources import CPU, MEMORY
from footprint.planning.groups import GroupTotals, PodTotals

UNLABELLED = "(none)"


def name_of(group: GroupTotals) -> str:
    return UNLABELLED if group.value is None else group.value or '""'


def show(groups: Sequence[GroupTotals], label: str) -> None:
    rows: list[terminal.Row] = [
        {
            label.rpartition("/")[2].upper() + " ": name_of(group),  # the space keeps it apart from the titles below
            "STATE": state,
            "PODS": str(totals.pods),
            "CPU": figures.cell(totals.reserved, CPU),
            "MEMORY": figures.cell(totals.reserved, MEMORY),
            "GPU": str(totals.gpus or ""),
        }
        for group in groups
        for state, totals in _states(group)
    ]
    if rows:
        terminal.records(rows)


def csv_rows(groups: Sequence[GroupTotals]) -> Iterator[Sequence[object]]:
    yield "group", "state", "pods", "cpu_cores", "memory_bytes", "gpus"
    for group in groups:
        for state, totals in _states(group):
            yield name_of(group), state, totals.pods, *figures.plain_numbers(totals.reserved), totals.gpus


def _states(group: GroupTotals) -> list[tuple[str, PodTotals]]:
    return [("running", group.running), ("waiting", group.waiting)]
