"""A pod that an operator builds itself, as the config file describes it."""

from typing import Any

from msgspec.structs import replace

from footprint.core.manifest.field import Field, Path
from footprint.core.manifest.spec import read_requirements, read_template
from footprint.core.model import Labels, PodSpec, Record, Requirements
from footprint.kinds.paths import follow, read_path

_OBJECT_NAME = "$(name)"
_SIDES = ("initContainers", "containers")
# Other fields beside them are the operator's own. `resources`, above all, is one container's and not the pod's.
_POD_FIELDS = (
    "affinity", "hostNetwork", "nodeSelector", "priorityClassName", "runtimeClassName", "schedulerName",
    "securityContext", "serviceAccountName", "tolerations", "topologySpreadConstraints", "volumes",
)  # fmt: skip


class _Container(Record, frozen=True):
    side: str  # containers or initContainers
    name: str
    defaults: Requirements
    resources: Path | None
    when: Path | None

    def written(self, obj: Field) -> dict[str, Any]:
        own = read_requirements(follow(obj, self.resources)) if self.resources else Requirements()
        requests = own.requests.filled_from(self.defaults.requests)
        limits = own.limits.filled_from(self.defaults.limits)
        return {"name": self.name, "resources": {"requests": requests.to_text(), "limits": limits.to_text()}}


class DescribedPod(Record, frozen=True):
    containers: tuple[_Container, ...]
    fields: Path | None  # the object that holds nodeSelector, tolerations and the like
    labels: Labels

    def template(self, obj: Field) -> PodSpec:
        fields = follow(obj, self.fields) if self.fields else Field(None)
        spec = {name: fields[name].value for name in _POD_FIELDS}
        for side in _SIDES:
            present = (item for item in self.containers if item.when is None or follow(obj, item.when))
            containers = {item.name: item.written(obj) for item in present if item.side == side}
            for extra in fields[side]:
                name = extra["name"].text()
                containers[name] = _amended(containers.get(name, {}), extra.mapping())
            spec[side] = list(containers.values())
        name = obj["metadata"]["name"].text()
        labels = {key: value.replace(_OBJECT_NAME, name) for key, value in self.labels.items()}
        template = read_template(Field({"metadata": {"labels": labels}, "spec": spec}))
        # What the operator writes in its containers' security contexts is not known, so nothing is demanded of them.
        return replace(template, security=replace(template.security, containers=()))


def _amended(base: Any, patch: Any) -> Any:
    """Merges mappings key by key, as operators do with a container that has the name of one of their own."""
    if isinstance(base, dict) and isinstance(patch, dict):
        return base | {key: _amended(base.get(key), value) for key, value in patch.items()}
    return patch


def read_described_pod(pod: Field) -> DescribedPod:
    pod.only_keys("containers", "initContainers", "fieldsFrom", "labels")
    containers = tuple(_read_container(side, item) for side in _SIDES for item in pod[side])
    if not any(item.side == "containers" for item in containers):
        raise pod["containers"].error("must list at least one")
    pod["labels"].mapping()  # `labels` lets an empty value of any type pass
    return DescribedPod(containers, _optional_path(pod["fieldsFrom"]), pod["labels"].labels())


def _read_container(side: str, item: Field) -> _Container:
    item.only_keys("name", "resources", "resourcesFrom", "when")
    name, defaults = item["name"].required().text(), read_requirements(item["resources"])
    return _Container(side, name, defaults, _optional_path(item["resourcesFrom"]), _optional_path(item["when"]))


def _optional_path(text: Field) -> Path | None:
    return read_path(text) if text else None
