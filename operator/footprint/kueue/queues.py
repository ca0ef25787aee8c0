"""All queues of a cluster, with what they hold, what waits in them, and what Kueue will do next."""

from collections import Counter
from functools import partial
from typing import NamedTuple

from footprint.admission.records import LIMIT_RANGE, LimitRange
from footprint.core.state.changes import NODES, ROOM, Topic
from footprint.core.state.cluster import Cluster
from footprint.kueue import requests, tree
from footprint.kueue.forecast import Forecast, Queues, queue_order
from footprint.kueue.records import (
    GROUP,
    KUEUE_WORKLOAD,
    LOCAL_QUEUE,
    ClusterQueue,
    KueueWorkload,
    LocalQueue,
    Usage,
    reserved_in,
    waiting_in,
)
from footprint.kueue.results import Entry
from footprint.kueue.setup import Setup
from footprint.kueue.topology import TopologyNodes
from footprint.kueue.tree import QuotaNode
from footprint.kueue.unsubmitted import Unsubmitted
from footprint.workloads.grouping import view_of

# Changes with any queue or Kueue Workload. It moves with the cluster, so its readers are refreshed at a bounded rate.
QUEUES = Topic(GROUP, "*", "", "queues")

# Of a stored workload whose pods are not being created. More would let one such workload slow every forecast.
_MAX_STORED_PARTS = 50
_SHORT_LINE = 20  # entries in one cohort tree


class Reserved(NamedTuple):
    kueue_workloads: list[KueueWorkload]
    usage: Usage
    workloads: int  # those that are not known too


class ClusterQueues:
    def __init__(self, cluster: Cluster) -> None:
        self.setup = setup = Setup(cluster)
        self.lines: dict[str, list[Entry]] = {}  # by ClusterQueue
        self.shut_out = Counter[str]()  # by ClusterQueue, the entries that it is closed to
        merged = set[str]()  # those that several LocalQueues lead to
        for local in cluster.objects(LocalQueue, LOCAL_QUEUE):
            route = setup.route(local.key.namespace, local.key.name)
            if route.name in setup.queues:
                line = cluster.cached((_line, local), partial(_line, cluster, local))
                if route.closed:
                    self.shut_out[route.name] += len(line)
                else:
                    merged.update([route.name] if route.name in self.lines else ())
                    self.lines.setdefault(route.name, []).extend(line)
        for name in merged:
            self.lines[name].sort(key=queue_order)

        self.reserved = {name: _with_unseen(cluster, queue) for name, queue in setup.queues.items()}
        if setup.flavors.topologies:  # the forecast looks at the nodes only when it is asked, so say now that it may
            cluster.tracker.read(NODES)
            cluster.tracker.read(ROOM)
        kueue_workloads = [
            kueue_workload for reserved in self.reserved.values() for kueue_workload in reserved.kueue_workloads
        ]
        now, empty = self.present_tree(), tree.build(setup.queues.values(), setup.cohorts)
        self.forecast = Forecast(
            Queues(now, TopologyNodes(cluster, setup.flavors, kueue_workloads, emptied=False)),
            Queues(empty, TopologyNodes(cluster, setup.flavors, kueue_workloads, emptied=True)),
            setup.flavors,
            self.lines,
        )
        self._roots = {name: node.root for name, node in empty.items()}
        self._waiting = Counter[QuotaNode]()
        for name, line in self.lines.items():
            self._waiting[self._roots[name]] += len(line)

    def present_tree(self) -> dict[str, QuotaNode]:
        """Each ClusterQueue's node, with what is reserved now."""
        nodes = tree.build(self.setup.queues.values(), self.setup.cohorts)
        for name, node in nodes.items():
            node.use(self.reserved[name].usage)
            if not self.setup.closed(name):  # Kueue preempts nothing in an inactive queue
                node.hold(self.reserved[name].kueue_workloads)
        return nodes

    def is_near_the_front(self, entry: Entry) -> bool:
        """Whether an entry's report may hold figures that move with each admission.

        Only a few entries' may, so that it is cheap to rewrite them all.
        """
        return self._waiting[self._roots[entry.request.cluster_queue]] <= _SHORT_LINE or self.forecast.is_head(entry)


def queues_of(cluster: Cluster) -> ClusterQueues:
    return cluster.tracker.summarized(QUEUES, partial(ClusterQueues, cluster))


def _line(cluster: Cluster, local: LocalQueue) -> list[Entry]:
    namespace, name = local.key.namespace, local.key.name
    cluster.objects(LimitRange, LIMIT_RANGE, namespace)  # a view depends on them, and records no read
    waiting = cluster.indexed(KueueWorkload, KUEUE_WORKLOAD, waiting_in(name), namespace)
    line = [requests.entry_of(cluster, item, local.cluster_queue) for item in waiting if item.is_queued]
    for key in cluster.index(Unsubmitted).in_queue(namespace, name):
        if view := view_of(cluster, key):
            units = requests.unsubmitted_units(cluster, view)
            entries = requests.submission_of(cluster, view, units, local.cluster_queue).entries
            line += entries[:_MAX_STORED_PARTS] if view.subject.uid else entries
    return sorted(line, key=queue_order)


def _with_unseen(cluster: Cluster, queue: ClusterQueue) -> Reserved:
    """Returns what is reserved in a ClusterQueue.

    Where not all Workloads are known, the ClusterQueue's status says how much the others hold.
    """
    name = queue.key.name
    seen = cluster.cached((_reserved, name), partial(_reserved, cluster, name))
    if cluster.is_watched(KUEUE_WORKLOAD) or len(seen.kueue_workloads) >= queue.reserving_workloads > 0:
        return seen
    usage = seen.usage | {key: max(amount, seen.usage.get(key, 0)) for key, amount in queue.reserved.items()}
    return Reserved(seen.kueue_workloads, usage, max(seen.workloads, queue.reserving_workloads))


def _reserved(cluster: Cluster, cluster_queue: str) -> Reserved:
    kueue_workloads = cluster.indexed(KueueWorkload, KUEUE_WORKLOAD, reserved_in(cluster_queue))
    return Reserved(
        kueue_workloads,
        tree.total_usage(kueue_workload.usage for kueue_workload in kueue_workloads),
        len(kueue_workloads),
    )
