"""The Downward API: what a `resourceFieldRef` gives a container."""

from typing import NamedTuple

import msgspec

from footprint.api.workload import Downward, DownwardSource
from footprint.core.model import Container, FieldRef, Pod, PodSpec
from footprint.core.quantity import MILLI, UNIT, divide_up
from footprint.core.resources import CPU, Resources, is_compute, is_hugepages
from footprint.core.rules import resize

# (container, variable) to (the container's run, the value that it started with)
EnvHistory = dict[tuple[str, str], tuple[str, str]]


class DownwardValue(NamedTuple):
    source: DownwardSource
    value: str  # empty where the node decides and is not known


def is_dangling(ref: FieldRef, spec: PodSpec) -> bool:
    return bool(ref.target) and spec.container(ref.target) is None


def resolve(ref: FieldRef, spec: PodSpec, allocatable: Resources | None) -> DownwardValue:
    side, _, name = ref.resource.partition(".")
    # An ephemeral container has no resources, and is not among the spec's containers.
    container = spec.container(ref.target or ref.container) or Container(ref.container)
    values = container.limits if side == "limits" else container.requests
    if values.get(name):
        return DownwardValue("Container", _scaled(values[name], ref))
    names_init_container = ref.env and ref.target and container.type != "Container"
    if side != "limits" or is_hugepages(name) or names_init_container:
        return DownwardValue("Unset", "0")
    if ref.env and spec.pod_level and is_compute(name) and spec.pod_level.limits.get(name):
        return DownwardValue("PodLimit", _scaled(spec.pod_level.limits[name], ref))
    return DownwardValue("NodeAllocatable", "" if allocatable is None else _scaled(allocatable.get(name, 0), ref))


def _scaled(amount: int, ref: FieldRef) -> str:
    step = MILLI if ref.resource.endswith(CPU) else UNIT
    return str(divide_up(divide_up(amount, step), max(divide_up(ref.divisor, step), 1)))


def running_value(ref: FieldRef, pod: Pod, current: str, history: EnvHistory) -> str | None:
    """Returns the value that a running container has, given that one started now would get `current`.

    None where a resize may have come between.
    """
    run = pod.runs.get(ref.container)
    remembered_run, remembered = history.get((ref.container, ref.env), (None, ""))
    if run is None:
        return current
    if run == remembered_run:
        return remembered
    return current if _unchanged_since_start(ref, pod) else None


def _unchanged_since_start(ref: FieldRef, pod: Pod) -> bool:
    name = ref.resource.partition(".")[2]
    if not is_compute(name):
        return True
    progress = resize.progress(pod)
    if progress and progress.state == "InProgress":
        return False
    # A first change that the kubelet has not accepted has changed nothing yet.
    if pod.spec_changes <= (1 if progress else 0):
        return True
    holder = pod.spec.container(ref.container)
    return holder is not None and ref.target in ("", holder.name) and name in holder.restarts_on_resize


def carry_history(old: Pod, new: Pod, allocatable: Resources | None, history: EnvHistory) -> EnvHistory:
    """Returns what is known of a pod's environment variables, given its previous record."""
    before, after = resize.allocated_view(old), resize.allocated_view(new)
    carried: EnvHistory = {}
    for ref in new.spec.field_refs:
        if not (run := new.runs.get(ref.container)):
            continue
        value: str | None = resolve(ref, before, allocatable).value
        if run == old.runs.get(ref.container):
            value = running_value(ref, old, value or "", history)
        elif value != resolve(ref, after, allocatable).value:
            value = None  # a start and a resize both came between the two, in an order that we cannot tell
        if value:
            carried[ref.container, ref.env] = (run, value)
    return carried


def recall_history(annotation: str) -> EnvHistory:
    """Reads the history back from our own annotation, which anyone may have edited."""
    try:
        entries = msgspec.json.decode(annotation, type=list[Downward])
    except msgspec.DecodeError:
        return {}
    return {
        (entry.container, entry.env): (entry.run, entry.value)
        for entry in entries
        if entry.run and entry.value.isdecimal() and len(entry.value) < 64
    }
