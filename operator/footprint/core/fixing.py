"""What a subject is given to propose fixes from, and the steps that it proposes. `planning.fixes` tries them."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from difflib import get_close_matches
from enum import IntEnum
from typing import TYPE_CHECKING, Any, NamedTuple

from footprint.api.reasons import Reason
from footprint.core.manifest.field import Field, Path
from footprint.core.manifest.search import pod_specs
from footprint.core.model import Key, Object, Taint
from footprint.core.model.kind import ApiResource
from footprint.core.resources import as_quantity
from footprint.core.state.cluster import Cluster

if TYPE_CHECKING:
    from footprint.api.workload import FootprintStatus
    from footprint.workloads.view import View

APPEND = "-"  # as the last part of a path, as in a JSON Patch


class Cost(IntEnum):
    """How drastic a step is. A fix costs the sum of its steps."""

    CORRECTION = 1
    SETTING = 2
    LOOSER_RULE = 3
    MORE_CAPACITY = 4
    LESS_WORK = 7


class Edit(NamedTuple):
    key: Key
    path: Path
    value: Any  # None removes the field


class Step(NamedTuple):
    """One change that may help."""

    message: str
    cost: Cost
    edits: tuple[Edit, ...] = ()
    deletes: tuple[Key, ...] = ()
    new_nodes: tuple[str, ...] = ()  # for each, the node that it is like

    @property
    def topic(self) -> tuple[object, ...]:
        """What it changes. Steps of one topic are alternatives."""
        edited = ((key, path, str(value) if path[-1] == APPEND else "") for key, path, value in self.edits[:1])
        return *edited, *self.deletes, bool(self.new_nodes)


@dataclass(frozen=True)
class Trouble:
    """A workload that needs a fix, as it is after the steps so far."""

    cluster: Cluster
    view: "View"
    status: "FootprintStatus"
    document: Callable[[Key], Field]  # an object in full; empty where it cannot be had

    def has(self, *reasons: Reason) -> bool:
        return any(Reason[finding.reason] in reasons for finding in self.status.findings)

    @property
    def lacks_nodes(self) -> bool:
        return self.has(Reason.NoNodeFits, Reason.NoRoom, Reason.NoRoomTogether)

    @property
    def workload(self) -> Field:
        return self.document(self.view.key)

    def pod_specs(self) -> Iterator[Field]:
        for path, _ in pod_specs(self.workload.mapping()):
            field = self.workload
            for part in path:
                field = field[part] if isinstance(part, str) else Field(field.value[part], field, part)
            yield field

    def edit(self, field: Field, value: Any) -> Edit:
        """Sets a field of the workload."""
        return Edit(self.view.key, field.path, value)

    def resize(self, container: Field, side: str, name: str, amount: int) -> Edit:
        return self.edit(container["resources"][side][name], as_quantity(name, amount))

    def tolerate(self, spec: Field, taint: Taint) -> Step:
        match = {"value": taint.value} if taint.value else {"operator": "Exists"}
        toleration = {"key": taint.key, **match, "effect": taint.effect}
        edit = Edit(self.view.key, (*spec["tolerations"].path, APPEND), toleration)
        text = f"{taint.key}{'=' * bool(taint.value)}{taint.value}:{taint.effect}"
        return Step(f"tolerate the taint {text}{self.within(spec)}", Cost.LOOSER_RULE, (edit,))

    def within(self, spec: Field) -> str:
        """Words that tell one pod template from the workload's others."""
        paths = [each.path for each in self.pod_specs()]
        return f" in pod template {paths.index(spec.path) + 1}" if len(paths) > 1 else ""

    def respell(self, field: Field, resource: ApiResource) -> Iterator[Step]:
        """Where a field names an object that does not exist, proposes the one with the closest name."""
        namespace = self.view.key.namespace if resource.namespaced else ""
        names = [each.key.name for each in self.cluster.objects(Object, resource, namespace)]
        for name in closest(field.text(), names):
            message = f"change {field.path[-1]} from {field.text()} to {name}"
            yield Step(message, Cost.CORRECTION, (self.edit(field, name),))


def closest(written: str, known: Iterable[str]) -> list[str]:
    """The name that was probably meant, if the written one is not known and another is like it."""
    names = sorted(known)
    return get_close_matches(written, names, 1, 0.7) if written and written not in names else []


def containers_of(spec: Field) -> list[Field]:
    return [*spec["initContainers"], *spec["containers"]]
