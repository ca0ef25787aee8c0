"""A workload before and after a change, as the cells of a table."""

from collections.abc import Callable, Sequence
from operator import ne
from typing import Protocol

from footprint.cli import figures, terminal
from footprint.core.resources import CPU, MEMORY, is_gpu
from footprint.planning.what_if import Summary

ARROW = " -> "

FIGURES: dict[str, Callable[[Summary], str]] = {
    "PODS": lambda outcome: str(outcome.count or ""),
    "CPU": lambda outcome: figures.cell(outcome.reserved, CPU),
    "MEMORY": lambda outcome: figures.cell(outcome.reserved, MEMORY),
    "GPU": lambda outcome: outcome.gpu,
    "STARTS": lambda outcome: outcome.outlook or "",
}


class Comparison(Protocol):
    @property
    def before(self) -> Summary | None: ...

    @property
    def after(self) -> Summary | None: ...


def changed_columns(comparisons: Sequence[Comparison]) -> list[str]:
    """The titles of the figures that differ for some workload."""
    return [title for title in FIGURES if any(ne(*_figures(comparison, title)) for comparison in comparisons)]


def show(rows: Sequence[terminal.Row], last: str, *, indent: int = 0) -> None:
    """Prints a table whose `last` column is free text.

    On a terminal too narrow for the figures, they move into that.
    """
    fixed = [title for title in rows[0] if title != last]
    widths = (max(len(title), *(len(_text(row[title])) for row in rows)) + 2 for title in fixed)
    if indent + sum(widths) - 2 > terminal.width():
        rows = [_folded(row, last) for row in rows]
    terminal.records(rows, indent=indent)


def _folded(row: terminal.Row, last: str) -> terminal.Row:
    texts = {title: _text(cell) for title, cell in row.items()}
    moved = (title for title, cell in row.items() if isinstance(cell, terminal.Cell) and cell.is_change)
    amounts = ", ".join(f"{title.lower()} {texts[title]}" for title in moved)
    kept = {title: cell for title, cell in row.items() if title not in FIGURES}
    return kept | {last: "; ".join(filter(None, (amounts, texts.get(last))))}


def _text(cell: str | terminal.Cell) -> str:
    return cell if isinstance(cell, str) else cell.text


def _figures(comparison: Comparison, title: str) -> list[str]:
    return [FIGURES[title](outcome) if outcome else "" for outcome in (comparison.before, comparison.after)]


def cell(comparison: Comparison, title: str) -> terminal.Cell:
    before, after = _figures(comparison, title)
    nothing = "-" if title == "STARTS" else "0"
    if before == after:
        return terminal.Cell(before)
    return terminal.Cell(f"{before or nothing}{ARROW}{after or nothing}", is_change=True)


def verdict(comparison: Comparison) -> terminal.Cell:
    before, after = (
        comparison.before.verdict if comparison.before else "new",
        comparison.after.verdict if comparison.after else "gone",
    )
    return terminal.coloured(after)._replace(text=after if before == after else f"{before}{ARROW}{after}")


def other_figures(before: Summary, after: Summary) -> str:
    """The differences that the columns do not show."""
    sides = {"reserved": (before.reserved, after.reserved), "limit": (before.limits, after.limits)}
    sides |= {"for Kueue": (before.requests, after.requests)} if before.reserved == after.reserved else {}
    parts = [
        f"{name} {side} {figures.exact(old, name, 'none')}{ARROW}{figures.exact(new, name, 'none')}"
        for side, (old, new) in sides.items()
        if before.count == after.count  # these follow the number of pods, so they are news only where that stays
        for name in figures.in_order([*old, *new])
        if old.get(name) != new.get(name) and not (side == "reserved" and (name in (CPU, MEMORY) or is_gpu(name)))
    ]
    if before.max_replicas != after.max_replicas:
        parts.append(f"autoscaler's maximum {before.max_replicas or 'none'}{ARROW}{after.max_replicas or 'none'}")
    return ", ".join(parts)
