"""Pods written as manifests, and the built-in workloads that keep pods running."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.placement import read_selector
from footprint.core.manifest.sharing import shared
from footprint.core.manifest.spec import read_template
from footprint.core.manifest.volumes import read_claim_templates
from footprint.core.model import Plan, PodSet, Requirement, Rollout, Selector, Toleration
from footprint.core.model.kind import MAIN, Kind
from footprint.core.model.workload import Progress
from footprint.kinds.inject import with_volumes

_DAEMON_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{name}", "Exists", effect=effect)
    for effect, names in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for name in names
)
_ADVANCING = ("NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated")
_RECREATE = "its update strategy Recreate needs a feature gate that is off by default, and is not judged"
_REPLICA_SET_REFUSED = "ReplicaSetCreateError"
_HOST_NETWORK_TOLERATION = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


def _read_pod(obj: Field) -> Plan:
    spec = read_template(obj)
    if obj["spec"]["overhead"] and not spec.overhead:
        spec = replace(spec, empty_overhead=True)
    return Plan((PodSet(MAIN, 1, spec),))


def _read_replicated(obj: Field) -> Plan:
    pod_set = PodSet(MAIN, obj["spec"]["replicas"].count(1), read_template(obj["spec"]["template"]))
    return Plan((pod_set,), pods_per_replica=(1,), selector=read_scale_selector(obj))


def read_scale_selector(obj: Field) -> Selector | None:
    """Reads the selector by which an autoscaler finds a workload's pods. One that has an owner has no autoscaler."""
    selector = obj["spec"]["selector"]
    if obj["metadata"]["ownerReferences"]:
        return None
    is_plain_labels = obj["kind"].value == "ReplicationController"
    return read_selector(Field({"matchLabels": selector.labels()}) if is_plain_labels else selector)


def _read_deployment(obj: Field) -> Plan:
    strategy, status, paused = obj["spec"]["strategy"], obj["status"], obj["spec"]["paused"].flag()
    recreates = strategy["type"].text() == "Recreate"
    progress = _progress_reason(obj)
    plan = replace(
        _read_replicated(obj),
        pod_replacement="WhenGone" if recreates or progress in _ADVANCING else "WhenTerminating",
        counted_by="Children" if paused else "Spec",
    )
    plan = replace(plan, has_new_template=progress == _REPLICA_SET_REFUSED and not paused)
    replicas = max(plan.replicas, 1)  # at zero, an autoscaler may yet give it pods to update
    under_way = not paused and status["updatedReplicas"].count() < status["replicas"].count()
    if paused and plan.replicas:
        plan = replace(plan, progress="Paused" if status["updatedReplicas"].count() < replicas else "")
    elif plan.replicas:
        plan = replace(plan, progress=read_progress(obj))
    if recreates:
        return replace(plan, replacement=Rollout(0, replicas, under_way=under_way, percentages=(None, 100)))
    rollout = read_rolling_update(strategy["rollingUpdate"], replicas, under_way=under_way)
    return replace(plan, rollout=replace(rollout, overdue=progress == "ProgressDeadlineExceeded"))


def read_progress(obj: Field) -> Progress:
    reason = _progress_reason(obj)
    return "Overdue" if reason == "ProgressDeadlineExceeded" else "Advancing" if reason in _ADVANCING else ""


def _progress_reason(obj: Field) -> str:
    conditions = obj["status"]["conditions"]
    return next((item["reason"].text() for item in conditions if item["type"].value == "Progressing"), "")


def read_rolling_update(bounds: Field, replicas: int, *, under_way: bool) -> Rollout:
    """Reads `maxSurge` and `maxUnavailable`, which are 25% unless written."""
    (surge, surge_percent), (unavailable, unavailable_percent) = (
        (bound.count(), None) if bound and not isinstance(bound.value, str) else (0, _hundredths(bound, 1))
        for bound in (bounds["maxSurge"], bounds["maxUnavailable"])
    )
    percentages = surge_percent, unavailable_percent
    return Rollout(surge, unavailable, under_way=under_way, percentages=percentages).at_replicas(replicas)


def _hundredths(allowance: Field, replicas: int) -> int:
    """A count or a percentage, in hundredths of a pod."""
    if allowance and not isinstance(allowance.value, str):
        return allowance.count() * 100
    if match := re.fullmatch(r"([0-9]{1,9})%", allowance.text("25%")):
        return int(match[1]) * replicas
    raise allowance.error("must be a whole number or a percentage, such as 1 or 25%")


