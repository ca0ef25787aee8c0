"""The findings of `queues`: quota that is closed, held idle, or more than the nodes can give."""

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Key
from footprint.core.resources import show
from footprint.kueue import queue_obstacles as words
from footprint.kueue.records import FlavorResource, KueueWorkload, Usage
from footprint.kueue.results import Closed

OTHERS_UNSEEN = Problem(
    Reason.IncompleteData, "other namespaces' Workloads are not read, so what waits there is left out"
)


def closed_queue(name: str, fault: Closed) -> Problem:
    return Problem(Reason.NeverAdmitted, words.closed(fault, name))


def unseen_flavor(name: str) -> Problem:
    return Problem(Reason.IncompleteData, f"ResourceFlavor {name} is not known")


def undecided_queue(name: str) -> Problem:
    return Problem(Reason.IncompleteData, f"it is not known which Workloads start next in ClusterQueue {name}")


def idle_workload(top: Key, kueue_workload: KueueWorkload, usage: Usage, unplaced: int, not_created: int) -> Problem:
    counts = ((unplaced, "with no node"), (not_created, "not created"))
    states = " and ".join(f"{count} {state}" for count, state in counts if count)
    holds = f"{top} holds {words.usage_text(usage)} in ClusterQueue {kueue_workload.cluster_queue}"
    return Problem(Reason.QuotaHeldIdle, f"{holds} for pods that do not run: {states}")


def quota_above_nodes(quota: FlavorResource, nominal: int, allocatable: int) -> Problem:
    promised, real = (show(quota.resource, amount) for amount in (nominal, allocatable))
    message = f"the queues' nominal quota for flavor {quota.flavor} is {promised} {quota.resource}"
    return Problem(Reason.QuotaAboveNodes, f"{message}, but its nodes can give {real}")
