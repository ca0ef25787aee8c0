"""Manifests of `resource.k8s.io/v1`. Any other keyword is a field, spelled as Kubernetes spells it."""

from typing import Any

from tests.support import Json
from tests.support.builders import manifest

API = "resource.k8s.io/v1"
DRIVER = "gpu.example.com"
_ATTRIBUTE_TYPES = {bool: "bool", int: "int", str: "string"}


def device(name: str, attributes: Json | None = None, memory: str = "", **fields: Any) -> Json:
    """An attribute is a plain value, or written out as in `{"version": "1.0.0"}`."""
    typed = {
        key: value if isinstance(value, dict) else {_ATTRIBUTE_TYPES[type(value)]: value}
        for key, value in (attributes or {}).items()
    }
    return (
        {"name": name, "attributes": typed} | ({"capacity": {"memory": {"value": memory}}} if memory else {}) | fields
    )


def gpus(count: int, **attributes: Any) -> list[Json]:
    return [device(f"gpu-{index}", {"index": index} | attributes) for index in range(count)]


def resource_slice(node: str, devices: list[Json], *, name: str = "", driver: str = DRIVER, **fields: Any) -> Json:
    """A whole pool. With no node, give it a `name`, and `allNodes` or a `nodeSelector`."""
    name = name or f"{node}-{driver}"
    spec = {"driver": driver, "pool": {"name": name, "generation": 1, "resourceSliceCount": 1}, "devices": devices}
    return manifest(API, "ResourceSlice", name, spec=spec | ({"nodeName": node} if node else {}) | fields)


def device_class(name: str = DRIVER, *expressions: str, driver: str = DRIVER, **fields: Any) -> Json:
    spec = {"selectors": selectors(f'device.driver == "{driver}"', *expressions), **fields}
    return manifest(API, "DeviceClass", name, spec=spec)


def selectors(*expressions: str) -> list[Json]:
    return [{"cel": {"expression": expression}} for expression in expressions]


def option(count: int | str = 1, *expressions: str, of: str = DRIVER, **fields: Any) -> Json:
    """`count` is a number or "All", and `of` a DeviceClass."""
    amount = {"allocationMode": "All"} if count == "All" else {"count": count}
    return {"deviceClassName": of, "selectors": selectors(*expressions), **amount, **fields}


def request(*options: Json, name: str = "gpu") -> Json:
    """`exactly` for one option, and `firstAvailable` for more."""
    if len(options) == 1:
        return {"name": name, "exactly": options[0]}
    return {"name": name, "firstAvailable": [{"name": f"option-{n}"} | item for n, item in enumerate(options)]}


def claim(name: str, *requests: Json, **fields: Any) -> Json:
    return manifest(API, "ResourceClaim", name, spec={"devices": {"requests": list(requests), **fields}})


def claim_template(name: str, *requests: Json, **fields: Any) -> Json:
    return manifest(API, "ResourceClaimTemplate", name, spec={"spec": claim(name, *requests, **fields)["spec"]})


def allocated(unallocated: Json, node: str, *devices: str, pods: tuple[str, ...] = (), **fields: Any) -> Json:
    """The claim, holding these devices of the node's `resource_slice`."""
    results = [
        {"request": "gpu", "driver": DRIVER, "pool": f"{node}-{DRIVER}", "device": name, **fields} for name in devices
    ]
    pin = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": [node]}]}
    allocation = {"devices": {"results": results}, "nodeSelector": {"nodeSelectorTerms": [pin]}}
    consumers = [{"resource": "pods", "name": name, "uid": f"uid-{name}"} for name in pods]
    return unallocated | {"status": {"allocation": allocation, "reservedFor": consumers}}


def from_template(*names: str) -> Json:
    """Fields of a pod spec."""
    return {"resourceClaims": [{"name": name, "resourceClaimTemplateName": name} for name in names]}


def sharing(*names: str) -> Json:
    """Fields of a pod spec."""
    return {"resourceClaims": [{"name": name, "resourceClaimName": name} for name in names]}
