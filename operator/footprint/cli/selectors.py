"""What users type to choose objects: KIND/NAME, and label selectors."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from footprint.cli.errors import Failure
from footprint.core.model import Key, Requirement
from footprint.core.model.kind import ApiResource
from footprint.core.rules.scheduler import satisfies

Selector = tuple[Requirement, ...]

_KEY = r"[A-Za-z0-9][-\w./]*"
_TERM = re.compile(
    rf"\s*(?:!\s*(?P<absent>{_KEY})|(?P<key>{_KEY})"
    rf"(?:\s*(?P<sign>==?|!=|[<>])\s*(?P<value>[-\w.]*)|\s+(?P<word>in|notin)\s*\((?P<values>[-\w.,\s]*)\))?)"
    r"\s*(?:,(?!\s*$)|$)",
    re.ASCII,
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", ">": "Gt", "<": "Lt", None: "Exists"}


class Name(NamedTuple):
    """A KIND/NAME as the user typed it. An empty name stands for every object of the kind."""

    kind: str  # as typed, in lower case
    name: str

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"

    def matches(self, key: Key, known: Mapping[tuple[str, str], ApiResource]) -> bool:
        return self.name in ("", key.name) and self.kind in spellings(key.group, key.kind, known.get(key[:2]))


def short_name(key: Key) -> str:
    """Returns kind/name, in the form that the commands take."""
    return f"{key.kind.lower()}/{key.name}"


def parse_names(words: Sequence[str]) -> tuple[Name, ...]:
    """Parses names as kubectl does: `deploy/web job/etl`, `deploy web api` or `deploy`."""
    if files := [word for word in words if word.endswith((".yaml", ".yml", ".json")) and Path(word).is_file()]:
        raise Failure(f"{files[0]} is a file; put -f before it")
    if words and "/" not in words[0]:
        words = [f"{words[0]}/{name}" for name in words[1:] or [""]]
    for word in words:
        if word.count("/") != 1:
            raise Failure(f"{word!r} is not KIND/NAME, such as deployment/web")
    return tuple(Name(kind.lower(), name) for kind, name in (word.split("/") for word in words))


def spellings(group: str, kind: str, resource: ApiResource | None) -> set[str]:
    words = {kind.lower(), *((resource.plural, *resource.short_names) if resource else (f"{kind.lower()}s",))}
    return words | {f"{word}.{group}" for word in words if group}


def parse_label(text: str) -> str:
    if not re.fullmatch(_KEY, text, re.ASCII):
        raise Failure(f"{text!r} is not the name of a label, such as team or topology.kubernetes.io/zone")
    return text


def parse_selector(text: str) -> Selector:
    terms, offset = [], 0
    while offset < len(text.rstrip()):
        match = _TERM.match(text, offset)
        if match is None:
            raise Failure(f"{text!r} is not a label selector, such as app=web,tier in (a,b),!legacy")
        if match["absent"]:
            terms.append(Requirement(match["absent"], "DoesNotExist"))
        else:
            values = (match["value"] or match["values"] or "").split(",")
            operator = _OPERATORS[match["sign"] or match["word"]]
            terms.append(Requirement(match["key"], operator, tuple(value.strip() for value in values)))
        offset = match.end()
    return tuple(terms)


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(satisfies(labels.get(term.key), term) for term in selector)
