"""Structured logs: one JSON object a line, on standard error."""

import logging
import time
from collections.abc import Hashable

from pythonjsonlogger.json import JsonFormatter

from footprint.core import escaping

log = logging.getLogger("footprint")


class _EscapingFormatter(JsonFormatter):
    def format(self, record: logging.LogRecord) -> str:
        return escaping.for_json(super().format(record))


def formatter() -> logging.Formatter:
    renamed = {"levelname": "level", "name": "logger", "exc_info": "exception"}
    return _EscapingFormatter("{levelname}{name}{message}", style="{", rename_fields=renamed, timestamp="time")


def configure(level: str) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(formatter())
    # Our dependencies log every event below this level.
    logging.basicConfig(level=logging.ERROR if level == "error" else logging.WARNING, handlers=[handler])
    logging.captureWarnings(True)
    log.setLevel(level.upper())


class LogThrottle:
    """Lets each kind of message through once a minute."""

    def __init__(self) -> None:
        self._seen: set[Hashable] = set()
        self._until = 0.0

    def allows(self, kind: Hashable) -> bool:
        if time.monotonic() > self._until:
            self._seen, self._until = set(), time.monotonic() + 60
        is_new = kind not in self._seen
        self._seen.add(kind)
        return is_new
