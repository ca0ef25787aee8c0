"""Kinds that a user describes in the config file."""

import math
import re

from msgspec.structs import replace

from footprint.core.manifest.field import Field, Path
from footprint.core.manifest.spec import read_template
from footprint.core.model import Labels, Plan, PodSet, Record
from footprint.core.model.kind import MAIN, Kind
from footprint.kinds import REGISTRY, REPLACEABLE
from footprint.kinds.described_pod import DescribedPod, read_described_pod
from footprint.kinds.paths import follow, read_path

_MAX_COUNT = 2**31 - 1
_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"


class _Declared(Record, frozen=True):
    name: str
    pod: Path | DescribedPod  # where its template is, or how its operator builds it
    count: tuple[Path, ...]  # the number of pods is the product of these
    selector: Labels


class _Reader(Record, frozen=True):
    """Reads a workload of a configured kind.

    It is a record rather than a closure, so that equal settings compare equal.
    """

    pod_sets: tuple[_Declared, ...]

    def __call__(self, obj: Field) -> Plan:
        # An object may leave out some roles, but one with none at all means that a path is wrong.
        present = [item for item in self.pod_sets if isinstance(item.pod, DescribedPod) or follow(obj, item.pod)]
        if not present and isinstance(path := self.pod_sets[0].pod, tuple):
            raise follow(obj, path).error("is missing; the config file names it as a pod template")
        plan = Plan(tuple(_pod_set(obj, item) for item in present))
        if len(present) == 1 and len(present[0].count) == 1:  # then an autoscaler's replicas can only be that count
            return replace(plan, pods_per_replica=(1,))
        return plan


def _pod_set(obj: Field, declared: _Declared) -> PodSet:
    pod, count = declared.pod, math.prod(follow(obj, path).count(1) for path in declared.count)
    if count > _MAX_COUNT:
        raise follow(obj, declared.count[-1]).error(f"makes more than {_MAX_COUNT} pods")
    template = pod.template(obj) if isinstance(pod, DescribedPod) else read_template(follow(obj, pod))
    return PodSet(declared.name, count, template, declared.selector)


def read_kinds(items: Field) -> tuple[Kind, ...]:
    """Reads the config file's `kinds` list."""
    template_sources = (template_source for kind in REGISTRY for template_source in kind.template_sources)
    built_in = [*(kind for kind in REGISTRY if kind not in REPLACEABLE), *template_sources]
    kinds: list[Kind] = []
    for item in items:
        kind = _read_kind(item)
        for others, problem in ((built_in, "is already built in"), (kinds, "is listed twice")):
            for key in ("kind", "plural"):
                if any((other.group, getattr(other, key)) == (kind.group, getattr(kind, key)) for other in others):
                    raise item[key].error(f"{getattr(kind, key)} of {kind.group} {problem}; remove this entry")
        kinds.append(kind)
    return tuple(kinds)


def _read_kind(item: Field) -> Kind:
    item.only_keys("group", "kind", "plural", "versions", "podSets")
    return Kind(
        group=_name(item["group"], rf"{_LABEL}(?:\.{_LABEL})*", "an API group with no version, such as apps.kruise.io"),
        kind=_name(item["kind"], r"[A-Z][A-Za-z0-9]{0,62}", "a kind, such as CloneSet"),
        plural=_name(item["plural"], _LABEL, "a plural in lower case, such as clonesets"),
        versions=tuple(_name(version, _LABEL, "a version, such as v1alpha1") for version in _some(item["versions"])),
        read=_Reader(_read_pod_sets(item["podSets"])),
        charged_from_pods=True,
    )


def _read_pod_sets(items: Field) -> tuple[_Declared, ...]:
    declared: dict[str, _Declared] = {}
    for item in _some(items):
        item.only_keys("name", "template", "pod", "count", "selector")
        name = _name(item["name"], _LABEL, "a name in lower case, such as worker") if item["name"] else MAIN
        if name in declared:
            raise item["name"].error(f"another pod set is named {name}; give each its own name")
        if item["pod"] and item["template"]:
            raise item["pod"].error("is for a kind with no pod template; give `template` or `pod`, not both")
        pod = read_described_pod(item["pod"]) if item["pod"] else read_path(item["template"])
        item["selector"].mapping()  # `labels` lets an empty value of any type pass
        declared[name] = _Declared(name, pod, _read_count(item["count"]), item["selector"].labels())
    return tuple(declared.values())


def _read_count(count: Field) -> tuple[Path, ...]:
    if type(count.value) is int:
        raise count.error("must be the path to the count, such as spec.replicas")
    return tuple(map(read_path, [count] if isinstance(count.value, str) else count))


def _name(field: Field, pattern: str, expected: str) -> str:
    if not re.fullmatch(pattern, field.required().text()):
        raise field.error(f"must be {expected}, not {field.text()[:60]!r}")
    return field.text()


def _some(items: Field) -> list[Field]:
    if found := list(items.required()):
        return found
    raise items.error("must list at least one")
