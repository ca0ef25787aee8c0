"""Lets the records of replicas share their equal parts, which saves memory and time."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from hashlib import blake2b
from typing import Generic, TypeVar, cast

T = TypeVar("T", bound=Hashable)

_MAX_REMEMBERED = 512


class Remembered(Generic[T]):
    """A cache of what was lately read from some JSON, so that the same part of the next replica is not read again."""

    def __init__(self) -> None:
        self._records: dict[bytes, T] = {}

    def get(self, source: bytes, read: Callable[[], T]) -> T:
        digest = blake2b(source, digest_size=16).digest()
        if (record := self._records.get(digest)) is None:
            if len(self._records) >= _MAX_REMEMBERED:
                self._records.clear()
            record = self._records[digest] = read()
        return record


def shared(value: T) -> T:
    """Returns an equal value that was seen lately, or else this one. The cache is bounded, so churn cannot grow it."""
    return cast(T, _first_seen(value))


@lru_cache(maxsize=2048, typed=True)
def _first_seen(value: Hashable) -> Hashable:
    return value
