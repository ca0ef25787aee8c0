"""Cuts objects down to the fields that their records are read from."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from footprint.core.model import Key
from footprint.core.state.catalog import Catalog

# Field names to the fields inside them, or to None for all. The items of a list share one shape.
_Shape = dict[str, Any]


class Pruner:
    """Finds by trial which fields of each kind matter, so that there is no list to keep in step with the readers.

    A field is left out only where the object's record is the same without it.
    """

    def __init__(self, catalog: Catalog) -> None:
        self._catalog = catalog
        self._needed: defaultdict[tuple[str, str], _Shape] = defaultdict(
            lambda: {"apiVersion": {}, "kind": {}, "metadata": {"name": {}, "generateName": {}, "namespace": {}}}
        )

    def pruned(self, obj: dict[str, Any], key: Key, *, also: _Shape) -> dict[str, Any]:
        needed, record = self._needed[key[:2]], self._catalog.read(obj, key)
        if self._catalog.read(_only(obj, needed), key) != record:
            whole = _shape_of(obj)
            _learn(whole, needed, lambda: self._catalog.read(_only(obj, whole), key) == record)
        result: dict[str, Any] = _only(obj, _union(needed, also))
        return result


def within(value: Any, other: Any) -> Any:
    """Returns a value with only the fields that another has."""
    return _only(value, _shape_of(other))


def _union(shape: _Shape, also: _Shape | None) -> _Shape | None:
    return None if also is None else shape | {name: _union(shape.get(name, {}), also[name]) for name in also}


def _learn(shape: _Shape, needed: _Shape, is_unchanged: Callable[[], bool]) -> None:
    """Takes each field out of `shape` in turn. One that is missed is put back, and added to `needed`."""
    for name, inner in list(shape.items()):
        if name not in needed:
            del shape[name]
            if is_unchanged():
                continue
            shape[name] = inner
        _learn(inner, needed.setdefault(name, {}), is_unchanged)


def _shape_of(value: Any, shape: _Shape | None = None) -> _Shape:
    shape = {} if shape is None else shape
    if isinstance(value, dict):
        for name, member in value.items():
            _shape_of(member, shape.setdefault(name, {}))
    elif isinstance(value, list):
        for item in value:
            _shape_of(item, shape)
    return shape


def _only(value: Any, shape: _Shape | None) -> Any:
    if shape is None:
        return value
    if isinstance(value, dict):
        return {name: _only(member, shape[name]) for name, member in value.items() if name in shape}
    return [_only(item, shape) for item in value] if isinstance(value, list) else value
