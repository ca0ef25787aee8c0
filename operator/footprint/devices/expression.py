"""What can be told from a CEL selector's text alone: what it reads of a device, and the most that it can cost."""

import re
from collections import Counter
from functools import lru_cache
from typing import NamedTuple

from footprint.core.model import Record
from footprint.devices.records import Attribute, Device

# In Kubernetes, `device.attributes["unknown.com"]` is an empty map, although that domain is not `in` the attributes.
# The runtime has no such maps, so those lookups go to a second variable, which has every domain that the text names.
BY_DOMAIN = "device_by_domain"

MAX_LENGTH = 10 * 1024  # the API server's limit
_MAX_ITERATIONS = 10_000  # the runtime's limit, for all the loops of one evaluation
_MAX_ENTRIES = 32  # attributes and capacities of one device
_MAX_VALUE_LENGTH = 64
_UNAFFORDABLE = 10**12

# A string that is never closed is one token too, so that no text is scanned twice.
_STRING = (
    r"""[bB]?[rR](?:"{3}.*?(?:"{3}|\Z)|'{3}.*?(?:'{3}|\Z)|"[^"\n]*"?|'[^'\n]*'?)"""
    r"""|"{3}(?:\\.|\\\Z|[^\\])*?(?:"{3}|\Z)|'{3}(?:\\.|\\\Z|[^\\])*?(?:'{3}|\Z)"""
    r"""|"(?:\\.|[^\\"\n])*"?|'(?:\\.|[^\\'\n])*'?"""
)
_TOKEN = re.compile(rf"{_STRING}|//[^\n]*|\w+|\s+|.", re.DOTALL)
_LOOPS = ("all", "exists", "exists_one", "map", "filter")
_BINDERS = (*_LOOPS, "bind", "optMap", "optFlatMap")
_SQUARING = ("replace", "join", "format")  # their result can be as long as the product of their inputs


class SelectorInput(NamedTuple):
    """As much of a device as an expression reads. Devices with equal subjects get the same answer."""

    driver: str
    shareable: bool
    attributes: tuple[tuple[str, Attribute], ...]
    capacity: tuple[tuple[str, int], ...]


class Expression(Record, frozen=True, cache_hash=True):
    text: str
    source: str  # what the runtime compiles
    strings: tuple[str, ...]  # its string literals
    reads: tuple[str, ...] | None  # the `domain/name` of attributes and capacities; None where it may read any
    cost: int  # an upper estimate for one evaluation, in characters handled

    def subject(self, driver: str, device: Device) -> SelectorInput:
        attributes, reads = device.attributes, self.reads
        if reads == ():
            return SelectorInput(driver, device.shareable, (), ())
        capacity = [
            (item.name if "/" in item.name else f"{driver}/{item.name}", item.value) for item in device.capacity
        ]
        if reads is None:
            return SelectorInput(driver, device.shareable, tuple(attributes.items()), tuple(capacity))
        return SelectorInput(
            driver,
            device.shareable,
            tuple([(name, attributes[name]) for name in reads if name in attributes]),
            tuple([item for item in capacity if item[0] in reads]),
        )


@lru_cache(maxsize=256)
def analyse(text: str) -> Expression:
    if len(text) > MAX_LENGTH:
        return Expression(text, "", (), (), _UNAFFORDABLE)
    pieces: list[str] = _TOKEN.findall(text)
    places = [place for place, piece in enumerate(pieces) if not piece.isspace() and not piece.startswith("//")]
    tokens = [pieces[place] for place in places]
    uses = [index for index, token in enumerate(tokens) if token == "device" and tokens[index - 1 : index] != ["."]]
    reads: set[str] | None = set()
    for index in uses:
        match tokens[index + 1 : index + 9]:
            case [".", "driver" | "allowMultipleAllocations", *_]:
                continue
            case [".", "attributes" | "capacity", "[" | ".", *rest]:
                pieces[places[index]] = BY_DOMAIN
                name = _name_read(rest)
            case _:
                name = ""
        reads = reads | {name} if name and reads is not None else None
    strings = tuple(dict.fromkeys(filter(None, map(_plain_string, tokens))))
    return Expression(text, "".join(pieces), strings, None if reads is None else tuple(sorted(reads)), _cost(tokens))


def _plain_string(token: str) -> str:
    return token[1:-1] if re.fullmatch(r"""(["'])[\w./-]+\1""", token) else ""


def _name_read(tokens: list[str]) -> str:
    """The `domain/name` in the tokens that follow `device.attributes[`, where both are written out."""
    match tokens:
        case [domain, "]", ".", name, *rest] if _plain_string(domain) and name.isidentifier() and rest[:1] != ["("]:
            return f"{_plain_string(domain)}/{name}"
        case [domain, "]", "[", name, "]"] if _plain_string(domain) and _plain_string(name):
            return f"{_plain_string(domain)}/{_plain_string(name)}"
    return ""


def _cost(tokens: list[str]) -> int:
    """The size of the largest value that the expression could build, times the most steps that its loops could take.

    The runtime bounds loops but not values, and cannot be interrupted, so this is settled before it runs.
    """
    counts = Counter(tokens)
    calls: Counter[str] = Counter()
    copies = 1  # each use of a variable can copy its value
    for name, bracket, argument in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if bracket == "(":
            calls[name] += 1
            if name in _BINDERS:
                copies *= max(counts[argument] - 1, 1)
    size = max(sum(map(len, tokens)), _MAX_VALUE_LENGTH) * copies
    items = size if calls["split"] else max(counts[","] + 1, _MAX_ENTRIES) * copies
    size *= items ** min(calls["map"], 8)
    for _ in range(sum(calls[name] for name in _SQUARING)):
        size = min(size, _UNAFFORDABLE) ** 2
    if calls["matches"]:  # a pattern is compiled at each call, with its repeats and Unicode classes written out
        text = "".join(tokens)
        repeats = [int(count) for count in re.findall(r"[{,]([0-9]{1,4})(?=[,}])", text)]
        widest = 1 if not repeats else max(repeats) if len(repeats) == 1 else 1000
        size *= 10 * max(widest, 1) * (100 if re.search(r"\\[pP]", text) else 1)
    loops = min(sum(calls[name] for name in _LOOPS), 3)
    return int(min(size * min(items**loops, _MAX_ITERATIONS), _UNAFFORDABLE))
