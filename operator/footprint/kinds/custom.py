"""Kinds that a user describes in the config file."""

import re

from footprint.kinds import REGISTRY
from footprint.kinds.base import MAIN, Kind
from footprint.kinds.paths import follow, read_path
from footprint.manifest.field import Field, Path
from footprint.manifest.spec import read_template
from footprint.model import Labels, Plan, PodSet, Record

_LABEL = r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?"


class _Declared(Record, frozen=True):
    name: str
    template: Path
    count: Path | None
    selector: Labels


class _Reader(Record, frozen=True):
    """A record rather than a closure, so that equal settings compare equal."""

    pod_sets: tuple[_Declared, ...]

    def __call__(self, obj: Field) -> Plan:
        # An object may leave out some roles, but one with none at all means that a path is wrong.
        present = [item for item in self.pod_sets if follow(obj, item.template)]
        if not present:
            raise follow(obj, self.pod_sets[0].template).error("is missing; the config file names it as a pod template")
        return Plan(tuple(_pod_set(obj, item) for item in present))


def _pod_set(obj: Field, declared: _Declared) -> PodSet:
    count = follow(obj, declared.count).count(1) if declared.count else 1
    return PodSet(declared.name, count, read_template(follow(obj, declared.template)), declared.selector)


def read_kinds(items: Field) -> tuple[Kind, ...]:
    """Read the config file's `kinds` list."""
    built_in = [*REGISTRY, *(blueprint for kind in REGISTRY for blueprint in kind.blueprints)]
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
        group=_name(item["group"], rf"{_LABEL}(?:\.{_LABEL})*", "an API group with no version, such as argoproj.io"),
        kind=_name(item["kind"], r"[A-Z][A-Za-z0-9]{0,62}", "a kind, such as Rollout"),
        plural=_name(item["plural"], _LABEL, "a plural in lower case, such as rollouts"),
        versions=tuple(_name(version, _LABEL, "a version, such as v1alpha1") for version in _some(item["versions"])),
        read=_Reader(_read_pod_sets(item["podSets"])),
        charged_from_pods=True,
    )


def _read_pod_sets(items: Field) -> tuple[_Declared, ...]:
    declared: dict[str, _Declared] = {}
    for item in _some(items):
        item.only_keys("name", "template", "count", "selector")
        name = _name(item["name"], _LABEL, "a name in lower case, such as worker") if item["name"] else MAIN
        if name in declared:
            raise item["name"].error(f"another pod set is named {name}; give each its own name")
        if type(item["count"].value) is int:
            raise item["count"].error("must be the path to the count, such as spec.replicas")
        count = read_path(item["count"]) if item["count"] else None
        item["selector"].mapping()  # `labels` lets an empty value of any type pass
        declared[name] = _Declared(name, read_path(item["template"]), count, item["selector"].labels())
    return tuple(declared.values())


def _name(field: Field, pattern: str, expected: str) -> str:
    if not re.fullmatch(pattern, field.required().text()):
        raise field.error(f"must be {expected}, not {field.text()[:60]!r}")
    return field.text()


def _some(items: Field) -> list[Field]:
    if found := list(items.required()):
        return found
    raise items.error("must list at least one")
