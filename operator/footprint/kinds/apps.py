"""Pods written as manifests, and the built-in workloads that keep pods running."""

import re
from collections.abc import Callable

from msgspec.structs import replace

from footprint.kinds.base import MAIN, Kind
from footprint.kinds.inject import with_unmodelled
from footprint.manifest.field import Field
from footprint.manifest.spec import read_spec, read_template
from footprint.model import Plan, PodSet, Rollout, Toleration
from footprint.quantity import divide_up

_DAEMON_TOLERATIONS = tuple(
    Toleration(f"node.kubernetes.io/{name}", "Exists", effect=effect)
    for effect, names in (
        ("NoExecute", ("not-ready", "unreachable")),
        ("NoSchedule", ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")),
    )
    for name in names
)
_ADVANCING = ("NewReplicaSetCreated", "FoundNewReplicaSet", "ReplicaSetUpdated")
_HOST_NETWORK_TOLERATION = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


def _read_pod(obj: Field) -> Plan:
    spec = read_spec(obj["spec"])
    if obj["spec"]["overhead"] and not spec.overhead:
        spec = replace(spec, empty_overhead=True)
    return Plan((PodSet(MAIN, 1, spec),))


def _read_replicated(obj: Field) -> Plan:
    return Plan((PodSet(MAIN, obj["spec"]["replicas"].count(1), read_template(obj["spec"]["template"])),))


def _read_deployment(obj: Field) -> Plan:
    strategy, status, paused = obj["spec"]["strategy"], obj["status"], obj["spec"]["paused"].flag()
    recreates = strategy["type"].text() == "Recreate"
    progress = next((item["reason"].value for item in status["conditions"] if item["type"].value == "Progressing"), "")
    plan = replace(_read_replicated(obj), awaits_leavers=recreates or progress in _ADVANCING, by_children=paused)
    replicas = plan.pod_sets[0].count
    if recreates or not replicas:
        return plan
    surge = divide_up(_hundredths(strategy["rollingUpdate"]["maxSurge"], replicas), 100)
    unavailable = _hundredths(strategy["rollingUpdate"]["maxUnavailable"], replicas) // 100
    under_way = not paused and status["updatedReplicas"].count() < status["replicas"].count()
    # The controller lets one pod go if both round to zero.
    unavailable = unavailable if surge else max(unavailable, 1)
    overdue = progress == "ProgressDeadlineExceeded"
    return replace(plan, rollout=Rollout(surge, unavailable, under_way=under_way, overdue=overdue))


def _hundredths(allowance: Field, replicas: int) -> int:
    """A count or a percentage, in hundredths of a pod."""
    if allowance and not isinstance(allowance.value, str):
        return allowance.count() * 100
    if match := re.fullmatch(r"([0-9]{1,9})%", allowance.text("25%")):
        return int(match[1]) * replicas
    raise allowance.error("must be a whole number or a percentage, such as 1 or 25%")


def _read_stateful_set(obj: Field) -> Plan:
    (pod_set,) = _read_replicated(obj).pod_sets
    if obj["spec"]["volumeClaimTemplates"].value:
        pod_set = replace(pod_set, template=with_unmodelled(pod_set.template, "persistent volumes"))
    partition, status = obj["spec"]["updateStrategy"]["rollingUpdate"]["partition"].count(), obj["status"]
    is_split = partition and status["currentRevision"].text() != status["updateRevision"].text()
    older = f"its pods below partition {partition} keep an earlier template, which the figures do not follow"
    return Plan((pod_set,), awaits_leavers=True, incomplete=older if is_split else "")


def _read_daemon_set(obj: Field) -> Plan:
    spec = read_template(obj["spec"]["template"])
    added = (*_DAEMON_TOLERATIONS, _HOST_NETWORK_TOLERATION) if spec.host_network else _DAEMON_TOLERATIONS
    spec = replace(spec, placement=replace(spec.placement, tolerations=spec.placement.tolerations + added))
    pod_set, rollout = PodSet(MAIN, obj["status"]["desiredNumberScheduled"].count(1), spec), _daemon_surge(obj)
    return Plan((pod_set,), on_every_node=True, awaits_leavers=rollout is None, rollout=rollout)


def _daemon_surge(obj: Field) -> Rollout | None:
    """With no surge, each pod goes before the next comes."""
    strategy, status = obj["spec"]["updateStrategy"], obj["status"]
    surge = strategy["rollingUpdate"]["maxSurge"]
    if not surge or strategy["type"].text() == "OnDelete" or not _hundredths(surge, 1):
        return None
    pods, percent = (0, _hundredths(surge, 1)) if isinstance(surge.value, str) else (surge.count(), 0)
    under_way = status["updatedNumberScheduled"].count() < status["currentNumberScheduled"].count()
    return Rollout(pods, 0, percent, under_way)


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


POD = _builtin("", "Pod", "po", _read_pod)
KINDS = (
    POD,
    _builtin("apps", "Deployment", "deploy", _read_deployment),
    _builtin("apps", "ReplicaSet", "rs", _read_replicated),
    _builtin("apps", "StatefulSet", "sts", _read_stateful_set, charged_from_pods=False),
    _builtin("apps", "DaemonSet", "ds", _read_daemon_set),
    _builtin("", "ReplicationController", "rc", _read_replicated),
)
