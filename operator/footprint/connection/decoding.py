"""Decodes JSON from the API server, or from whatever answers in its place."""

import re
from typing import Any, TypedDict

import msgspec

from footprint.api import GROUP
from footprint.connection.client import ApiError
from footprint.core.model.kind import ApiResource, Kind

MAX_DEPTH = 100  # the engine reads nothing nearly so deep

_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')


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
    body: dict[str, Any] = decode(item, _SpecAndStatus if is_numerous else dict[str, Any])
    return body


def decode(data: bytes | msgspec.Raw, type: Any = Any) -> Any:
    try:
        return msgspec.json.decode(data, type=type)
    except msgspec.DecodeError as error:  # a proxy's page, most likely
        raise ApiError(0, f"the answer is not the API server's: {error}") from error
    except RecursionError:
        # The server accepts nesting ten times deeper than Python does. One such object must not stop its whole kind.
        return decode(_shallow(bytes(data)), type)


def _shallow(data: bytes) -> bytes:
    """Returns the same JSON, with null in place of whatever is nested too deeply."""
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
    return b"".join([*parts, data[start:]])
