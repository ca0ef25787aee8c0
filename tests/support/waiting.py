"""Polling for what controllers do in their own time."""

import time
from collections.abc import Callable
from typing import Any

from pykube.exceptions import HTTPError

_UNSET: Any = object()


def eventually(probe: Callable[[], Any], equals: Any = _UNSET, *, timeout: float = 60, interval: float = 0.1) -> Any:
    """Poll until `probe()` is truthy, or is `equals`, and return it.

    A failed assertion, a missing key or index and a 404 all mean "not yet". So does None: a probe that only asserts
    must end with `return True`.
    """
    __tracebackhide__ = True
    deadline = time.monotonic() + timeout
    while True:
        try:
            return _check(probe, equals)
        except (AssertionError, LookupError, HTTPError) as error:
            if isinstance(error, HTTPError) and error.code != 404:
                raise
            if time.monotonic() > deadline:
                raise AssertionError(f"after {timeout:g} s: {type(error).__name__}: {error}") from error
        time.sleep(interval)


def consistently(probe: Callable[[], Any], equals: Any = _UNSET, *, duration: float = 2, interval: float = 0.1) -> None:
    """Fail as soon as `probe()` stops being truthy, or `equals`."""
    __tracebackhide__ = True
    deadline = time.monotonic() + duration
    while time.monotonic() < deadline:
        _check(probe, equals)
        time.sleep(interval)
    _check(probe, equals)


def _check(probe: Callable[[], Any], equals: Any) -> Any:
    value = probe()
    if equals is _UNSET:
        assert value
    else:
        assert value == equals
    return value
