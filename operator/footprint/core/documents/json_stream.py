"""JSON documents, one after another. Lines are found only when asked for, since dumps are large."""

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property, partial

from footprint.core.documents.document import Document
from footprint.core.manifest.field import Path

_decode = json.JSONDecoder().raw_decode
_SPACE = re.compile(r"\s*")
_PUNCTUATION = re.compile(r"[\s,:]*")


def read_json(text: str, file: str) -> Iterator[Document]:
    """Yields each JSON document in the text, and raises ValueError if it is not JSON."""
    lines, offset = _Lines(text), _skip(text, 0, _SPACE)
    while offset < len(text):
        value, end = _decode(text, offset)
        yield Document(file, value, partial(lines.line_of, offset))
        offset = _skip(text, end, _SPACE)


def _skip(text: str, offset: int, filler: re.Pattern[str] = _PUNCTUATION) -> int:
    match = filler.match(text, offset)
    return match.end() if match else offset


class _Lines:
    def __init__(self, text: str) -> None:
        self._text = text
        self._members: dict[int, dict[str | int, int]] = {}

    def line_of(self, offset: int, path: Path) -> int:
        for step in path:
            if offset not in self._members:
                self._members[offset] = self._find_members(offset)
            if step not in self._members[offset]:
                break
            offset = self._members[offset][step]
        return bisect_left(self._breaks, offset) + 1

    @cached_property
    def _breaks(self) -> list[int]:
        return [match.start() for match in re.finditer("\n", self._text)]

    def _find_members(self, start: int) -> dict[str | int, int]:
        """Where each value in an object or array begins."""
        text, offset = self._text, _skip(self._text, start + 1)
        members: dict[str | int, int] = {}
        while text[start] in "{[" and text[offset] not in "}]":
            step: str | int = len(members)
            if text[start] == "{":
                step, end = _decode(text, offset)
                offset = _skip(text, end)
            members[step] = offset
            offset = _skip(text, _decode(text, offset)[1])
        return members
