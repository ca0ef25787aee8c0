"""Typed access to plain data, with errors that name the field."""

import re
from collections.abc import Iterator
from difflib import get_close_matches
from typing import Any, TypeVar

import msgspec

from footprint.core import quantity
from footprint.core.model import NO_LABELS, Labels
from footprint.core.resources import NOTHING, Resources

T = TypeVar("T")
Path = tuple[str | int, ...]

_TYPE_NAMES = {dict: "a mapping", list: "a list", str: "text", int: "a whole number", bool: "true or false"}
_MAX_COUNT = 2**31 - 1


def dotted(path: Path) -> str:
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


class InputError(ValueError):
    """Input that cannot be read. The message names the field and, where it can, the fix."""

    def __init__(self, problem: str, path: Path = ()) -> None:
        super().__init__(f"{dotted(path)}: {problem}" if path else problem)
        self.path = path


class Field(msgspec.Struct, eq=False, gc=False):
    """A place in a document. A missing field and a null are the same, and both can be descended into."""

    # Reading a pod makes some fifty of these, and a Struct is made in C.
    value: Any
    _parent: "Field | None" = None
    _step: str | int = ""

    def __repr__(self) -> str:
        return f"Field({dotted(self.path)})"  # the document may hold secrets

    def __getitem__(self, key: str) -> "Field":
        value = self.value
        return Field((value if type(value) is dict else self.mapping()).get(key), self, key)

    def __iter__(self) -> Iterator["Field"]:
        """Yields the items of a list that are not null."""
        if self.value is None:
            return iter(())
        return (Field(item, self, index) for index, item in enumerate(self._typed(list, [])) if item is not None)

    def __bool__(self) -> bool:
        """Whether the field is present. A value of 0, false or {} is."""
        return self.value is not None

    @property
    def path(self) -> Path:
        return () if self._parent is None else (*self._parent.path, self._step)

    def error(self, problem: str) -> InputError:
        return InputError(problem, self.path)

    def required(self) -> "Field":
        if self.value is None:
            raise self.error("is required")
        return self

    def only_keys(self, *known: str) -> None:
        """Refuses a misspelt key, which would otherwise read as a missing one."""
        for key in self.mapping():
            if key not in known:
                close = get_close_matches(str(key), known, n=1)
                fix = f"did you mean `{close[0]}`?" if close else f"expected one of {', '.join(known)}"
                raise self[key].error(f"unknown key; {fix}")

    def mapping(self) -> dict[str, Any]:
        return self._typed(dict, {})

    def entries(self) -> list[tuple[str, "Field"]]:
        return [(self._unicode(str(key)), Field(value, self, str(key))) for key, value in self.mapping().items()]

    def text(self, default: str = "") -> str:
        value = self.value
        return value if type(value) is str and value.isascii() else self._unicode(self._typed(str, default))

    def timestamp(self) -> str:
        """Reads a timestamp as text, also where YAML has made a date of it."""
        return self._unicode(str(self.value or ""))

    def texts(self) -> tuple[str, ...]:
        return tuple(item.text() for item in self)

    def flag(self, default: bool = False) -> bool:
        return self._typed(bool, default)

    def integer(self, default: int = 0) -> int:
        if isinstance(self.value, float) and self.value.is_integer():
            return int(self.value)
        return self._typed(int, default)

    def count(self, default: int = 0) -> int:
        value = self.integer(default)
        if not 0 <= value <= _MAX_COUNT:
            raise self.error(f"must be between 0 and {_MAX_COUNT}")
        return value

    def count_in_text(self) -> int:
        """Reads a count from a label or an annotation, where it has to be text."""
        if not re.fullmatch(r"\+?[0-9]{1,9}", self.text()):
            raise self.error("must be a whole number")
        return int(self.text())

    def quantity(self) -> int:
        """Reads a quantity, in nano-units. A null is zero, as it is to the API server."""
        value = 0 if self.value is None else self.value
        if type(value) not in (str, int, float):
            raise self._wrong_type("a quantity")
        try:
            return quantity.parse(str(value).strip())
        except ValueError as error:
            raise self.error(str(error)) from None

    def resources(self) -> Resources:
        return Resources({name: item.quantity() for name, item in self.entries()}) if self.value else NOTHING

    def labels(self) -> Labels:
        return Labels({name: item.text() for name, item in self.entries()}) if self.value else NO_LABELS

    def json(self) -> bytes:
        try:
            return msgspec.json.encode(self.value)
        except (TypeError, ValueError, RecursionError) as error:
            raise self.error(f"cannot be written as JSON: {error}") from None

    def _unicode(self, text: str) -> str:
        """Returns the text if it is valid Unicode, and raises if not.

        An escape in a file can make half a surrogate pair, which no report could hold.
        """
        try:
            text.encode()
        except UnicodeEncodeError:
            raise self.error(f"{text[:60]!a} is not valid Unicode") from None
        return text

    def _typed(self, expected: type[T], default: T) -> T:
        if self.value is None:
            return default
        if not isinstance(self.value, expected) or (expected is int and isinstance(self.value, bool)):
            raise self._wrong_type(_TYPE_NAMES[expected])
        return self.value

    def _wrong_type(self, expected: str) -> InputError:
        if isinstance(self.value, dict | list):
            return self.error(f"must be {expected}, not {_TYPE_NAMES[dict if isinstance(self.value, dict) else list]}")
        hint = "; put it in quotes" if expected == "text" else ""
        return self.error(f"must be {expected}, not {repr(self.value)[:60]}{hint}")
