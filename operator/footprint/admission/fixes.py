"""Fixes for a pod that the API server refuses: a misspelt name, or a value that a LimitRange does not allow."""

from collections.abc import Iterator

from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS, SERVICE_ACCOUNT, LimitRange
from footprint.api.reasons import Reason
from footprint.core.fixing import Cost, Step, Trouble, containers_of
from footprint.core.manifest.field import Field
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
