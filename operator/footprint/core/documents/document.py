"""One document of a file, and places in it."""

from collections.abc import Callable
from typing import Any, NamedTuple

from footprint.core.manifest.field import Path

PIPED = "<stdin>"


class DocumentError(Exception):
    """Text that is not valid YAML or JSON. The message begins with the file and the line."""


class Place(NamedTuple):
    file: str
    line: int

    @property
    def is_piped(self) -> bool:
        return self.file == PIPED

    def __str__(self) -> str:
        return f"{self.file}:{self.line}"


class Document(NamedTuple):
    file: str
    value: Any
    line_of: Callable[[Path], int]  # of the deepest part of the path that exists

    def place(self, path: Path = ()) -> Place:
        return Place(self.file, self.line_of(path))
