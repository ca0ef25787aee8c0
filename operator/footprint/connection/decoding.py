"""Decodes JSON from the API server, or from whatever answers in its place."""

import re
from typing import Any

import msgspec

from footprint.connection.client import ApiError

MAX_DEPTH = 100  # the engine reads nothing nearly so deep

_TOKEN = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}]')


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
