"""Pods written as manifests, and the workloads of apps/v1."""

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
_HOST_NETWORK_TOLERATION = Toleration("node.kubernetes.io/network-unavailable", "Exists", effect="NoSchedule")


def _read_pod(obj: Field) -> Plan:
    spec = read_spec(obj["spec"])
    if obj["spec"]["overhead"] and not spec.overhead:
        spec = replace(spec, empty_overhead=True)
    return Plan((PodSet(MAIN, 1, spec),))


def _read_replicated(obj: Field) -> Plan:
    return Plan((PodSet(MAIN, obj["spec"]["replicas"].count(1), read_template(obj["spec"]["template"])),))


def _read_deployment(obj: Field) -> Plan:
    plan, strategy = _read_replicated(obj), obj["spec"]["strategy"]
    replicas = plan.pod_sets[0].count
    if strategy["type"].text() == "Recreate" or not replicas:
        return plan
    surge = divide_up(_hundredths(strategy["rollingUpdate"]["maxSurge"], replicas), 100)
    unavailable = _hundredths(strategy["rollingUpdate"]["maxUnavailable"], replicas) // 100
    # The new ReplicaSet never outgrows `replicas`, and the controller lets one pod go if both round to zero.
    return replace(plan, rollout=Rollout(min(surge, replicas), unavailable if surge else max(unavailable, 1)))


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
    return Plan((pod_set,))


def _read_daemon_set(obj: Field) -> Plan:
    spec = read_template(obj["spec"]["template"])
    added = (*_DAEMON_TOLERATIONS, _HOST_NETWORK_TOLERATION) if spec.host_network else _DAEMON_TOLERATIONS
    spec = replace(spec, placement=replace(spec.placement, tolerations=spec.placement.tolerations + added))
    return Plan((PodSet(MAIN, obj["status"]["desiredNumberScheduled"].count(1), spec),), on_every_node=True)


def _apps(kind: str, short_name: str, read: Callable[[Field], Plan], *, charged_from_pods: bool = True) -> Kind:
    return Kind(
        group="apps",
        kind=kind,
        plural=f"{kind.lower()}s",
        short_names=(short_name,),
        builtin=True,
        read=read,
        charged_from_pods=charged_from_pods,
    )


POD = Kind(
    group="", kind="Pod", plural="pods", short_names=("po",), builtin=True, read=_read_pod, charged_from_pods=True
)
KINDS = (
    POD,
    _apps("Deployment", "deploy", _read_deployment),
    _apps("ReplicaSet", "rs", _read_replicated),
    _apps("StatefulSet", "sts", _read_stateful_set, charged_from_pods=False),
    _apps("DaemonSet", "ds", _read_daemon_set),
)
