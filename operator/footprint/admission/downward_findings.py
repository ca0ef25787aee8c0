"""The values that a pod's `resourceFieldRef`s give, and what is wrong with them."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from footprint.admission import downward
from footprint.admission.index import EnvHistories
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.api.workload import Downward
from footprint.core.effort import TooMuchWork
from footprint.core.model import FieldRef, Pod, PodSpec
from footprint.core.resources import Resources
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.cycle import could_ever_take
from footprint.workloads.demands import next_pod
from footprint.workloads.view import Group, View


def of_group(cluster: Cluster, group: Group) -> tuple[Downward, ...]:
    """Returns what each `resourceFieldRef` gives in a group's pods.

    A lone stored pod has its own values; any other group has those of its next pod.
    """
    if not group.shape.spec.field_refs:
        return ()
    if group.shape.template is None and group.count == 1 and group.pods[0].node:
        return of_pod(cluster, group.pods[0])
    spec = group.shape.spec
    entries, nodes = [], None
    for ref in _valid_refs(spec):
        entry = _entry(ref, downward.resolve(ref, spec, None))
        if not entry.value and (nodes := _possible_nodes(cluster, group) if nodes is None else nodes):
            sizes = cluster.nodes.allocatable(name := ref.resource.partition(".")[2])
            extremes = (Resources({name: size}) for size in (sizes.smallest(nodes), sizes.largest(nodes)))
            least, most = (downward.resolve(ref, spec, size).value for size in extremes)
            entry = replace(entry, value=least) if least == most else replace(entry, min=least, max=most)
        entries.append(entry)
    return tuple(entries)


def _possible_nodes(cluster: Cluster, group: Group) -> NodeSet:
    """Returns the nodes that could ever take the group's next pod or, with no template, those that its pods are on."""
    if group.shape.template is None and all(pod.node for pod in group.pods):
        return cluster.nodes.set_of(pod.node for pod in group.pods) & cluster.nodes.all
    try:
        return could_ever_take(cluster, replace(next_pod(cluster, group), volumes=()))
    except TooMuchWork:
        return cluster.nodes.all  # the range is then wider than it need be, and still true


def of_pod(cluster: Cluster, pod: Pod) -> tuple[Downward, ...]:
    """Returns what each `resourceFieldRef` gives in a stored pod.

    Files follow the desired spec at once. Variables keep what was allocated when their container started.
    """
    allocatable, allocated = cluster.allocatable(pod.node), resize.allocated_view(pod)
    history = cluster.index(EnvHistories).by_pod.get(pod.key, {})
    entries = []
    for ref in _valid_refs(pod.spec):
        entry = _entry(ref, downward.resolve(ref, allocated if ref.env else pod.spec, allocatable))
        if ref.container in pod.runs:
            value = downward.running_value(ref, pod, entry.value, history)
            after_restart = "" if value == entry.value else entry.value
            entry = replace(entry, value=value or "", after_restart=after_restart, run=pod.runs[ref.container])
        entries.append(entry)
    return tuple(entries)


def _valid_refs(spec: PodSpec) -> Iterator[FieldRef]:
    return (ref for ref in spec.field_refs if not downward.is_dangling(ref, spec))


def _entry(ref: FieldRef, resolved: downward.DownwardValue) -> Downward:
    return Downward(
        container=ref.container,
        env=ref.env,
        volume=ref.volume,
        path=ref.path,
        resource=ref.resource,
        value=resolved.value,
        source=resolved.source,
    )


def fallbacks(entries: Iterable[Downward]) -> Iterator[Problem]:
    for entry in entries:
        if entry.source == "NodeAllocatable":
            where = f"{entry.env} in container {entry.container}" if entry.env else f"file {entry.path}"
            value = entry.after_restart or entry.value or (entry.min and f"{entry.min} to {entry.max}")
            message = (
                f"{where} gets the node's allocatable{value and f' ({value})'}, because {entry.resource} is not set"
            )
            yield Problem(Reason.DownwardNodeFallback, message, culprit=Culprit(entry.container))


def stale(cluster: Cluster, view: View) -> Iterator[Problem]:
    for pod in view.pods:
        if not pod.runs or not (pod.resize or pod.key in cluster.index(EnvHistories).by_pod):
            continue
        for entry in of_pod(cluster, pod):
            if entry.after_restart:
                state = f"is still {entry.value}" if entry.value else "may predate a resize; its old value is not known"
                message = f"{entry.env} in container {entry.container} of pod {pod.key.name} {state}"
                message += f"; a restart gives {entry.after_restart}"
                yield Problem(Reason.DownwardStale, message, culprit=Culprit(entry.container))
