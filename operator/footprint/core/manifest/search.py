"""Looking for pods in a document of any kind."""

from collections.abc import Iterator
from typing import Any

from footprint.core.manifest.field import Path
from footprint.core.resources import is_compute, is_extended


def pod_specs(obj: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yields whatever looks like a pod's spec, in the order of the document."""
    return ((path, mapping) for path, mapping in _mappings(obj) if _is_pod_spec(mapping))


def container_resources(obj: dict[str, Any]) -> Iterator[Path]:
    """The places, outside any pod's spec, that look like a container's `resources`."""
    for path, mapping in _mappings(obj):
        sides = (mapping.get(side) for side in ("requests", "limits"))
        names = (str(name) for side in sides if isinstance(side, dict) for name in side)
        if "resource" in str(path[-1]).lower() and any(is_compute(name) or is_extended(name) for name in names):
            yield path


def _is_pod_spec(mapping: dict[str, Any]) -> bool:
    return isinstance(mapping.get("containers"), list)


def _mappings(obj: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Every mapping from `spec` down, but none inside a pod's spec."""
    pending: list[tuple[Path, Any]] = [(("spec",), obj.get("spec"))]
    while pending:
        path, value = pending.pop()
        if isinstance(value, dict):
            yield path, value
        if isinstance(value, list) or (isinstance(value, dict) and not _is_pod_spec(value)):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, step), item) for step, item in members if isinstance(item, dict | list)])
