"""Reading where a pod may run."""

from collections.abc import Iterator

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.sharing import shared
from footprint.core.model import NodeTerm, Placement, PodTerm, Requirement, Selector, Spread, Toleration
from footprint.core.model.spec import GANG

MAX_RULES = 2000  # the terms, expressions, values and tolerations of one pod, all counted together

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
_RULE_FIELDS = ("nodeSelector", "affinity", "tolerations", "topologySpreadConstraints")
# Disks that are named in the pod itself, with no claim. The scheduler checks them for other users and attach limits.
_INLINE_DISKS = frozenset({
    "awsElasticBlockStore", "azureDisk", "cinder", "gcePersistentDisk", "iscsi", "portworxVolume", "rbd",
    "vsphereVolume",
})  # fmt: skip


def read_placement(spec: Field, *, placed: bool = False) -> Placement:
    """Reads the rules on where a pod may run.

    A `placed` pod keeps the rules by which it could be placed again, but not the node that it was sent to.
    """
    affinity, node_name = spec["affinity"], "" if placed else spec["nodeName"].text()
    if _has_too_many_rules(spec):
        return Placement(
            node_name=node_name,
            tolerations=(Toleration(operator="Exists"),),
            anti_affinity=_pod_terms(affinity["podAntiAffinity"]) if placed else (),  # it still repels other pods
            unmodelled=(f"more than {MAX_RULES:,} selector terms, values and tolerations",),
        )
    constraints = list(spec["topologySpreadConstraints"])
    placement = Placement(
        node_name=node_name,
        selector=spec["nodeSelector"].labels(),
        tolerations=read_tolerations(spec["tolerations"]),
        spread=tuple(_spread(item) for item in constraints if not _is_preferred(item)),
        preferred_spread=tuple(_spread(item) for item in constraints if _is_preferred(item)),
        unmodelled=tuple(_unmodelled(spec)),
    )
    if affinity:
        placement = replace(
            placement,
            affinity=read_node_terms(affinity["nodeAffinity"][_REQUIRED]),
            pod_affinity=_pod_terms(affinity["podAffinity"]),
            anti_affinity=_pod_terms(affinity["podAntiAffinity"]),
            preferred_nodes=tuple(
                _node_term(item["preference"], item["weight"].count()) for item in affinity["nodeAffinity"][_PREFERRED]
            ),
            preferred_pods=tuple(
                _pod_term(item["podAffinityTerm"], sign * item["weight"].count())
                for rules, sign in (("podAffinity", 1), ("podAntiAffinity", -1))
                for item in affinity[rules][_PREFERRED]
                if item["weight"].value
            ),
        )
    return shared(placement)


def _has_too_many_rules(spec: Field) -> bool:
    """Whether a pod has more than MAX_RULES placement rules.

    It counts the items of lists and label maps without reading them, and stops at the limit.
    """
    fields = spec.mapping()
    pending, count = [fields[name] for name in _RULE_FIELDS if fields.get(name)], 0
    while pending and count <= MAX_RULES:
        value = pending.pop()
        if isinstance(value, list):
            count += len(value)
            pending += value
        elif isinstance(value, dict):
            count += len(value) if len(value) > 8 else 0  # no rule has so many fields, so these are labels
            pending += (item for item in value.values() if isinstance(item, list | dict))
    return count > MAX_RULES


def read_node_terms(selector: Field) -> tuple[NodeTerm, ...] | None:
    """Reads a NodeSelector. None where there is none, which allows every node."""
    if not selector:
        return None
    return tuple(map(_node_term, selector["nodeSelectorTerms"]))


def _node_term(term: Field, weight: int = 0) -> NodeTerm:
    return NodeTerm(read_expressions(term["matchExpressions"]), read_expressions(term["matchFields"]), weight)


def read_selector(selector: Field) -> Selector | None:
    """Reads a LabelSelector. An absent one, None, matches nothing, and an empty one everything."""
    if not selector:
        return None
    labels = sorted(selector["matchLabels"].labels().items())
    return (
        *(Requirement(key, "In", (value,)) for key, value in labels),
        *read_expressions(selector["matchExpressions"]),
    )


def read_expressions(items: Field, key: str = "key") -> tuple[Requirement, ...]:
    return tuple(Requirement(item[key].text(), item["operator"].text(), item["values"].texts()) for item in items)


def read_tolerations(items: Field) -> tuple[Toleration, ...]:
    return tuple(
        Toleration(
            item["key"].text(),
            item["operator"].text() or "Equal",
            item["value"].text(),
            item["effect"].text(),
            expires=item.value.get("tolerationSeconds") is not None,
        )
        for item in items
    )


def _pod_terms(rules: Field) -> tuple[PodTerm, ...]:
    return tuple(map(_pod_term, rules[_REQUIRED]))


def _pod_term(term: Field, weight: int = 0) -> PodTerm:
    return PodTerm(
        topology_key=term["topologyKey"].text(),
        selector=read_selector(term["labelSelector"]),
        namespaces=term["namespaces"].texts(),
        namespace_selector=read_selector(term["namespaceSelector"]),
        match_label_keys=term["matchLabelKeys"].texts(),
        mismatch_label_keys=term["mismatchLabelKeys"].texts(),
        weight=weight,
    )


def _is_preferred(constraint: Field) -> bool:
    return bool(constraint["whenUnsatisfiable"].value == "ScheduleAnyway")


def _spread(constraint: Field) -> Spread:
    return Spread(
        topology_key=constraint["topologyKey"].text(),
        max_skew=constraint["maxSkew"].count(1),
        selector=read_selector(constraint["labelSelector"]),
        match_label_keys=constraint["matchLabelKeys"].texts(),
        min_domains=constraint["minDomains"].count(1),
        honors_affinity=constraint["nodeAffinityPolicy"].value != "Ignore",
        honors_taints=constraint["nodeTaintsPolicy"].value == "Honor",
    )


def crosses_namespaces(affinity: Field) -> bool:
    """Whether quotas with the CrossNamespacePodAffinity scope apply."""
    return bool(affinity) and any(
        term.mapping().get("namespaces") or term.value.get("namespaceSelector") is not None
        for rules in (affinity["podAffinity"], affinity["podAntiAffinity"])
        for term in (*rules[_REQUIRED], *(weighted["podAffinityTerm"] for weighted in rules[_PREFERRED]))
        if term
    )


def _unmodelled(spec: Field) -> Iterator[str]:
    if any(volume[source] for volume in spec["volumes"] for source in _INLINE_DISKS.intersection(volume.mapping())):
        yield "disks that are attached without a claim"
    if spec.value.get("schedulingGroup") or spec.value.get("workloadRef"):
        yield GANG
    if (scheduler := spec["schedulerName"].text()) not in ("", "default-scheduler"):
        yield f"scheduler {scheduler}"