def _read_stateful_set(obj: Field) -> Plan:
    plan = _read_replicated(obj)
    (pod_set,) = plan.pod_sets
    claims = read_claim_templates(obj["spec"]["volumeClaimTemplates"])
    strategy, status = obj["spec"]["updateStrategy"], obj["status"]
    partition, revision = strategy["rollingUpdate"]["partition"].count(), status["updateRevision"].text()
    under_way = status["currentRevision"].text() != revision
    on_delete = strategy["type"].value == "OnDelete"
    older = f"its pods below partition {partition} keep an earlier template, which the figures do not follow"
    return replace(
        plan,
        pod_sets=(replace(pod_set, template=with_volumes(pod_set.template, claims)),),
        replacement=Rollout(0, 1, under_way=under_way and not (partition or on_delete), on_delete=on_delete),
        revision=revision,
        pod_replacement="WhenGone" if obj["spec"]["podManagementPolicy"].value == "Parallel" else "InOrder",
        first_ordinal=obj["spec"]["ordinals"]["start"].count(),
        incomplete=_RECREATE if strategy["type"].value == "Recreate" else older if partition and under_way else "",
    )


def _read_daemon_set(obj: Field) -> Plan:
    spec = read_template(obj["spec"]["template"])
    added = (*_DAEMON_TOLERATIONS, _HOST_NETWORK_TOLERATION) if spec.host_network else _DAEMON_TOLERATIONS
    spec = replace(spec, placement=replace(spec.placement, tolerations=spec.placement.tolerations + added))
    pod_set, update = PodSet(MAIN, obj["status"]["desiredNumberScheduled"].count(1), spec), _daemon_update(obj)
    if update.unavailable:
        return Plan((pod_set,), counted_by="Nodes", pod_replacement="WhenGone", replacement=update)
    return Plan((pod_set,), counted_by="Nodes", rollout=update)


def _daemon_update(obj: Field) -> Rollout:
    """Reads a DaemonSet's update strategy.

    With a surge, a node's new pod comes before its old one goes. With none, the old one goes first.
    """
    strategy, status = obj["spec"]["updateStrategy"], obj["status"]
    if strategy["type"].text() == "OnDelete":
        return Rollout(0, 1, on_delete=True)
    surge = strategy["rollingUpdate"]["maxSurge"]
    under_way = status["updatedNumberScheduled"].count() < status["currentNumberScheduled"].count()
    if not surge or not _hundredths(surge, 1):
        bound = strategy["rollingUpdate"]["maxUnavailable"]
        if isinstance(bound.value, str):
            return Rollout(0, 1, under_way=under_way, unavailable_percent=_hundredths(bound, 1))
        return Rollout(0, max(bound.count(1), 1), under_way=under_way)
    pods, percent = (0, _hundredths(surge, 1)) if isinstance(surge.value, str) else (surge.count(), 0)
    return Rollout(pods, 0, percent, under_way)


def read_spread_selector(obj: Field, kind: Kind) -> Selector | None:
    """The selector by which the scheduler spreads a workload's pods if they have no constraint of their own."""
    if kind.id == ("", "ReplicationController"):
        labels = obj["spec"]["selector"].labels() or obj["spec"]["template"]["metadata"]["labels"].labels()
        return tuple(Requirement(key, "In", (value,)) for key, value in labels.items())
    is_spread = kind.group == "apps" and kind.kind in ("Deployment", "ReplicaSet", "StatefulSet")
    return shared(read_selector(obj["spec"]["selector"])) if is_spread else None


def read_revision_number(replica_set: Field) -> int:
    text = replica_set["metadata"]["annotations"]["deployment.kubernetes.io/revision"].text()
    return int(text) if re.fullmatch(r"[0-9]{1,18}", text) else 0


def read_create_failure(obj: Field) -> str:
    """Why a controller cannot create its pods, where its status says so."""
    for condition in obj["status"]["conditions"]:
        is_failure = (condition["type"].value, condition["status"].value) == ("ReplicaFailure", "True")
        if is_failure and condition["reason"].value != "FailedDelete":
            return condition["message"].text() or "ReplicaFailure is True"
        if (condition["type"].value, condition["reason"].value) == ("Progressing", _REPLICA_SET_REFUSED):
            return condition["message"].text() or _REPLICA_SET_REFUSED
    return ""


def _builtin(
    group: str, kind: str, short_name: str, read: Callable[[Field], Plan], *, charged_from_pods: bool = True
) -> Kind:
    return Kind(
        group=group,
        kind=kind,
        plural=f"{kind.lower()}s",
        short_names=(short_name,),
        builtin=True,
        read=read,
        charged_from_pods=charged_from_pods,
    )


POD = replace(_builtin("", "Pod", "po", _read_pod), crosses_namespaces=True)
DEPLOYMENT = _builtin("apps", "Deployment", "deploy", _read_deployment)
KINDS = (
    POD,
    DEPLOYMENT,
    _builtin("apps", "ReplicaSet", "rs", _read_replicated),
    _builtin("apps", "StatefulSet", "sts", _read_stateful_set, charged_from_pods=False),
    _builtin("apps", "DaemonSet", "ds", _read_daemon_set),
    _builtin("", "ReplicationController", "rc", _read_replicated),
)
