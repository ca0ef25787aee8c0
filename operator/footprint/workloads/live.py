"""Where the pods that exist differ from what was asked for."""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Pod, PodSpec, Requirements
from footprint.core.resources import Resources, is_compute, show
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.settings import Settings
from footprint.workloads.naming import about, label
from footprint.workloads.view import Group, View


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    yield from resizes(view.pods, cluster.settings, cluster.allocatable)
    for group in view.groups:
        yield from (about(view, group, found) for found in drift(group))


def drift(group: Group) -> Iterator[Problem]:
    if group.shape.template is None:
        return
    differing: Counter[str] = Counter()
    for spec, count in Counter(pod.spec for pod in group.pods).items():
        for difference in (*_injected(spec, group.shape.spec), *islice(_differences(spec, group.shape.spec), 1)):
            differing[difference] += count
    for difference, count in differing.items():
        yield Problem(Reason.TemplateDrift, f"{count} of {len(group.pods)} live pods: {difference}")


def _injected(live: PodSpec, next_pod: PodSpec) -> Iterator[str]:
    for container in live.containers:
        if next_pod.container(container.name) is None:
            yield f"{label(container)} (requests: {container.requests}) is not in the template"


def _differences(live: PodSpec, next_pod: PodSpec) -> Iterator[str]:
    if (live.containers, live.overhead, live.pod_level) == (next_pod.containers, next_pod.overhead, next_pod.pod_level):
        return
    for container in live.containers:
        if predicted := next_pod.container(container.name):
            yield from _changes(f"{label(container)} requests", container.requests, predicted.requests)
            yield from _changes(f"{label(container)} is limited to", container.limits, predicted.limits)
    yield from (f"{label(item)} is missing" for item in next_pod.containers if live.container(item.name) is None)
    yield from _changes(
        f"the overhead of RuntimeClass {live.runtime_class or next_pod.runtime_class} is",
        live.overhead,
        next_pod.overhead,
    )
    own, predicted_own = live.pod_level or Requirements(), next_pod.pod_level or Requirements()
    yield from _changes("the pod requests", own.requests, predicted_own.requests)
    yield from _changes("the pod is limited to", own.limits, predicted_own.limits)


def _changes(what: str, live: Resources, predicted: Resources) -> Iterator[str]:
    for name in sorted(live.keys() | predicted.keys()):
        if live.get(name, 0) != predicted.get(name, 0):
            now, then = (show(name, side[name]) if side.get(name) else "" for side in (live, predicted))
            yield f"{what} {now or 'no'} {name}; the next pod gets {then or 'none'}"


def resizes(
    pods: list[Pod], settings: Settings, allocatable: Callable[[str], Resources | None] = lambda _: None
) -> Iterator[Problem]:
    for pod in pods:
        if pod.resize is None:
            continue
        progress = resize.progress(pod)
        if progress is None:
            yield from _limits_kept(pod)
        elif progress.stuck:
            desired = resize.held_by_spec(pod.spec).reserved.only(is_compute)
            running = resize.held_by_spec(resize.actual_view(pod)).reserved.only(is_compute)
            reserved = resize.held(pod, settings.version).reserved.only(is_compute)
            reason = {"Infeasible": Reason.ResizeInfeasible, "Deferred": Reason.ResizeDeferred}.get(progress.state)
            detail = progress.message if progress.failing else f"it runs with {running}; reserved: {reserved}"
            if progress.state == "Deferred":
                detail += _beyond_node(desired, allocatable(pod.node))
            outcome = progress.state if reason else "failing"
            yield Problem(
                reason or Reason.ResizeFailed, f"the resize of pod {pod.key.name} to {desired} is {outcome}: {detail}"
            )


def _beyond_node(desired: Resources, allocatable: Resources | None) -> str:
    """Returns a clause that says so if a resize asks for more than its node has.

    The kubelet defers, rather than refuses, memory that is just above what its node offers.
    """
    for name, amount in sorted(desired.items()):
        if allocatable and amount > allocatable.get(name, amount):
            return f"; waiting will not help, as its node has only {show(name, allocatable[name])} {name} allocatable"
    return ""


def _limits_kept(pod: Pod) -> Iterator[Problem]:
    """Finds limits that were resized to zero and not removed.

    A limit resized to zero looks finished, while the old one stays in force.
    """
    for desired, actual in zip(pod.spec.containers, resize.actual_view(pod).containers, strict=True):
        for name, kept in sorted(actual.limits.items()):
            if kept and desired.limits.get(name) == 0:
                message = f"{label(desired)} of pod {pod.key.name} keeps its {name} limit of {show(name, kept)}, not 0"
                yield Problem(Reason.ResizeFailed, message, culprit=Culprit(desired.name))
