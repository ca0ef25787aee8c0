"""What applying a manifest does to its live namesake, beyond replacing what it names."""

from contextlib import suppress
from typing import Any

from footprint import quantity
from footprint.manifest.field import Field
from footprint.model import Key
from footprint.state.catalog import NODE

_ROLLING = {("apps", kind) for kind in ("Deployment", "StatefulSet", "DaemonSet")}


def merged(key: Key, manifest: Field, live: Field) -> dict[str, Any]:
    obj = manifest.mapping()
    if key[:2] == NODE.id:
        return obj if manifest["status"]["allocatable"] else _patched_node(manifest, live)
    # No `replicas` leaves the live count alone, as it must under an autoscaler.
    if key.group == "apps" and not manifest["spec"]["replicas"]:
        obj = obj | {"spec": manifest["spec"].mapping() | {"replicas": live["spec"]["replicas"].value}}
    # The same Job does not start over, unless Helm deletes it first.
    is_hook = manifest["metadata"]["annotations"]["helm.sh/hook"]
    return obj | {"status": live["status"].value} if _has_same_pods(manifest, live) and not is_hook else obj


def restarts(key: Key, manifest: Field, live: Field) -> bool:
    on_its_own = manifest["spec"]["updateStrategy"].value != {"type": "OnDelete"}
    return key[:2] in _ROLLING and on_its_own and not _has_same_pods(manifest, live)


def _patched_node(manifest: Field, live: Field) -> dict[str, Any]:
    """A Node that offers nothing is meant to label, taint or cordon the live one."""
    labels = live["metadata"]["labels"].mapping() | manifest["metadata"]["labels"].mapping()
    return manifest.mapping() | {
        "metadata": manifest["metadata"].mapping() | {"labels": labels},
        "spec": live["spec"].mapping() | manifest["spec"].mapping(),
        "status": live["status"].value,
    }


def _has_same_pods(manifest: Field, live: Field) -> bool:
    new, old = manifest["spec"], live["spec"]
    return (
        _is_within(new["template"].value, old["template"].value)
        if new["template"]
        else _is_within(new.value, old.value)
    )


def _is_within(written: Any, stored: Any) -> bool:
    """The API server adds defaults, drops empty values and rewrites quantities. Kueue unsuspends what it admits."""
    if isinstance(written, dict):
        known = stored if isinstance(stored, dict) else {}
        return all(_is_within(value, known.get(name)) for name, value in written.items() if name != "suspend")
    if isinstance(written, list):
        items = stored if isinstance(stored, list) else []
        return len(written) == len(items) and all(map(_is_within, written, items))
    with suppress(ValueError):
        return quantity.parse(str(written)) == quantity.parse(str(stored))
    return written is None or written == stored or not (written or stored)
