"""Writing for programs."""

import csv
import sys
from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import yaml

from footprint import escaping
from footprint.api.common import Finding
from footprint.cli.files.document import Place
from footprint.cli.files.yaml_scalars import typed
from footprint.cli.terminal import safe

DATA = ("json", "yaml")

_GITHUB_LEVELS = {"error": "error", "warning": "warning", "info": "notice"}


class _Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True


def _quoted_where_needed(dumper: Any, text: str) -> Any:
    """Double-quotes text that needs escapes, and words that kubectl, unlike PyYAML, takes for numbers or booleans."""
    is_plain = typed(text) == text and safe(text) == text
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=None if is_plain else '"')


_Dumper.add_representer(str, _quoted_where_needed)


def write_data(value: Any, form: str) -> None:
    encoded = msgspec.json.encode(value)
    if form == "json":
        print(escaping.for_json(msgspec.json.format(encoded, indent=2).decode()))
    else:
        document = yaml.dump(msgspec.json.decode(encoded), Dumper=_Dumper, sort_keys=False, width=2**30)
        print(escaping.without_ci_markers(document), end="")


def write_csv(rows: Iterable[Sequence[object]]) -> None:
    writer = csv.writer(sys.stdout, lineterminator="\n")
    for row in rows:
        cells = (safe("" if cell is None else str(cell)) for cell in row)
        # A spreadsheet would run these as formulas.
        writer.writerow(f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell for cell in cells)


def write_github(subject: str, finding: Finding, place: Place | None) -> None:
    """A workflow command, which GitHub shows beside the line."""
    properties = {"file": place.file, "line": str(place.line)} if place and not place.is_piped else {}
    properties["title"] = finding.reason
    listed = ",".join(
        f"{name}={_escaped(value).replace(':', '%3A').replace(',', '%2C')}" for name, value in properties.items()
    )
    print(f"::{_GITHUB_LEVELS[finding.severity]} {listed}::{_escaped(f'{subject}: {finding.message}')}")


def _escaped(text: str) -> str:
    return safe(text).replace("%", "%25")
