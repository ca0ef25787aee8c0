"""Fixes for a pod that the API server refuses: a misspelt name, a LimitRange's bounds, or Pod Security."""

from collections.abc import Iterator

from footprint.admission.pod_security import violations
from footprint.admission.prerequisites import policy_of
from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS, SERVICE_ACCOUNT, LimitRange
from footprint.api.reasons import Reason
from footprint.core.fixing import APPEND, Cost, Edit, Step, Trouble, containers_of
from footprint.core.manifest.field import Field
from footprint.core.manifest.security import read_security
from footprint.core.resources import as_quantity
from footprint.scheduling.records import PRIORITY_CLASS

_NAMES = (
    (Reason.ServiceAccountMissing, "serviceAccountName", SERVICE_ACCOUNT),
    (Reason.PriorityClassMissing, "priorityClassName", PRIORITY_CLASS),
    (Reason.RuntimeClassMismatch, "runtimeClassName", RUNTIME_CLASS),
)


def propose(trouble: Trouble) -> Iterator[Step]:
    for spec in trouble.pod_specs():
        for reason, name, resource in _NAMES:
            yield from trouble.respell(spec[name], resource) if trouble.has(reason) else ()
        if trouble.has(Reason.InvalidResources, Reason.LimitRangeViolation):
            for container in containers_of(spec):
                yield from _within_bounds(trouble, container)
        if trouble.has(Reason.PodSecurityViolation):
            yield from _restricted(trouble, spec)


def _restricted(trouble: Trouble, spec: Field) -> Iterator[Step]:
    """Adds the settings that the restricted level requires. Those that it forbids are there for a reason, and stay."""
    policy = policy_of(trouble.cluster, trouble.view.key.namespace)
    containers = {container["name"].text(): container for container in containers_of(spec)}
    is_windows = spec["os"]["name"].text() == "windows"
    found = violations(read_security(spec, Field(None)), policy, windows=is_windows) if policy else ()
    lacking, edits = [setting for setting, required in found if required], []
    for setting in lacking:
        path = (*containers[setting.container]["securityContext"].path, *setting.field.split("."))
        value = {"true": True, "false": False}.get(setting.value, setting.value)
        edits.append(Edit(trouble.view.key, (*path, APPEND) if path[-1] == "drop" else path, value))
    if edits:
        settings = ", ".join(dict.fromkeys(f"{setting.field}={setting.value}" for setting in lacking))
        names = list(dict.fromkeys(setting.container for setting in lacking))
        where = f"container{'s' * (len(names) > 1)} {', '.join(names)}{trouble.within(spec)}"
        yield Step(f"set {settings} in the securityContext of {where}", Cost.SETTING, tuple(edits))


def _within_bounds(trouble: Trouble, container: Field) -> Iterator[Step]:
    """Brings each value within the LimitRanges' bounds, and each limit up to its request."""
    ranges = trouble.cluster.objects(LimitRange, LIMIT_RANGE, trouble.view.key.namespace)
    items = [item for each in ranges for item in each.items if item.type == "Container"]
    requests, limits = (container["resources"][side].resources() for side in ("requests", "limits"))
    for item in items:
        limits = limits.filled_from(item.default)
    for side, values in (("requests", requests), ("limits", limits)):
        for name, old in values.items():
            new = max(old, requests.get(name, 0), *(item.min.get(name, 0) for item in items))
            new = min([new, *(item.max[name] for item in items if name in item.max)])
            if new != old:
                message = f"set {side}.{name} of container {container['name'].text()} to {as_quantity(name, new)}"
                yield Step(message, Cost.SETTING, (trouble.resize(container, side, name, new),))
