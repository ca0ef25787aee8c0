"""Reading what drivers and administrators publish in `resource.k8s.io`: slices, classes and taint rules."""

import sys
from functools import lru_cache
from typing import Any

from footprint.core.manifest.field import Field, InputError
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_expressions
from footprint.core.manifest.sharing import shared
from footprint.core.model import NodeTerm, Taint
from footprint.core.resources import Resources
from footprint.devices.records import (
    ALL_NODES,
    Attribute,
    Attributes,
    Capacity,
    CounterSet,
    Device,
    DeviceClass,
    DeviceTaintRule,
    NodeSelection,
    RequestPolicy,
    ResourceSlice,
)

_PLAIN_KEYS = frozenset({"name", "attributes", "capacity"})
_DEVICE_KEYS = _PLAIN_KEYS | {
    "consumesCounters", "taints", "allowMultipleAllocations", "nodeName", "nodeSelector", "allNodes", "bindsToNode",
    "bindingFailureConditions",
}  # fmt: skip


def read_slice(obj: Field, meta: Meta) -> ResourceSlice:
    spec = obj["spec"]
    driver, pool = spec["driver"].required().text(), spec["pool"]
    per_device = spec["perDeviceNodeSelection"].flag()
    return ResourceSlice(
        **meta,
        driver=driver,
        pool=pool["name"].required().text(),
        generation=pool["generation"].integer(),
        slices_in_pool=pool["resourceSliceCount"].count(1),
        nodes=None if per_device else _node_selection(spec),
        devices=shared(tuple(_device(item, driver, per_device) for item in spec["devices"])),
        counter_sets=_counter_sets(spec["sharedCounters"], "name"),
    )


def read_device_class(obj: Field, meta: Meta) -> DeviceClass:
    spec = obj["spec"]
    return DeviceClass(
        **meta, selectors=read_selectors(spec["selectors"]), extended_resource=spec["extendedResourceName"].text()
    )


def read_taint_rule(obj: Field, meta: Meta) -> DeviceTaintRule:
    selector = obj["spec"]["deviceSelector"]
    return DeviceTaintRule(
        **meta,
        taint=_taint(obj["spec"]["taint"]),
        driver=selector["driver"].text(),
        pool=selector["pool"].text(),
        device=selector["device"].text(),
        device_class=selector["deviceClassName"].text(),
        selectors=read_selectors(selector["selectors"]),
    )


def read_selectors(items: Field) -> tuple[str, ...]:
    return tuple(item["cel"]["expression"].required().text() for item in items)


def read_node_selector(selector: Field) -> NodeSelection:
    terms = tuple(
        NodeTerm(read_expressions(term["matchExpressions"]), read_expressions(term["matchFields"]))
        for term in selector["nodeSelectorTerms"]
    )
    match terms:
        case (NodeTerm(labels=(), fields=(rule,)),) if rule.operator == "In" and len(rule.values) == 1:
            return NodeSelection(rule.values[0])
    return NodeSelection(terms=terms)


def _node_selection(holder: Field) -> NodeSelection:
    if name := holder["nodeName"].text():
        return NodeSelection(name)
    if holder["nodeSelector"]:
        return read_node_selector(holder["nodeSelector"])
    if holder["allNodes"].flag():
        return ALL_NODES
    raise holder.error("needs one of nodeName, nodeSelector and allNodes")


def _device(item: Field, driver: str, has_own_nodes: bool) -> Device:
    name = item["name"].required().text()
    body = item["basic"] if "basic" in item.mapping() else item  # v1beta1 nests all but the name
    attributes, capacity = _attributes(body["attributes"], driver), _capacities(body["capacity"])
    if body.mapping().keys() <= _PLAIN_KEYS and not has_own_nodes:  # nearly every device, so kept quick
        return Device(name, attributes, capacity)
    return Device(
        name,
        attributes,
        capacity,
        consumes=_counter_sets(body["consumesCounters"], "counterSet"),
        taints=tuple(filter(None, map(_taint, body["taints"]))),
        shareable=body["allowMultipleAllocations"].flag(),
        nodes=_node_selection(body) if has_own_nodes else None,
        binds_to_node=body["bindsToNode"].flag(),
        unmodelled=tuple(key for key, field in body.entries() if field.value and key not in _DEVICE_KEYS),
    )


def _attributes(entries: Field, driver: str) -> Attributes:
    try:
        return Attributes(
            [_attribute(driver, name, *pair) for name, entry in entries.mapping().items() for pair in entry.items()]
        )
    except (TypeError, AttributeError, InputError):  # read it again, slowly, to name the field
        return Attributes([_checked_attribute(driver, name, entry) for name, entry in entries.entries()])


@lru_cache(maxsize=1024, typed=True)
def _attribute(driver: str, name: str, kind: str, value: Any) -> tuple[str, Attribute]:
    """Reads one attribute of a device. It is cached, since a cluster repeats the same few for thousands of devices."""
    if kind == "string" and type(value) is type(name) is str and value.isascii() and name.isascii():
        return _qualified(driver, name), (kind, value)  # a serial number is never cached, so it is kept quick
    return _checked_attribute(driver, Field(name).text(), Field({kind: value}))


def _qualified(driver: str, name: str) -> str:
    return sys.intern(name if "/" in name else f"{driver}/{name}")


def _checked_attribute(driver: str, name: str, entry: Field) -> tuple[str, Attribute]:
    qualified = _qualified(driver, name)
    for kind, read in (("int", Field.integer), ("bool", Field.flag), ("string", Field.text), ("version", Field.text)):
        if entry[kind]:
            return qualified, (kind, read(entry[kind]))
    if entry.mapping().keys() & {"ints", "bools", "strings", "versions"}:
        return qualified, ("list", "")
    raise entry.error("needs one of int, bool, string and version")


def _capacities(entries: Field) -> tuple[Capacity, ...]:
    return tuple([_capacity(name, entry) for name, entry in entries.entries()])


def _capacity(name: str, entry: Field) -> Capacity:
    value = entry["value"].required().quantity()
    if "requestPolicy" not in entry.value:
        return shared(Capacity(name, value))
    policy = entry["requestPolicy"]
    bounds = (_optional_quantity(policy["validRange"][key]) for key in ("min", "max", "step"))
    values = tuple(item.quantity() for item in policy["validValues"])
    return shared(Capacity(name, value, RequestPolicy(_optional_quantity(policy["default"]), values, *bounds)))


def _optional_quantity(field: Field) -> int | None:
    return field.quantity() if field else None


def _counter_sets(items: Field, name_key: str) -> tuple[CounterSet, ...]:
    return tuple(shared(CounterSet(item[name_key].required().text(), _counters(item["counters"]))) for item in items)


def _counters(entries: Field) -> Resources:
    return Resources({name: entry["value"].quantity() for name, entry in entries.entries()})


def _taint(item: Field) -> Taint | None:
    taint = Taint(item["key"].text(), item["value"].text(), item["effect"].text())
    return taint if taint.effect in ("NoSchedule", "NoExecute") else None
