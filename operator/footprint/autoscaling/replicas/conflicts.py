"""Which of the autoscalers that name a workload are refused, miss it, or stop each other."""

from collections import defaultdict
from collections.abc import Iterator

from footprint.admission.index import limit_ranges_in
from footprint.admission.records import LIMIT_RANGE
from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.replicas.records import (
    AMBIGUOUS_SELECTOR,
    CHECKED_BY_KEDA,
    POD_AUTOSCALER,
    SCALED_OBJECT,
    Autoscaler,
    target_name,
)
from footprint.core.model import Key, Workload
from footprint.core.rules.scheduler import matches
from footprint.core.state.changes import workloads_in
from footprint.core.state.cluster import Cluster

_NEEDS_GROUP_SINCE = (1, 34)


def naming(cluster: Cluster, workload: Key) -> list[Autoscaler]:
    """The autoscalers that name a workload's kind and name, in the order in which they are created.

    A ScaledObject stands for the HorizontalPodAutoscaler that it owns.
    """
    found = [
        autoscaler
        for resource in (POD_AUTOSCALER, SCALED_OBJECT)
        if cluster.has_any(resource, workload.namespace)
        for autoscaler in cluster.indexed(Autoscaler, resource, target_name(workload), workload.namespace)
        if not autoscaler.terminating
    ]
    if len(found) < 2:
        return found
    keys, adopted = {each.key for each in found}, {each.adopts for each in found}
    own = (
        each
        for each in found
        if not (each.owner and each.owner.key in keys) and (each.is_keda or each.key.name not in adopted)
    )
    return sorted(own, key=lambda each: not each.uid)


def accepted(cluster: Cluster, workload: Workload, found: list[Autoscaler]) -> tuple[list[Autoscaler], list[Problem]]:
    """Returns the autoscalers that get stored and find the workload, and a problem for each of the others."""
    acting, problems = list[Autoscaler](), list[Problem]()
    for autoscaler in found:
        group = autoscaler.target.group
        if group != workload.key.group and autoscaler.target[:2] in cluster.catalog.kinds:
            continue  # it is another workload's
        if not autoscaler.stored and (why := next(_refusals(cluster, workload, autoscaler, acting), "")):
            judge = "KEDA's webhook" if autoscaler.is_keda else "the API server"
            problems.append(Problem(Reason.AutoscalerRefused, f"{judge} refuses {autoscaler.title}: {why}"))
        elif group != workload.key.group:
            named = f"names the API group {group}" if group else "names no API group"
            message = f"{autoscaler.title} does not scale it: its scaleTargetRef {named}; write {workload.api_version}"
            problems.append(Problem(Reason.AutoscalerInactive, message))
        else:
            acting.append(autoscaler)
    return acting, problems


def _refusals(cluster: Cluster, workload: Workload, autoscaler: Autoscaler, earlier: list[Autoscaler]) -> Iterator[str]:
    if autoscaler.invalid:
        yield autoscaler.invalid
    if autoscaler.key[:2] == SCALED_OBJECT.id:
        yield from (f"{other.title} has the same target" for other in earlier if not other.tolerated_by_keda)
        yield from _without_request(cluster, workload, autoscaler)
    elif workload.key.group and not autoscaler.target.group and cluster.settings.version >= _NEEDS_GROUP_SINCE:
        yield f"its scaleTargetRef names no API group; write {workload.api_version}"


def _without_request(cluster: Cluster, workload: Workload, scaled_object: Autoscaler) -> Iterator[str]:
    """KEDA looks at the template's main containers, and takes a limit or a LimitRange's default for a request."""
    namespace = workload.key.namespace
    if workload.key[:2] not in CHECKED_BY_KEDA or cluster.gaps(LIMIT_RANGE, namespace):
        return
    items = [item for each in limit_ranges_in(cluster, namespace) for item in each.items if item.type == "Container"]
    defaults = [values for item in items for values in (item.default, item.default_request)]
    for trigger in scaled_object.usage_triggers:
        for container in workload.plan.pod_sets[0].template.containers:
            is_set = any(values.get(trigger.resource) for values in (container.requests, container.limits, *defaults))
            if container.type == "Container" and trigger.container in ("", container.name) and not is_set:
                yield f"it has a {trigger.resource} trigger, and container {container.name} requests none"


def ambiguity(cluster: Cluster, acting: list[Autoscaler]) -> Problem | None:
    """Finds out whether two autoscalers select one of the workload's pods. Then neither follows its metrics."""
    if not acting:
        return None
    first, namespace = acting[0], acting[0].key.namespace
    if len(acting) > 1:
        rival = acting[1].title
    elif first.stored:
        rival = "another autoscaler" if AMBIGUOUS_SELECTOR in first.conditions else ""
    else:
        rival = cluster.cached((_overlaps, namespace), lambda: _overlaps(cluster, namespace)).get(first.target, "")
    message = f"{first.title} and {rival} select some of the same pods, so neither autoscaler follows its metrics"
    return Problem(Reason.AutoscalerInactive, message) if rival else None


def _overlaps(cluster: Cluster, namespace: str) -> dict[Key, str]:
    """For each autoscaled workload whose selector shares pods with another's, the other's autoscaler."""
    cluster.tracker.read(workloads_in(namespace))
    scaled: dict[Key, tuple[Workload, str]] = {}
    with_label: defaultdict[tuple[str, str], list[Workload]] = defaultdict(list)
    for resource in (POD_AUTOSCALER, SCALED_OBJECT):
        for autoscaler in cluster.objects(Autoscaler, resource, namespace):
            target = cluster.get(autoscaler.target)
            if isinstance(target, Workload) and target.plan.selector and target.plan.pod_sets and target.plan.replicas:
                scaled[target.key] = target, autoscaler.title
    for target, _ in scaled.values():
        for label in target.plan.pod_sets[0].template.labels.items():
            with_label[label].append(target)
    rivals: dict[Key, str] = {}
    for target, title in scaled.values():
        selector = target.plan.selector or ()
        equalities = (rule for rule in selector if rule.operator == "In" and len(rule.values) == 1)
        narrowed = [with_label[rule.key, rule.values[0]] for rule in equalities]
        for other in min(narrowed, key=len) if narrowed else (each for each, _ in scaled.values()):
            if other is not target and matches(selector, other.plan.pod_sets[0].template.labels):
                rivals |= {target.key: scaled[other.key][1], other.key: title}
                if len(rivals) == len(scaled):
                    return rivals
    return rivals
