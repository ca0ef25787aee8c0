"""Paths into a document, such as spec.roles[0].template."""

import re

from footprint.core.manifest.field import Field, Path

_STEP = r"[^\s.\[\]${}*]+(?:\[[0-9]{1,9}\])*"


def read_path(text: Field) -> Path:
    written = text.required().text()
    if not re.fullmatch(rf"{_STEP}(?:\.{_STEP})*", written):
        raise text.error(f"{written[:60]!r} is not a path; write one such as spec.template or spec.roles[0].template")
    return tuple(key or int(index) for key, index in re.findall(r"([^.\[\]]+)|\[([0-9]+)\]", written))


def follow(field: Field, path: Path) -> Field:
    """Returns the field at a path. As with any `Field`, it is no error if that is missing."""
    for step in path:
        field = field[step] if isinstance(step, str) else _item(field, step)
    return field


def _item(items: Field, index: int) -> Field:
    if items and not isinstance(items.value, list):
        raise items.error("must be a list")
    return Field(items.value[index] if index < len(items.value or ()) else None, items, index)
