"""Reads YAML as kubectl does. It works from libyaml's events, so that limits hold before any cost is paid."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import yaml

from footprint.core.documents.document import Document, DocumentError, Place
from footprint.core.documents.yaml_scalars import as_key, typed
from footprint.core.manifest.field import Path

MAX_DEPTH = 100
MAX_ALIASED_VALUES = 1_000_000

UNRENDERED = "it looks like a template that was not rendered; pipe it through `helm template` first"
_LIKELY_CAUSES = {
    r"\{\{": UNRENDERED,
    r"^ *\t": "YAML is indented with spaces, not tabs",
    r"\xa0": "there is a no-break space on or near this line, as web pages have; type a plain one",
    r"^```": "remove the ``` lines around the YAML",
    r"^\s*//": "JSON has no comments",
}
_TYPED_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("int", "float", "bool", "null")}

_Lines = dict[int, dict[Any, int]]  # id of a mapping or list, to key or index, to line


class _Anchored(NamedTuple):
    value: Any
    size: int
    height: int


def read_yaml(text: str, file: str, note: Callable[[str], None]) -> Iterator[Document]:
    try:
        yield from _Builder(text, file, note).documents()
    except yaml.MarkedYAMLError as error:
        marks = [mark.line for mark in (error.problem_mark, error.context_mark) if mark]
        nearby = "\n".join(text.split("\n")[max(min(marks) - 1, 0) : max(marks) + 1])
        nearby += "\n//" * text.startswith("//")  # YAML takes such a line for text, and only fails further on
        causes = (cause for pattern, cause in _LIKELY_CAUSES.items() if re.search(pattern, nearby, re.MULTILINE))
        problem = next(causes, f"not valid YAML or JSON: {error.problem} {error.context or ''}".strip())
        raise DocumentError(f"{Place(file, marks[0] + 1)}: {problem}") from None
    except yaml.reader.ReaderError as error:
        line = text.encode()[: error.position].count(b"\n") + 1
        raise DocumentError(f"{Place(file, line)}: {error.reason}") from None


class _Builder:
    def __init__(self, text: str, file: str, note: Callable[[str], None]) -> None:
        self._next: Callable[[], Any] = yaml.CSafeLoader(text).get_event
        self._file, self._note = file, note
        self._anchors: dict[str, _Anchored] = {}
        self._lines: _Lines = {}
        self._values = self._aliased_values = self._deepest = 0

    def documents(self) -> Iterator[Document]:
        while event := self._next():
            if type(event) is yaml.DocumentStartEvent:
                self._anchors, self._lines, first = {}, {}, self._next()
                value = self._value(first, 1)
                yield Document(self._file, value, partial(_line_of, value, self._lines, _line(first)))

    def _value(self, event: Any, depth: int) -> Any:
        if type(event) is yaml.AliasEvent:
            return self._alias(event, depth)
        if event.anchor is None:
            return self._plain_value(event, depth)
        values_before, deepest_before, self._deepest = self._values, self._deepest, depth
        value = self._plain_value(event, depth)
        self._anchors[event.anchor] = _Anchored(value, self._values - values_before, self._deepest - depth)
        self._deepest = max(self._deepest, deepest_before)
        return value

    def _plain_value(self, event: Any, depth: int) -> Any:
        self._values += 1
        if type(event) is yaml.ScalarEvent:
            is_typed = event.tag in _TYPED_TAGS if event.tag else not event.style
            return typed(event.value) if is_typed else event.value
        self._reach(event, depth)
        return self._mapping(depth) if type(event) is yaml.MappingStartEvent else self._sequence(depth)

    def _alias(self, event: Any, depth: int) -> Any:
        anchored = self._anchors.get(event.anchor)
        if anchored is None:
            raise self._error(event, f"*{event.anchor} has no complete &{event.anchor} before it in this document")
        self._values += anchored.size
        self._aliased_values += anchored.size
        if self._aliased_values > MAX_ALIASED_VALUES:
            raise self._error(event, f"aliases expand to more than {MAX_ALIASED_VALUES:,} values")
        self._reach(event, depth + anchored.height)
        return anchored.value

    def _reach(self, event: Any, depth: int) -> None:
        if depth > MAX_DEPTH:
            raise self._error(event, f"nested more than {MAX_DEPTH} levels deep")
        self._deepest = max(self._deepest, depth)

    def _sequence(self, depth: int) -> list[Any]:
        items: list[Any] = []
        lines = self._lines[id(items)] = {}
        while type(event := self._next()) is not yaml.SequenceEndEvent:
            lines[len(items)] = _line(event)
            items.append(self._value(event, depth + 1))
        return items

    def _mapping(self, depth: int) -> dict[str, Any]:
        entries: dict[str, Any] = {}
        lines = self._lines[id(entries)] = {}
        while type(event := self._next()) is not yaml.MappingEndEvent:
            key = self._value(event, depth + 1)
            if type(key) is not str:
                if isinstance(key, dict | list):
                    raise self._error(event, UNRENDERED if type(key) is dict else "a list cannot be a key")
                key = as_key(key)
            value = self._value(self._next(), depth + 1)
            if key == "<<" and not getattr(event, "style", ""):
                self._merge(entries, value, event)
                continue
            if key in lines:
                self._repeated(key, event, lines[key], depth, differs=entries[key] != value)
            entries[key], lines[key] = value, _line(event)
        return entries

    def _merge(self, entries: dict[str, Any], sources: Any, event: Any) -> None:
        """Applies a `<<` merge key.

        As in kubectl, and against the YAML specification, a merge replaces the keys written above it.
        """
        for source in reversed(sources) if type(sources) is list else [sources]:
            if type(source) is not dict:
                raise self._error(event, "<< takes a mapping, or a list of mappings")
            if replaced := [key for key in self._lines[id(entries)] if source.get(key, entries[key]) != entries[key]]:
                self._note(f"{self._place(event)}: for kubectl, << replaces the `{replaced[0]}` above it; put << first")
            entries.update(source)

    def _repeated(self, key: str, event: Any, first_line: int, depth: int, *, differs: bool) -> None:
        if depth == 1 and key == "kind":
            raise self._error(event, f"`kind` is also on line {first_line}; put --- between the two objects")
        if differs:
            self._note(f"{self._place(event)}: `{key}` replaces the one on line {first_line}, as it does for kubectl")

    def _place(self, event: Any) -> Place:
        return Place(self._file, _line(event))

    def _error(self, event: Any, problem: str) -> DocumentError:
        return DocumentError(f"{self._place(event)}: {problem}")


def _line(event: Any) -> int:
    line: int = event.start_mark.line
    return line + 1


def _line_of(value: Any, lines: _Lines, line: int, path: Path) -> int:
    for step in path:
        if not isinstance(value, dict | list) or step not in (value if type(value) is dict else range(len(value))):
            break
        line, value = lines.get(id(value), {}).get(step, line), value[step]  # type: ignore[index]
    return line
