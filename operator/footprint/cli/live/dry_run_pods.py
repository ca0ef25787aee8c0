"""The pod to send for a dry run of a template, and what to take from the one that comes back."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from footprint.core.manifest.field import Field, InputError, Path
from footprint.core.manifest.search import pod_specs
from footprint.core.manifest.spec import read_spec
from footprint.core.model import Placement, PodSet, PodSpec, Workload
from footprint.core.model.context import NOT_READY_KEY, UNREACHABLE_KEY
from footprint.kinds.paths import follow

_OF_A_STORED_POD = ("uid", "resourceVersion", "name", "namespace", "ownerReferences", "managedFields")
_OWNERS = {"Deployment": ("apps/v1", "ReplicaSet"), "CronJob": ("batch/v1", "Job")}
_NO_UID = "00000000-0000-0000-0000-000000000000"


def template_of(document: Field, pod_set: PodSet) -> Path | None:
    """Returns where a pod set's spec is written, or None if the controller builds the pod itself."""
    return max(_candidates(document, pod_set), key=lambda path: _is_named(document, path, pod_set.name), default=None)


def _candidates(document: Field, pod_set: PodSet) -> Iterator[Path]:
    for path, _ in pod_specs(document.value):
        try:
            containers = read_spec(follow(document, path)).containers
        except InputError:
            continue
        if set(containers) <= set(pod_set.template.containers):
            yield path


def _is_named(document: Field, path: Path, name: str) -> bool:
    """Whether a template is the named role's. Roles with the same containers can differ in their annotations."""
    above = (follow(document, path[:length]).value for length in range(1, len(path)))
    names = [parent.get(key) for parent in above if isinstance(parent, dict) for key in ("name", "groupName")]
    return name in names or any(str(step).lower().startswith(name) for step in path)


def pod_from(document: Field, path: Path) -> dict[str, Any]:
    template = follow(document, path[:-1])
    metadata = {key: value for key, value in template["metadata"].mapping().items() if key not in _OF_A_STORED_POD}
    # A StatefulSet's controller adds the volumes of its claim templates.
    claims = [claim["metadata"]["name"].text() for claim in document["spec"]["volumeClaimTemplates"]]
    volumes = [volume.value for volume in template["spec"]["volumes"] if volume["name"].value not in claims]
    volumes += [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": metadata | {"generateName": "kube-footprint-"},
        "spec": template["spec"].mapping() | {"volumes": volumes},
    }


def with_owner(pod: dict[str, Any], workload: Workload) -> dict[str, Any]:
    """Returns the pod with a controller of the kind that it would have, for policies that refuse bare pods."""
    api_version, kind = _OWNERS.get(workload.key.kind, (workload.api_version, workload.key.kind))
    owner = {"apiVersion": api_version, "kind": kind, "name": workload.key.name, "uid": _NO_UID, "controller": True}
    return pod | {"metadata": pod["metadata"] | {"ownerReferences": [owner]}}


def with_changes(template: PodSpec, predicted: PodSpec, admitted: PodSpec) -> PodSpec:
    """Returns the template with only the changes that we did not predict, so that other values keep their sources."""
    containers = [
        (container == predicted.container(container.name) and template.container(container.name)) or container
        for container in admitted.containers
    ]
    containers += (
        item for item in template.containers if not (predicted.container(item.name) or admitted.container(item.name))
    )
    is_changed = set(containers) != set(template.containers)
    others = ("pod_level", "runtime_class", "priority_class", "host_network", "host_ports", "field_refs", "claims")
    return replace(
        template,
        containers=tuple(sorted(containers, key=lambda item: item.type == "Container"))
        if is_changed
        else template.containers,
        placement=_placement(template.placement, predicted.placement, admitted.placement),
        **{name: getattr(admitted, name) for name in others if getattr(admitted, name) != getattr(predicted, name)},
    )


def _placement(template: Placement, predicted: Placement, admitted: Placement) -> Placement:
    def is_new(key: str, expires: bool) -> bool:  # the API server gives every pod these two
        return not (expires and key in (NOT_READY_KEY, UNREACHABLE_KEY))

    added = [
        item for item in admitted.tolerations if item not in predicted.tolerations and is_new(item.key, item.expires)
    ]
    changed = {
        name: getattr(admitted, name)
        for name in Placement.__struct_fields__
        if name != "tolerations" and getattr(admitted, name) != getattr(predicted, name)
    }
    if "unmodelled" in changed:
        changed["unmodelled"] = tuple(dict.fromkeys(admitted.unmodelled + template.unmodelled))
    return replace(template, tolerations=(*template.tolerations, *added), **changed)
