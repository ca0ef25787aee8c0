"""Reading node pools: Karpenter's NodePools, and those in the config file."""

from footprint.autoscaling.nodes.label_rules import exactly
from footprint.autoscaling.nodes.providers import PROVIDERS
from footprint.autoscaling.nodes.records import NODES, NodePool
from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_expressions
from footprint.core.model import Key, Labels, Requirement, Taint
from footprint.core.model.node_labels import KARPENTER_POOL, ZONE
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, PODS, Resources

DEFAULT_POD_SLOTS = Resources({PODS: 110 * UNIT})  # the kubelet's default

_SOFT = "PreferNoSchedule"
_EFFECTS = ("NoSchedule", "NoExecute", _SOFT)


def read_node_pool(obj: Field, meta: Meta) -> NodePool:
    """Reads a Karpenter NodePool.

    Startup taints are left out: Karpenter expects them to be gone before the pods arrive.
    """
    spec, template = obj["spec"], obj["spec"]["template"]
    members = Labels({KARPENTER_POOL: meta["key"].name})
    labels = template["metadata"]["labels"].labels() | members
    labels |= {"karpenter.sh/registered": "true", "karpenter.sh/initialized": "true"}
    node_class = template["spec"]["nodeClassRef"]
    if node_class["group"]:
        labels[f"{node_class['group'].text()}/{node_class['kind'].text().lower()}"] = node_class["name"].text()
    items, taints = template["spec"]["requirements"], _read_taints(template["spec"]["taints"])
    requirements = tuple(map(_exclusive, read_expressions(items)))
    # Before v1, a reference to a NodeClass may give no more than its name.
    groups = (group for rule in requirements if (group := rule.key.partition("/")[0]) in PROVIDERS)
    replicas = spec["replicas"].count() if spec["replicas"] else None
    return NodePool(
        **meta,
        members=members,
        requirements=exactly(labels) + requirements,
        taints=tuple(taint for taint in taints if taint.effect != _SOFT),
        soft_taints=tuple(taint for taint in taints if taint.effect == _SOFT),
        provider=node_class["group"].text() or node_class["apiVersion"].text().partition("/")[0] or next(groups, ""),
        min_values=tuple((item["key"].text(), item["minValues"].count()) for item in items if item["minValues"]),
        replicas=replicas,
        limits=spec["limits"].resources().at_most({} if replicas is None else {NODES: replicas * UNIT}),
        used=obj["status"]["resources"].resources(),
        chooses_sizes=True,
        weight=spec["weight"].count(),
        inactive=_why_inactive(obj, meta),
    )


def read_configured_pools(items: Field) -> tuple[NodePool, ...]:
    pools: dict[str, NodePool] = {}
    for item in items:
        pool = _read_configured_pool(item)
        if pools.setdefault(pool.key.name, pool) is not pool:
            raise item["name"].error(f"there are two pools called {pool.key.name}")
    return tuple(pools.values())


def _read_configured_pool(item: Field) -> NodePool:
    item.only_keys("name", "labels", "taints", "zones", "allocatable", "maxNodes")
    labels, zones, allocatable = item["labels"].labels(), item["zones"].texts(), item["allocatable"].resources()
    if not labels:
        raise item["labels"].error("is required, to tell which nodes are in the pool")
    if item["allocatable"] and not allocatable.nonzero().keys() >= {CPU, MEMORY}:
        raise item["allocatable"].error("must give cpu and memory")
    for taint in item["taints"]:
        taint.only_keys("key", "value", "effect")
    return NodePool(
        key=Key("", "NodePool", "", item["name"].required().text()),
        members=labels,
        requirements=exactly(labels) + ((Requirement(ZONE, "In", zones),) if zones else ()),
        taints=tuple(each for each in _read_taints(item["taints"]) if each.effect != _SOFT) if item["taints"] else None,
        limits=Resources({NODES: item["maxNodes"].count() * UNIT} if item["maxNodes"] else {}),
        allocatable=allocatable.filled_from(DEFAULT_POD_SLOTS).to_units() if allocatable else None,
    )


def _exclusive(rule: Requirement) -> Requirement:
    """Rewrites Karpenter's Gte and Lte operators as Kubernetes' Gt and Lt."""
    if rule.operator in ("Gte", "Lte") and len(rule.values) == 1 and rule.values[0][:18].isdecimal():
        return Requirement(
            rule.key, rule.operator[:2], (str(int(rule.values[0][:18]) + (-1 if rule.operator == "Gte" else 1)),)
        )
    return rule


def _read_taints(items: Field) -> tuple[Taint, ...]:
    for item in items:
        if item["effect"].text() not in _EFFECTS:
            raise item["effect"].error(f"must be one of {', '.join(_EFFECTS)}")
    return tuple(Taint(item["key"].required().text(), item["value"].text(), item["effect"].text()) for item in items)


def _why_inactive(obj: Field, meta: Meta) -> str:
    conditions = {item["type"].text(): item["status"].text() for item in obj["status"]["conditions"]}
    if meta["terminating"]:
        return "is being deleted"
    # A manifest has no status, and is taken to become ready.
    return "" if conditions.get("Ready", "True") == "True" else "is not ready"
