"""A workload before and after a change, as the cells of a table."""

from collections.abc import Callable, Sequence
from typing import Protocol

from footprint.cli import figures, terminal
from footprint.preview.what_if import Outcome
from footprint.resources import CPU, MEMORY, is_gpu

ARROW = " -> "

FIGURES: dict[str, Callable[[Outcome], str]] = {
    "PODS": lambda outcome: str(outcome.count or ""),
    "CPU": lambda outcome: figures.cell(outcome.reserved, CPU),
    "MEMORY": lambda outcome: figures.cell(outcome.reserved, MEMORY),
    "GPU": lambda outcome: str(figures.gpu_count(outcome.reserved) or ""),
}


class Shift(Protocol):
    @property
    def before(self) -> Outcome | None: ...

    @property
    def after(self) -> Outcome | None: ...


def moving(shifts: Sequence[Shift]) -> list[str]:
    """The titles of the figures that differ for some workload."""
    return [title for title in FIGURES if any(ARROW in cell(shift, title) for shift in shifts)]


def cell(shift: Shift, title: str) -> str:
    before, after = (FIGURES[title](outcome) if outcome else "" for outcome in (shift.before, shift.after))
    return before if before == after else f"{before or 0}{ARROW}{after or 0}"


def verdict(shift: Shift) -> terminal.Cell:
    before, after = shift.before.verdict if shift.before else "new", shift.after.verdict if shift.after else "gone"
    return terminal.coloured(after)._replace(text=after if before == after else f"{before}{ARROW}{after}")


def other_figures(before: Outcome, after: Outcome) -> str:
    """The differences that the columns do not show."""
    sides = {"reserved": (before.reserved, after.reserved), "limit": (before.limits, after.limits)}
    sides |= {"for Kueue": (before.requests, after.requests)} if before.reserved == after.reserved else {}
    return ", ".join(
        f"{name} {side} {old.get(name, 'none')}{ARROW}{new.get(name, 'none')}"
        for side, (old, new) in sides.items()
        for name in figures.in_order([*old, *new])
        if old.get(name) != new.get(name) and not (side == "reserved" and (name in (CPU, MEMORY) or is_gpu(name)))
    )
