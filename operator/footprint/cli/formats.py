"""Writes the output formats that are meant for programs: JSON, YAML, CSV and GitHub's annotations."""

import csv
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec

from footprint.api.common import Finding
from footprint.cli.terminal import safe
from footprint.core import escaping
from footprint.core.documents.document import Place
from footprint.core.documents.yaml_writing import to_yaml

DATA = ("json", "yaml")

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


def write_data(value: Any, form: str) -> None:
    encoded = msgspec.json.encode(value)
    if form == "json":
        print(escaping.for_json(msgspec.json.format(encoded, indent=2).decode()))
    else:
        print(escaping.without_ci_markers(to_yaml(msgspec.json.decode(encoded))), end="")


def write_csv(rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in rows:
        cells = (safe("" if cell is None else str(cell)) for cell in row)
        # A spreadsheet would run these as formulas.
        writer.writerow(f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell for cell in cells)


def write_github(subject: str, finding: Finding, place: Place | None) -> None:
    """Prints a finding as a workflow command, which GitHub shows beside the line."""
    properties = {"file": place.file, "line": str(place.line)} if place and not place.is_piped else {}
    properties["title"] = finding.reason
    listed = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}" for name, value in properties.items()
    )
    print(f"::{_GITHUB_LEVELS[finding.severity]} {listed}::{_escaped(f'{subject}: {finding.message}')}")


def _escaped(text: str) -> str:
    return safe(text).replace("%", "%25")
