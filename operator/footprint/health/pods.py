"""Pods that cannot start, will not go, are held by a gate, or are on a node that is not ready."""

from collections.abc import Iterator, Sequence

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.health.index import Health
from footprint.workloads.naming import about
from footprint.workloads.view import View

_KUEUE_GATES = "kueue.x-k8s.io/"


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    health = cluster.index(Health)
    stuck = [pod for pod in view.troubled if health.is_stuck(pod) and not _is_stranded_daemon(health, pod)]
    if health.not_ready:
        on_dead_nodes = (pod for pod in view.pods if pod.node in health.not_ready and pod.uid and not pod.terminating)
        stranded = [pod for pod in on_dead_nodes if not _is_stranded_daemon(health, pod)]
        yield from _one_for_all(health, Reason.NodeNotReady, stranded, "out of service")
    yield from _one_for_all(
        health, Reason.PodStuckTerminating, [pod for pod in stuck if pod.terminating], "stuck terminating"
    )
    unstarted = [pod for pod in stuck if pod.pending and not pod.terminating and not is_within_deadline(view, pod)]
    yield from _one_for_all(health, Reason.PodCannotStart, unstarted, "unable to start")
    yield from _gated(view)


def cause(health: Health, pod: Pod) -> str:
    """Says why a pod is not ready, or has not gone."""
    if not pod.finished and (node := health.not_ready.get(pod.node)):
        return f"node {pod.node} is {node.fault}"
    if pod.terminating and pod.finalizers and (pod.finished or pod.holding_finalizers):
        return f"it has the finalizer {(pod.holding_finalizers or pod.finalizers)[0]}"
    return pod.trouble.cause if pod.trouble else "it has no node"


def is_within_deadline(view: View, pod: Pod) -> bool:
    """Whether a pod is only slow, in a Deployment whose own deadline says how slow it may be."""
    is_advancing = any(group.workload and group.workload.plan.progress == "Advancing" for group in view.groups)
    return is_advancing and bool(pod.trouble and pod.trouble.stuck_from)


def _is_stranded_daemon(health: Health, pod: Pod) -> bool:
    """Every DaemonSet has a pod on a dead node, so that is no news."""
    return pod.node in health.not_ready and pod.owner is not None and pod.owner.key.kind == "DaemonSet"


def _one_for_all(health: Health, reason: Reason, pods: Sequence[Pod], state: str) -> Iterator[Problem]:
    if pods:
        first = pods[0].key.name
        lead = f"pod {first} is {state}" if len(pods) == 1 else f"{len(pods)} pods are {state}, such as {first}"
        yield Problem(reason, f"{lead}: {cause(health, pods[0])}")


def _gated(view: View) -> Iterator[Problem]:
    for group in view.groups:
        gates = {gate for pod in group.pods if pod.gated for gate in pod.gates}
        gates.update(group.pod_set.template.gates if group.missing and group.pod_set else ())
        if foreign := sorted(gate for gate in gates if not gate.startswith(_KUEUE_GATES)):
            message = f"the scheduler ignores its pods until scheduling gate {' and '.join(foreign[:3])} is removed"
            yield about(view, group, Problem(Reason.SchedulingGated, message))


def on_node(cluster: Cluster, name: str) -> Iterator[Problem]:
    """Counts a node's pods that are stuck terminating. Their workloads may be gone, and with them their Footprints."""
    health = cluster.index(Health)
    if count := sum(pod.terminating and health.is_stuck(pod) for pod in cluster.loads.on(name).pods.values()):
        pods = (
            "1 pod is stuck terminating, and keeps its"
            if count == 1
            else f"{count} pods are stuck terminating, and keep their"
        )
        yield Problem(Reason.PodStuckTerminating, f"{pods} room")
