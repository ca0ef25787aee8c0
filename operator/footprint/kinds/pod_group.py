"""Kueue's pod groups: plain pods that are admitted together, with one pod set for each role."""

import hashlib
import json
import re
from typing import Any

from footprint.core import quantity
from footprint.core.manifest.field import Field
from footprint.core.manifest.sharing import shared
from footprint.core.model import PodGroupRole
from footprint.core.quantity import MILLI, UNIT

_NAME = "kueue.x-k8s.io/pod-group-name"
_SIZE = "kueue.x-k8s.io/pod-group-total-count"
_ROLE = "kueue.x-k8s.io/role-hash"

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
# Go writes a struct's fields in the order of their declaration. This one order suits every struct that is hashed.
_FIELD_ORDER = (
    "name", "hostPort", "containerPort", "protocol", "hostIP", "resourceClaimName", "resourceClaimTemplateName",
    "key", "operator", "value", "values", "effect", "tolerationSeconds",
    "nodeAffinity", "podAffinity", "podAntiAffinity", _REQUIRED, _PREFERRED, "nodeSelectorTerms",
    "weight", "preference", "podAffinityTerm", "matchLabels", "matchExpressions", "matchFields",
    "labelSelector", "namespaces", "topologyKey", "namespaceSelector", "matchLabelKeys", "mismatchLabelKeys",
)  # fmt: skip
_SPREAD_ORDER = (
    "maxSkew", "topologyKey", "whenUnsatisfiable", "labelSelector", "minDomains", "nodeAffinityPolicy",
    "nodeTaintsPolicy", "matchLabelKeys",
)  # fmt: skip
_MAX_DEPTH = 12


def read_group(pod: Field) -> tuple[str, PodGroupRole] | None:
    """The group's name and the pod's role. Without a usable total count there is no group: Kueue would form none."""
    metadata = pod["metadata"]
    annotations = metadata["annotations"]
    name = annotations[_NAME].text() or metadata["labels"][_NAME].text()
    if not name:
        return None
    size = annotations[_SIZE].text()
    if not re.fullmatch(r"\+?[0-9]{1,9}", size) or not int(size):
        return None
    stored = bool(metadata["uid"] or pod["status"]["phase"])
    role = annotations[_ROLE].text().lower() or _role_hash(pod["spec"], stored)
    return name, shared(PodGroupRole(role, int(size)))


def _role_hash(spec: Field, stored: bool) -> str:
    """Returns the hash by which Kueue names a pod's role.

    Kueue hashes the pod after the API server's defaults, so a manifest first gets those that are always the same.
    """
    tolerations = [_structs(item) for item in spec["tolerations"]]
    priority = spec["priority"].integer() if spec["priority"] or not stored else None
    shape = {
        "affinity": _structs(spec["affinity"]),
        "containers": [_container(item, stored) for item in spec["containers"]] or None,
        "initContainers": [_container(item, stored) for item in spec["initContainers"]] or None,
        "nodeSelector": _sorted(spec["nodeSelector"].labels()),
        "overhead": _quantities(spec["overhead"]),
        "priority": priority,
        "resourceClaims": _structs(spec["resourceClaims"]) or None,
        "runtimeClassName": spec["runtimeClassName"].text() or None,
        "tolerations": (tolerations if stored else [*tolerations, *_default_tolerations(spec["tolerations"])]) or None,
        "topologySpreadConstraints": _structs(spec["topologySpreadConstraints"], _SPREAD_ORDER) or None,
    }
    if spec["resources"]:
        shape["resources"] = _requests(spec["resources"], stored)
    if not stored and spec["priorityClassName"].text():
        shape["priority"] = spec["priorityClassName"].text()  # its value is not in the pod, but it still parts roles
    text = json.dumps({"spec": _sorted(shape)}, separators=(",", ":"), default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:8]


def _container(container: Field, stored: bool) -> dict[str, Any]:
    ports = [port.mapping() if stored else {"protocol": "TCP"} | port.mapping() for port in container["ports"]]
    ports = [port | {"hostPort": port.get("hostPort") or None} for port in ports]
    return {
        "ports": _structs(Field(ports, container, "ports")) or None,
        "resources": {"requests": _requests(container["resources"], stored)},
    }


def _requests(resources: Field, stored: bool) -> dict[str, Any] | None:
    limits = None if stored else _quantities(resources["limits"])
    return _sorted((limits or {}) | (_quantities(resources["requests"]) or {}))


def _default_tolerations(tolerations: Field) -> list[dict[str, Any]]:
    covered = {item["key"].text() for item in tolerations if item["effect"].text() in ("", "NoExecute")}
    return [
        {"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
        for key in ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
        if not covered & {"", key}
    ]


def _structs(field: Field, order: tuple[str, ...] = _FIELD_ORDER) -> Any:
    """The value as Go would write it: known fields only, in their order, and none that is empty."""
    if len(field.path) > _MAX_DEPTH:
        raise field.error("is nested too deeply")
    if isinstance(field.value, list):
        return [_structs(item, order) for item in field]
    if not isinstance(field.value, dict):
        return field.value
    return {
        key: _sorted(field[key].labels()) if key == "matchLabels" else _structs(field[key])
        for key in order
        if field[key].value not in (None, "", [])
    }


def _sorted(mapping: dict[str, Any]) -> dict[str, Any] | None:
    return {key: mapping[key] for key in sorted(mapping)} or None


def _quantities(resources: Field) -> dict[str, Any] | None:
    return _sorted({name: _canonical(item) for name, item in resources.entries()})


def _canonical(amount: Field) -> str:
    """Writes a quantity as the API server stores it: with the largest like suffix that leaves a whole number."""
    value = quantity.round_up(amount.quantity(), MILLI)
    if not value or value % UNIT:
        return quantity.exact(value)
    units = value // UNIT
    binary = str(amount.value).endswith("i") and units >= 1024
    base, suffixes = (1024, ("Ki", "Mi", "Gi", "Ti", "Pi", "Ei")) if binary else (1000, ("k", "M", "G", "T", "P", "E"))
    suffix = ""
    for larger in suffixes:
        if units % base:
            break
        units, suffix = units // base, larger
    return f"{units}{suffix}"
