"""Decodes JSON from the API server, or from whatever answers in its place.

The server stores some fields exactly as their author sent them, such as a ResourceClaim's opaque parameters. They can
hold what Python does not decode, and one such object must not stop the list or the watch of its whole kind.
"""

import math
import re
from contextlib import suppress
from typing import Any, TypedDict, cast

import msgspec

from footprint.api import GROUP
from footprint.connection.client import ApiError
from footprint.core.model.kind import ApiResource, Kind
from footprint.core.state.catalog import UNDECODABLE

MAX_DEPTH = 100  # the engine reads nothing nearly so deep

_SAFE_DEPTH = 700  # Python's limit is 1,000, less what is on the stack
_SPARE_DEPTH = 300
_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]|(?P<number>-?[0-9][0-9.eE+-]*)')
_MAX_DIGITS = 300
_ESCAPE = re.compile(rb"\\(?:\\|ud[89ab]..\\ud[c-f]..|(?P<half_a_pair>ud[89a-f]..))", re.IGNORECASE)
_FAULTS = (msgspec.DecodeError, UnicodeError, RecursionError)


class _Manager(TypedDict, total=False):
    subresource: Any


class _Metadata(TypedDict, total=False):
    name: Any
    generateName: Any
    namespace: Any
    uid: Any
    resourceVersion: Any
    generation: Any
    creationTimestamp: Any
    deletionTimestamp: Any
    labels: Any
    annotations: Any
    ownerReferences: Any
    finalizers: Any
    managedFields: list[_Manager]


class _SpecAndStatus(TypedDict, total=False):
    metadata: _Metadata
    spec: Any
    status: Any


class Page(msgspec.Struct):
    """One page of a list. Its items are decoded one by one, so that it is never in memory whole."""

    metadata: dict[str, Any]
    items: list[msgspec.Raw] | None = None


def decode_item(item: msgspec.Raw, resource: ApiResource) -> dict[str, Any]:
    """Decodes an item of a list. For the most numerous kinds it skips the field sets, which are about half of a pod."""
    is_numerous = (
        resource.builtin and (isinstance(resource, Kind) or resource.kind == "Node")
    ) or resource.group == GROUP
    body: dict[str, Any]
    body, is_valid = _decode(item, _SpecAndStatus if is_numerous else dict[str, Any])
    return body if is_valid else _marked(body)


def decode_event(line: bytes) -> dict[str, Any]:
    """Decodes a line of a watch."""
    if line.count(b"{") + line.count(b"[") > _SAFE_DEPTH and not _leaves_stack_to_spare(line):
        line = _within_limits(line)
    event, is_valid = _decode(line, dict[str, Any])
    if not is_valid:
        event["object"] = _marked(event["object"])
    return cast(dict[str, Any], event)


def _leaves_stack_to_spare(line: bytes) -> bool:
    """Whether the line would still decode if it were nested deeper, as kopf decodes it again with more on the stack."""
    try:
        msgspec.json.decode(b"[" * _SPARE_DEPTH + line + b"]" * _SPARE_DEPTH, type=msgspec.Raw)
    except _FAULTS:
        return False
    return True


def decode(data: bytes, type: Any = Any) -> Any:
    return _decode(data, type)[0]


def _decode(data: bytes | msgspec.Raw, type: Any) -> tuple[Any, bool]:
    """Returns the value, and whether all its text was valid Unicode. Where it was not, U+FFFD stands in."""
    try:
        return msgspec.json.decode(data, type=type), True
    except _FAULTS:
        # Half a surrogate pair becomes a bad byte, which a page lets through, so that only its own item fails on it.
        data = _ESCAPE.sub(lambda escape: b"\xff" if escape["half_a_pair"] else escape[0], bytes(data))
    if type is Page:
        with suppress(*_FAULTS):
            return msgspec.json.decode(data, type=type), False
    data = _within_limits(data)
    valid = data if type is Page else data.decode(errors="replace").encode()
    try:
        return msgspec.json.decode(valid, type=type), valid == data
    except _FAULTS as error:  # a proxy's page, most likely
        raise ApiError(0, f"the answer is not the API server's: {error}") from error


def _marked(body: dict[str, Any]) -> dict[str, Any]:
    """Marks an object as unreadable, unless it holds a node's room or devices, which others must not take for free."""
    holders = ((body.get("spec"), "nodeName"), (body.get("status"), "allocation"))
    is_holding = any(isinstance(part, dict) and part.get(field) for part, field in holders)
    return body if is_holding else body | {UNDECODABLE: True}


def _within_limits(data: bytes) -> bytes:
    """Returns the same JSON, with null in place of numbers that are too large and of whatever is nested too deeply."""
    parts, start, depth = [], 0, 0
    for token in _TOKEN.finditer(data):
        if token[0] in (b"[", b"{"):
            depth += 1
            if depth == MAX_DEPTH + 1:
                parts += [data[start : token.start()], b"null"]
        elif token[0] in (b"]", b"}"):
            depth -= 1
            if depth == MAX_DEPTH:
                start = token.end()
        elif token["number"] and depth <= MAX_DEPTH and _is_huge(token[0]):
            parts += [data[start : token.start()], b"null"]
            start = token.end()
    return b"".join([*parts, data[start:]])


def _is_huge(number: bytes) -> bool:
    try:
        return len(number) > _MAX_DIGITS or math.isinf(float(number))
    except ValueError:
        return False
