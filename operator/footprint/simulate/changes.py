"""The changes that `settle` plays. Each begins when nothing moves after the one before."""

from collections.abc import Iterable
from typing import NamedTuple

from footprint.autoscaling.nodes.new_nodes import NodeTemplate
from footprint.core.model import Key, Pod
from footprint.kueue.records import ClusterQueue, LocalQueue


class Resume(NamedTuple):
    """What is unfinished in the snapshot goes on: these workloads seek their pods, and these pods terminate."""

    workloads: tuple[Key, ...]
    terminating: tuple[Pod, ...]


class Update(NamedTuple):
    """A top-level workload whose record has been added, changed or scaled."""

    workload: Key
    outdated: frozenset[Key] = frozenset()  # the pods that its new template replaces
    previous: Pod | None = None  # the next pod of its former template
    replicas: int | None = None  # it is scaled up to so many, whatever its record says
    ignores_queue: bool = False  # it starts even if it is suspended, or waits in a queue


class Release(NamedTuple):
    """The controllers of some workloads learn of their updates, in quick succession. `apply.apply` makes it."""

    updates: tuple[Update, ...]


class DeletePods(NamedTuple):
    """Pods are deleted, whatever their budgets say."""

    pods: tuple[Key, ...]


class Evict(NamedTuple):
    """Pods are evicted, as far as their budgets allow."""

    pods: tuple[Key, ...]


class DrainQueue(NamedTuple):
    """Kueue evicts all that a queue has admitted."""

    queue: ClusterQueue | LocalQueue


class Cordon(NamedTuple):
    nodes: tuple[str, ...]


class Uncordon(NamedTuple):
    nodes: tuple[str, ...]


class AddNodes(NamedTuple):
    templates: tuple[NodeTemplate, ...]


class Drain(NamedTuple):
    """Nodes are cordoned, drained and deleted.

    If a budget holds up a drain that is a `step` of several, the play ends there. Otherwise the nodes go all the same.
    """

    nodes: tuple[str, ...]
    step: str = ""


class LoseNodes(NamedTuple):
    """Nodes die with their pods. No autoscaler adds a node that has the `domain`, which is a label and its value."""

    nodes: tuple[str, ...]
    domain: tuple[str, str] | None = None


Change = Resume | Release | DeletePods | Evict | DrainQueue | Cordon | Uncordon | AddNodes | Drain | LoseNodes


def updates_in(changes: Iterable[Change]) -> dict[Key, Update]:
    """The last update of each workload that the changes release."""
    return {each.workload: each for change in changes if isinstance(change, Release) for each in change.updates}
