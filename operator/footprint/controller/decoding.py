"""JSON from the API server, which accepts nesting ten times deeper than Python can decode."""

import re
from typing import Any

import msgspec

MAX_DEPTH = 100  # the engine reads nothing nearly so deep

_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')


def decode(data: bytes | msgspec.Raw, type: Any = Any) -> Any:
    """One such object would otherwise stop its whole kind from being read."""
    try:
        return msgspec.json.decode(data, type=type)
    except RecursionError:
        return msgspec.json.decode(_shallow(bytes(data)), type=type)


def _shallow(data: bytes) -> bytes:
    """With null for whatever is nested too deeply."""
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
