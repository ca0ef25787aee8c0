"""A report's figures as words and cells."""

from collections.abc import Iterable
from decimal import Decimal

from footprint.api.common import Quantities
from footprint.api.workload import KueueReport
from footprint.core import quantity
from footprint.core.resources import CPU, MEMORY, approximate, show

_OUTLOOKS = {
    "Now": "admits it now",
    "ByPreemption": "admits it by preempting others",
    "Later": "admits it later, once others finish",
    "Never": "never admits it",
}


def cell(values: Quantities, name: str) -> str:
    """Formats one resource for a table. Sizes are rounded."""
    return approximate(name, quantity.parse(values[name])) if name in values else ""


def exact(values: Quantities, name: str, absent: str = "") -> str:
    """Formats one resource with nothing rounded."""
    return show(name, quantity.parse(values[name])) if name in values else absent


def outlook(kueue: KueueReport) -> str:
    """Says when Kueue admits a workload whose outlook is known."""
    queue = f"ClusterQueue {kueue.cluster_queue}" if kueue.cluster_queue else "Kueue"
    return f"{queue} {'has admitted it' if kueue.admitted else _OUTLOOKS[kueue.outlook or '']}"


def listed_devices(by_class: dict[str, int]) -> str:
    return ", ".join(counted(count, f"{name} device") for name, count in by_class.items())


def gpu_number(column: str) -> str:
    """The number in a GPU column. Empty where a claim of unknown size makes it no number."""
    return column if column.isdecimal() else ""


def plain_numbers(values: Quantities) -> list[str]:
    """Cores of cpu and bytes of memory, for a spreadsheet."""
    amounts = (quantity.parse(values.get(name, "0")) for name in (CPU, MEMORY))
    return [f"{Decimal(amount) / quantity.UNIT:f}" for amount in amounts]


def listed(values: Quantities) -> str:
    return ", ".join(f"{exact(values, name)} {name}" for name in in_order(values)) or "nothing"


def in_order(names: Iterable[str]) -> list[str]:
    return sorted(set(names), key=lambda name: (name not in (CPU, MEMORY), name))


def counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
