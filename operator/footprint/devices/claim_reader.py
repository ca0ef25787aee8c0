"""Reading ResourceClaims and their templates, in `resource.k8s.io` v1, v1beta2 and v1beta1."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_tolerations
from footprint.core.manifest.sharing import shared
from footprint.devices.reader import read_node_selector, read_selectors
from footprint.devices.records import (
    ALL_NODES,
    AllocatedDevice,
    Allocation,
    DeviceClaim,
    DeviceId,
    DeviceRequest,
    MatchAttribute,
    ResourceClaim,
    ResourceClaimTemplate,
)

_MAX_REQUESTS, _MAX_OPTIONS = 32, 8  # the API server's limits
_REQUEST_KEYS = frozenset({
    "name", "exactly", "firstAvailable", "deviceClassName", "selectors", "allocationMode", "count", "adminAccess",
    "tolerations", "capacity",
})  # fmt: skip
_CONSTRAINT_KEYS = frozenset({"requests", "matchAttribute"})


def read_claim(obj: Field, meta: Meta) -> ResourceClaim:
    status, annotations = obj["status"], obj["metadata"]["annotations"]
    return ResourceClaim(
        **meta,
        spec=_claim_spec(obj["spec"], meta),
        allocation=_allocation(status["allocation"]) if status["allocation"] else None,
        reserved_for=tuple(item["name"].text() for item in status["reservedFor"]),
        pod_claim=annotations["resource.kubernetes.io/pod-claim-name"].text(),
    )


def read_claim_template(obj: Field, meta: Meta) -> ResourceClaimTemplate:
    if obj["spec"]["devices"]:
        raise obj["spec"]["devices"].error("belongs under `spec.spec` in a template")
    return ResourceClaimTemplate(**meta, spec=_claim_spec(obj["spec"]["spec"], meta))


def _claim_spec(spec: Field, meta: Meta) -> DeviceClaim:
    if spec["requests"]:
        raise spec["requests"].error("belongs under `devices`")
    devices = spec["devices"]
    is_flat = meta["api_version"].endswith("/v1beta1")
    requests = [_options(request, is_flat) for request in _at_most(devices["requests"], _MAX_REQUESTS)]
    constraints = _at_most(devices["constraints"], _MAX_REQUESTS)
    unmodelled = {key for options in requests for _, body in options for key in _other_keys(body, _REQUEST_KEYS)}
    unmodelled.update(key for item in constraints for key in _other_keys(item, _CONSTRAINT_KEYS))
    return shared(
        DeviceClaim(
            requests=tuple(tuple(_request(name, body) for name, body in options) for options in requests),
            constraints=tuple(
                MatchAttribute(item["matchAttribute"].text(), item["requests"].texts())
                for item in constraints
                if item["matchAttribute"]
            ),
            unmodelled=tuple(sorted(unmodelled)),
        )
    )


def _at_most(items: Field, limit: int) -> list[Field]:
    found = list(items)
    if len(found) > limit:
        raise items.error(f"may have at most {limit} items")
    return found


def _other_keys(body: Field, known: frozenset[str]) -> list[str]:
    return [key for key, field in body.entries() if field and key not in known]


def _options(request: Field, is_flat: bool) -> list[tuple[str, Field]]:
    """The name and the fields of each option. v1beta1 is flat: it has no `exactly`."""
    name = request["name"].required().text()
    if options := _at_most(request["firstAvailable"], _MAX_OPTIONS):
        return [(f"{name}/{option['name'].required().text()}", option) for option in options]
    if is_flat:
        return [(name, request)]
    if not request["exactly"]:
        raise request.error("needs `exactly` or `firstAvailable`; only v1beta1 has deviceClassName here")
    request.only_keys("name", "exactly", "firstAvailable")
    return [(name, request["exactly"])]


def _request(name: str, body: Field) -> DeviceRequest:
    mode = body["allocationMode"].text() or "ExactCount"
    if mode not in ("ExactCount", "All"):
        raise body["allocationMode"].error("must be ExactCount or All")
    count = body["count"].integer()
    if count < 0 or (count and mode == "All"):
        raise body["count"].error("must be above zero, and is only for allocationMode ExactCount")
    return DeviceRequest(
        name,
        body["deviceClassName"].required().text(),
        count=None if mode == "All" else count or 1,
        selectors=read_selectors(body["selectors"]),
        admin_access=body["adminAccess"].flag(),
        tolerations=read_tolerations(body["tolerations"]),
        capacity=body["capacity"]["requests"].resources(),
    )


def _allocation(allocation: Field) -> Allocation:
    devices = tuple(
        AllocatedDevice(
            result["request"].text(),
            DeviceId(result["driver"].text(), result["pool"].text(), result["device"].text()),
            result["adminAccess"].flag(),
            result["consumedCapacity"].resources() if result["shareID"] else None,
        )
        for result in allocation["devices"]["results"]
    )
    selector = allocation["nodeSelector"]
    return Allocation(devices, read_node_selector(selector) if selector else ALL_NODES)
