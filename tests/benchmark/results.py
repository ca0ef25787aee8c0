"""What the benchmark prints."""

import sys
import time
from collections.abc import Sequence
from typing import NamedTuple

_QUIET_SECONDS = 5
_started = _last_line = time.monotonic()


class BenchmarkError(Exception):
    """The work was not really done, so no figure may be given for it."""


class Row(NamedTuple):
    """Without a target, it is a figure to size by."""

    measure: str
    figure: str
    ratio: str = ""
    target: str = ""
    met: bool | None = None


def ratio_row(measure: str, value: float, reference: float, unit: str, at_most: float) -> Row:
    figure = f"{value:,.{2 if value < 20 else 0}f} {unit} against {reference:,.{2 if reference < 20 else 0}f}"
    return Row(measure, figure, f"{value / reference:.2f}", f"at most {at_most:g}", value / reference <= at_most)


def require(condition: object, problem: str) -> None:
    if not condition:
        raise BenchmarkError(problem)


def require_equal(what: str, found: object, expected: object) -> None:
    require(found == expected, f"{what}: expected {expected}, found {found}")


def progress(text: str, *, passing: bool = False) -> None:
    """A `passing` line is dropped unless nothing has been said for a while."""
    global _last_line
    now = time.monotonic()
    if not passing or now - _last_line > _QUIET_SECONDS:
        _last_line = now
        print(f"[{now - _started:4.0f} s] {text}", file=sys.stderr, flush=True)


def table(rows: Sequence[Row]) -> str:
    """In Markdown."""
    outcomes = {True: "met", False: "MISSED", None: ""}
    cells = [("Measure", "Figure", "Ratio", "Target", "Result"), *((*row[:-1], outcomes[row.met]) for row in rows)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, tuple("-" * width for width in widths))
    return "\n".join(f"| {' | '.join(map(str.ljust, line, widths))} |" for line in cells)
