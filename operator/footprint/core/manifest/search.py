"""Looking for pods in a document of any kind."""

from collections.abc import Iterator
from typing import Any

from footprint.core.manifest.field import Path
from footprint.core.resources import CPU, MEMORY, is_extended


def pod_specs(obj: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    """Yields whatever looks like a pod's spec, in the order of the document."""
    return ((path, mapping) for path, mapping in _mappings(obj) if _is_pod_spec(mapping))


def container_resources(obj: dict[str, Any]) -> Iterator[Path]:
    """The places, outside any pod's spec, that look like a container's `resources`, or like a flat map of them."""
    for path, mapping in _mappings(obj):
        if "resource" in str(path[-1]).lower():
            sides = [side for name in ("requests", "limits") if isinstance(side := mapping.get(name), dict)]
            flat = [] if "limits" in path else [mapping]  # under `limits`, it caps something
            if any(_is_amount(str(name), value) for side in (*sides, *flat) for name, value in side.items()):
                yield path


def _is_amount(name: str, value: Any) -> bool:
    is_resource = is_extended(name) or any(word in name.lower() for word in (CPU, MEMORY, "gpu"))
    return is_resource and not isinstance(value, dict | list | bool)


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
