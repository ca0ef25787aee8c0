"""`kubectl apply`'s three-way merge of a manifest into a stored object."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import msgspec

from footprint.core.manifest.field import Field

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
# The lists of the built-in kinds that are merged item by item, each with the field that names an item.
_MERGE_KEYS = dict.fromkeys(
    ("containers", "initContainers", "env", "volumes", "imagePullSecrets", "resourceClaims", "schedulingGates"), "name"
) | {
    "ports": "containerPort",
    "volumeMounts": "mountPath",
    "volumeDevices": "devicePath",
    "hostAliases": "ip",
    "topologySpreadConstraints": "topologyKey",
}
_REPLACED = ("volumeClaimTemplates", "selector")
# The API server fills these in again where they are written as empty strings.
_DEFAULTED = (
    "imagePullPolicy",
    "terminationMessagePath",
    "terminationMessagePolicy",
    "protocol",
    "dnsPolicy",
    "restartPolicy",
    "schedulerName",
)


def last_applied(live: Field) -> dict[str, Any] | None:
    """The manifest that `kubectl apply` was last given for an object, if that is how it is managed."""
    with suppress(ValueError, msgspec.DecodeError):
        return Field(msgspec.json.decode(live["metadata"]["annotations"][LAST_APPLIED].text())).mapping() or None
    return None


def merged(last: dict[str, Any], manifest: Field, live: Field, *, is_builtin: bool) -> dict[str, Any]:
    """The manifest, with the live fields of `spec` and the live labels that neither it nor the `last` one names."""
    keys = _MERGE_KEYS if is_builtin else {}
    labels = _merge(
        Field(last)["metadata"]["labels"].value,
        manifest["metadata"]["labels"].mapping(),
        live["metadata"]["labels"].value,
        {},
    )
    result = manifest.mapping() | {"metadata": manifest["metadata"].mapping() | {"labels": labels}}
    if manifest["spec"]:
        result["spec"] = _merge(last.get("spec"), manifest["spec"].value, live["spec"].value, keys)
    return result


def _merge(last: Any, written: Any, live: Any, keys: Mapping[str, str], name: str = "") -> Any:
    if isinstance(written, dict) and isinstance(live, dict) and name not in _REPLACED:
        last = last if isinstance(last, dict) else {}
        kept = {key: value for key, value in live.items() if key not in last and key not in written}
        return kept | {
            key: _merge(last.get(key), value, live.get(key), keys, key)
            for key, value in written.items()
            if value is not None
        }
    if keys and name in _DEFAULTED and written == last == "":
        return live
    if name not in keys or (ours := _by_key(written, keys[name])) is None or not (theirs := _by_key(live, keys[name])):
        return written
    former = _by_key(last, keys[name]) or {}
    items = {key: item for key, item in theirs.items() if key not in former and key not in ours} | {
        # A volume has one source, so the manifest's replaces the live one.
        key: item if name == "volumes" else _merge(former.get(key), item, theirs.get(key), keys)
        for key, item in ours.items()
    }
    is_in_order = [key for key in theirs if key in ours] == list(ours)
    return [items[key] for key in (theirs if is_in_order else items) if key in items]


def _by_key(items: Any, key: str) -> dict[Any, Any] | None:
    """A list's items by their merge key. None if it is no list, or some item lacks the key or repeats it."""
    if not isinstance(items, list) or not all(
        isinstance(item, dict) and isinstance(item.get(key), str | int) for item in items
    ):
        return None
    found = {item[key]: item for item in items}
    return found if len(found) == len(items) else None
