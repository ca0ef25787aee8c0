"""Node fit for a workload that is queued with Kueue, whose pods get the labels and tolerations of their flavors."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.core.model.kind import NODE
from footprint.core.state.cluster import Cluster
from footprint.kueue import queue_obstacles as words
from footprint.kueue.holdings import pods_of
from footprint.kueue.records import ResourceFlavor
from footprint.kueue.status import QueueStatus, on_any_flavor
from footprint.kueue.tree import total_usage
from footprint.workloads import fit
from footprint.workloads.fit import Fit
from footprint.workloads.view import View

_NO_NODE = ("NoNodeFits", "NoRoom")


def check(cluster: Cluster, view: View, queue_status: QueueStatus) -> Fit:
    """Checks node fit for a queued workload. `view` already has its flavors' labels and tolerations."""
    if not cluster.nodes or not any(group.missing or not all(pod.node for pod in group.pods) for group in view.groups):
        return fit.check(cluster, view)
    if queue_status.awaits_nodes:
        return Fit([None] * len(view.groups), [])
    if not queue_status.near_the_front:  # present room says nothing of its turn, and moves with each admission
        result = Fit([None] * len(view.groups), fit.never(cluster, view))
    elif victims := [victim for part in queue_status.parts for victim in part.outcome.victims]:
        with cluster.fork():
            for pod in {pod.key: pod for victim in victims for pod in pods_of(cluster, victim) if pod.node}.values():
                cluster.assume(pod, -1)
            result = fit.check(cluster, view)
    else:
        result = fit.check(cluster, view)
    if not any(problem.verdict in _NO_NODE for problem in result.problems):
        return result
    if not any(group.flavored for group in view.groups):
        return _on_unknown_flavors(cluster, view, queue_status, result) if queue_status.without_quota else result
    return result._replace(problems=list(_on_flavors(cluster, view, result.problems)))


def _on_unknown_flavors(cluster: Cluster, view: View, queue_status: QueueStatus, result: Fit) -> Fit:
    """Makes the result Unknown if a flavor that is not known could change it by tolerating the nodes' taints."""
    hoped = fit.check(cluster, on_any_flavor(view))
    if hoped.placeable == result.placeable and [p.verdict for p in hoped.problems] == [
        p.verdict for p in result.problems
    ]:
        return result
    if any(problem.verdict in _NO_NODE for problem in hoped.problems):
        return hoped
    message = f"it fits only if a flavor of LocalQueue {queue_status.queue} tolerates the nodes' taints"
    doubts = [] if queue_status.outlook == "Never" else [Problem(Reason.IncompleteData, message, "Unknown")]
    return Fit([None] * len(view.groups), doubts)


def _on_flavors(cluster: Cluster, view: View, problems: list[Problem]) -> Iterator[Problem]:
    flavors = {item.key.name: item for group in view.groups for part in group.flavored for item in part.flavors}
    lead = f"on flavor {words.listed(sorted(flavors))}: " if flavors else ""
    yield from (item._replace(message=lead + item.message) if item.verdict in _NO_NODE else item for item in problems)
    yield from (found for flavor in flavors.values() for found in flavor_without_nodes(cluster, flavor))


def flavor_without_nodes(cluster: Cluster, flavor: ResourceFlavor) -> Iterator[Problem]:
    if cluster.nodes and not cluster.nodes.with_labels(flavor.labels) and not cluster.gaps(NODE):
        message = f"flavor {flavor.key.name} matches no node: none has {words.labels_text(flavor.labels)}"
        yield Problem(Reason.FlavorWithoutNodes, message)


def idle_quota(queue_status: QueueStatus, problems: list[Problem]) -> Iterator[Problem]:
    """Reports quota that is held for pods that cannot run.

    Kueue counts an admitted workload as running, even while its pods are refused or find no node.
    """
    if queue_status.without_quota or not any(problem.verdict not in ("Ok", "Unknown") for problem in problems):
        return
    if usage := total_usage(part.outcome.usage for part in queue_status.parts):
        holds = f"it holds {words.usage_text(usage)} in ClusterQueue {queue_status.cluster_queue}"
        yield Problem(Reason.QuotaHeldIdle, f"{holds}, though not all its pods can run")
