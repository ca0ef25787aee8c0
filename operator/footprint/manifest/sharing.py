"""Replicas are alike, so their records can share parts."""

from collections.abc import Callable, Hashable
from functools import lru_cache
from hashlib import blake2b
from typing import Generic, TypeVar, cast

T = TypeVar("T", bound=Hashable)

_MAX_REMEMBERED = 512


class Remembered(Generic[T]):
    """What was lately read from some JSON, so that the same part of the next replica is not read again."""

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
    """An equal value seen lately, or this one. Bounded, so churn cannot grow it."""
    return cast(T, _first_seen(value))


@lru_cache(maxsize=4096, typed=True)
def _first_seen(value: Hashable) -> Hashable:
    return value
