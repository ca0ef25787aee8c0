"""Writes text and tables for people.

All text passes through `safe`, so no object can move the cursor or command a CI job.
"""

import os
import shutil
import sys
import textwrap
from collections.abc import Sequence
from typing import NamedTuple

import click

from footprint.core import escaping

COLOURS = {
    **dict.fromkeys(("Ok", "Done"), "green"),
    **dict.fromkeys(("NoRoom", "Unknown", "Deferred", "warning"), "yellow"),
    **dict.fromkeys(("Rejected", "OverQuota", "NoNodeFits", "Refused", "Infeasible", "error"), "red"),
}

_GAP = "   "
_NARROWEST_LAST_COLUMN = 24
_CLEAR_LINE = "\r\x1b[K"


class Cell(NamedTuple):
    text: str
    colour: str | None = None
    is_change: bool = False  # it shows a difference, and not just a value


Row = dict[str, str | Cell]  # column to cell


def coloured(word: str) -> Cell:
    return Cell(word, COLOURS.get(word))


def safe(text: str) -> str:
    return escaping.for_line(text)


def width() -> int:
    """Returns the width to wrap at. A pipe has no edge, so that each record stays on one line for grep."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else sys.maxsize


def line(text: str = "", *, indent: int = 0, hang: int = 0, label: Cell | None = None) -> None:
    """Prints one line, wrapped to the terminal. `label` is the part of the text to colour."""
    margins = {"initial_indent": " " * indent, "subsequent_indent": " " * (indent + hang)}
    wrapped = "\n".join(_wrap(safe(text), width(), **margins))
    print(wrapped.replace(label.text, _styled(label), 1) if label else wrapped)


def heading(text: str) -> None:
    print()
    line(text, hang=2)


def table(rows: Sequence[Sequence[str | Cell]], *, indent: int = 0, cut: bool = False) -> None:
    """Prints a table.

    The first row names the columns. The last column wraps, or is `cut`, to fit; with no room, it goes below.
    """
    cells = [[_safe_cell(cell) for cell in row] for row in rows]
    widths = [max(len(row[column].text) for row in cells) for column in range(len(cells[0]) - 1)]
    longest, wanted = max(len(row[-1].text) for row in cells), indent + sum(widths)
    gap = _GAP if wanted + len(widths) * len(_GAP) + longest <= width() else _GAP[1:]
    margin = wanted + len(widths) * len(gap)
    room = width() - margin
    longest_word = max((len(word) for row in cells for word in row[-1].text.split()), default=0)
    for number, (*fixed, last) in enumerate(cells):
        padded = (_styled(cell) + " " * (size - len(cell.text)) for cell, size in zip(fixed, widths, strict=True))
        start = " " * indent + "".join(cell + gap for cell in padded)
        if longest <= room:
            print((start + _styled(last)).rstrip())
        elif room >= max(_NARROWEST_LAST_COLUMN, 0 if cut else longest_word):
            parts = [textwrap.shorten(last.text, room, placeholder="...")] if cut else _wrap(last.text, room)
            print((start + f"\n{' ' * margin}".join(_styled(last._replace(text=part)) for part in parts)).rstrip())
        else:
            print(start.rstrip())
            if number and last.text and not cut:
                line(last.text, indent=indent + 4)


def records(rows: Sequence[Row], *, indent: int = 0, cut: bool = False) -> None:
    table([list(rows[0]), *(list(row.values()) for row in rows)], indent=indent, cut=cut)


def note(text: str) -> None:
    _to_stderr(f"note: {text}")


def error(text: str) -> None:
    _to_stderr(f"error: {text}")


def progress(text: str = "") -> None:
    """Shows a line of progress on standard error. Each call replaces the last, and one with no text clears it."""
    if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
        fitting = safe(text)[: shutil.get_terminal_size().columns - 1]
        print(_CLEAR_LINE + fitting, end="", file=sys.stderr, flush=True)


def _to_stderr(text: str) -> None:
    sys.stdout.flush()
    progress()
    print(safe(text), file=sys.stderr)


def _wrap(text: str, room: int, initial_indent: str = "", subsequent_indent: str = "") -> list[str]:
    if len(initial_indent + text) <= room:
        return [initial_indent + text if text else ""]
    lines = textwrap.wrap(
        text,
        room,
        initial_indent=initial_indent,
        subsequent_indent=subsequent_indent,
        break_on_hyphens=False,
        break_long_words=False,
    )
    return list(map(safe, lines))  # any word may now start a line


def _safe_cell(cell: str | Cell) -> Cell:
    return Cell(safe(cell)) if isinstance(cell, str) else Cell(safe(cell.text), cell.colour)


def _styled(cell: Cell) -> str:
    plain = os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" or not sys.stdout.isatty()
    return cell.text if plain or not cell.colour else click.style(cell.text, fg=cell.colour)
