"""Finds the fields of a manifest that Kubernetes does not have.

The API server drops such a field, or refuses the object if the client asks for strict validation.
"""

from collections.abc import Iterator
from difflib import get_close_matches
from functools import cache, lru_cache
from typing import Any

from footprint.core.manifest.field import Path
from footprint.core.manifest.known_fields import KINDS, TYPES
from footprint.core.manifest.search import pod_specs
from footprint.core.model.misspelling import Misspelling

MAX_MISSPELLINGS = 32

CONTAINER, _POD = "V1Container", "V1PodSpec"
# People indent a field too far or too little. These are the places that it may have come from, likeliest first.
_HOMES = {CONTAINER: "a container", _POD: "the pod's spec, beside `containers`"}
_WITH_PODS = ("PodTemplate", "Job", "CronJob", "Deployment", "ReplicaSet", "StatefulSet", "DaemonSet")
_AROUND_PODS = {CONTAINER, _POD, *(f"V1{kind}Spec" for kind in _WITH_PODS)}
_ANCHOR_HOLDERS = ("x-", ".")  # top-level keys that people add to hold YAML anchors


@cache
def fields_of(model: str) -> dict[str, str]:
    """Maps the fields of one of Kubernetes' types to their own types, where they have fields."""
    return {name: inner for name, _, inner in (field.partition(":") for field in TYPES[model].split())}


def find_misspellings(obj: dict[str, Any], kind: tuple[str, str]) -> tuple[Misspelling, ...]:
    """Checks every field of a built-in kind.

    Another kind may add fields to its pod specs, so there only those that resemble one of Kubernetes' are returned.
    """
    if model := KINDS.get((obj["apiVersion"], kind[1])):
        found = _unknown({key: obj[key] for key in obj if not str(key).startswith(_ANCHOR_HOLDERS)}, model, ())
    else:
        found = (item for path, spec in pod_specs(obj) for item in _unknown(spec, _POD, path, is_extensible=True))
    return tuple(item for item, _ in zip(found, range(MAX_MISSPELLINGS), strict=False))


def _unknown(value: Any, model: str, path: Path, *, is_extensible: bool = False) -> Iterator[Misspelling]:
    fields = fields_of(model)
    items = [((*path, index), item) for index, item in enumerate(value)] if isinstance(value, list) else [(path, value)]
    for place, mapping in items:
        for key, member in mapping.items() if isinstance(mapping, dict) else ():
            if inner := fields.get(key):
                yield from _unknown(member, inner, (*place, key), is_extensible=is_extensible)
            elif key not in fields and member not in (None, {}, [], ""):
                found = _explained((*place, str(key)), model)
                if not is_extensible or found.meant or (found.home and model == CONTAINER):
                    yield found


def _explained(path: Path, model: str) -> Misspelling:
    key = str(path[-1])
    if model == CONTAINER and key in ("request", "limit"):
        return Misspelling(path, f"resources.{key}s")
    homes = (home for other, home in _HOMES.items() if model in _AROUND_PODS and key in fields_of(other))
    if home := next(homes, ""):
        return Misspelling(path, home=home)
    return Misspelling(path, closest_name(key, tuple(fields_of(model))))


@lru_cache(maxsize=1024)
def closest_name(written: str, names: tuple[str, ...]) -> str:
    """The name that was probably meant, whatever the case. Empty where none is close."""
    by_lower = {name.lower(): name for name in names}
    return next((by_lower[close] for close in get_close_matches(written.lower(), by_lower, n=1, cutoff=0.85)), "")
