"""All queues of a cluster, with what they hold, what waits in them, and what Kueue will do next."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from functools import cached_property, partial
from typing import NamedTuple

from msgspec.structs import replace

from footprint.admission.records import LIMIT_RANGE, LimitRange
from footprint.core.effort import OPERATOR_BUDGET, PLUGIN_BUDGET
from footprint.core.state.changes import NODES, ROOM, Topic
from footprint.core.state.cluster import Cluster
from footprint.kueue import requests, tree
from footprint.kueue.admission import Queues
from footprint.kueue.forecast import Forecast
from footprint.kueue.indexes import DEADLINES, UnreadableWorkloads, Unsubmitted
from footprint.kueue.records import (
    GROUP,
    KUEUE_WORKLOAD,
    LOCAL_QUEUE,
    ClusterQueue,
    KueueWorkload,
    LocalQueue,
    UnreadableWorkload,
    Usage,
    reserved_in,
    waiting_in,
)
from footprint.kueue.results import Entry, UnknownTurn, queue_order
from footprint.kueue.setup import Setup
from footprint.kueue.timeline import Timeline, end_of
from footprint.kueue.topology import TopologyNodes
from footprint.kueue.tree import QuotaNode
from footprint.kueue.webhook import handover_of
from footprint.workloads.grouping import view_of

# Changes with any queue or Kueue Workload. It moves with the cluster, so its readers are refreshed at a bounded rate.
QUEUES = Topic(GROUP, "*", "", "queues")

_WORK_PER_QUEUE = 50
_SHORT_LINE = 20  # entries in one cohort tree


class Reserved(NamedTuple):
    kueue_workloads: list[KueueWorkload]
    usage: Usage
    workloads: int  # those that are not known too


class ClusterQueues:
    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.setup = setup = Setup(cluster)
        self.budget = OPERATOR_BUDGET if cluster.settings.stores_reports else PLUGIN_BUDGET
        self.lines: dict[str, list[Entry]] = {}  # by ClusterQueue
        self.shut_out = Counter[str]()  # by ClusterQueue, the Workloads that it is closed to
        self.unaccounted: set[str] = set()  # the ClusterQueues where a Workload of which nothing can be read may be
        self._read_lines()
        self.reserved = {name: _reserved(cluster, queue) for name, queue in setup.queues.items()}
        self._add_unreadable()
        # These are looked at only when a workload asks, so say now that they may be.
        for topic in (DEADLINES, NODES, ROOM) if setup.flavors.topologies else (DEADLINES,):
            cluster.tracker.read(topic)
        self._empty_tree = tree.build(setup.queues.values(), setup.cohorts)
        self._contests = {name: contest for contest in self._find_contests() for name in contest.names}

    def contest(self, cluster_queue: str) -> "Contest":
        return self._contests[cluster_queue]

    def present(self, names: Collection[str]) -> Queues:
        """Builds the state of some ClusterQueues, with what is reserved now."""
        setup = self.setup
        nodes = tree.build([setup.queues[name] for name in names], setup.cohorts)
        for name, node in nodes.items():
            node.use(self.reserved[name].usage)
            if not setup.closed(name):  # Kueue preempts nothing in an inactive queue
                node.hold(self.reserved[name].kueue_workloads)
        return self._state(nodes, names, emptied=False)

    def emptied(self, names: Collection[str]) -> Queues:
        return self._state(self._empty_tree, names, emptied=True)

    def holders(self, names: Collection[str]) -> list[KueueWorkload]:
        return [item for name in names for item in self.reserved[name].kueue_workloads]

    def _state(self, nodes: Mapping[str, QuotaNode], names: Collection[str], *, emptied: bool) -> Queues:
        cluster, setup = self.cluster, self.setup
        on_nodes = TopologyNodes(cluster, setup.flavors, self.holders(names), emptied=emptied)
        return Queues(nodes, on_nodes, setup.flavors, setup.strategies, cluster.effort)

    def _read_lines(self) -> None:
        cluster, merged = self.cluster, set[str]()  # the ClusterQueues that several LocalQueues lead to
        for local in cluster.objects(LocalQueue, LOCAL_QUEUE):
            route = self.setup.route(local.key.namespace, local.key.name)
            if route.name in self.setup.queues:
                line = cluster.cached((_line, local), partial(_line, cluster, local))
                if route.closed:
                    self.shut_out[route.name] += sum(entry.copies for entry in line)
                else:
                    merged.update([route.name] if route.name in self.lines else ())
                    self.lines.setdefault(route.name, []).extend(line)
        for name in merged:
            self.lines[name].sort(key=queue_order)

    def _add_unreadable(self) -> None:
        """Counts what can be told of the Workloads that cannot be read."""
        cluster, setup = self.cluster, self.setup
        for obj in cluster.index(UnreadableWorkloads).all():
            namespace = obj.key.namespace
            if not isinstance(obj, UnreadableWorkload):
                reached = {local.cluster_queue for local in cluster.objects(LocalQueue, LOCAL_QUEUE, namespace)}
                self.unaccounted |= reached & setup.queues.keys() or setup.queues.keys()
            elif seen := self.reserved.get((rest := obj.rest).cluster_queue):
                usage = tree.total_usage([seen.usage, rest.usage])
                self.reserved[rest.cluster_queue] = Reserved([*seen.kueue_workloads, rest], usage, seen.workloads + 1)
            elif rest.is_queued and not rest.cluster_queue and (route := setup.route(namespace, rest.queue)).queue:
                line, top = self.lines.get(route.name, []), cluster.ownership.top(obj.key)
                if not route.closed and all(entry.key != top for entry in line):  # or else its job stands in for it
                    entry = requests.entry_of(cluster, rest, route.name)
                    is_unreadable = any(item.charge is None for item in rest.asked)
                    insort(line, replace(entry, is_unreadable=is_unreadable), key=queue_order)
                    self.lines[route.name] = line
        sees_all = cluster.is_watched(KUEUE_WORKLOAD)
        for name, queue in setup.queues.items():
            seen = self.reserved[name]
            if name in self.unaccounted or not (sees_all or seen.workloads >= queue.reserving_workloads > 0):
                self.reserved[name] = _with_status(seen, queue)

    def _find_contests(self) -> Iterator["Contest"]:
        flavors, members = self.setup.flavors, dict[QuotaNode | None, list[str]]()
        on_topology = {
            self._empty_tree[name].root
            for name, queue in self.setup.queues.items()
            if flavors.topologies and flavors.with_topology(queue.flavors)
        }
        for name, node in self._empty_tree.items():
            members.setdefault(None if node.root in on_topology else node.root, []).append(name)
        return (Contest(self, names) for names in members.values())


class Contest:
    """ClusterQueues whose Workloads compete: those of one cohort tree, or of all trees that place by topology.

    Each is worked out when it is first asked about, on a work budget of its own.
    """

    def __init__(self, queues: ClusterQueues, names: list[str]) -> None:
        self._queues, self.names = queues, names
        self._lines = {name: queues.lines[name] for name in names if name in queues.lines}
        self._length = sum(map(len, self._lines.values()))

    @cached_property
    def forecast(self) -> Forecast:
        queues, names = self._queues, self.names
        in_doubt = any(name in queues.unaccounted and queues.setup.queues[name].reserved is None for name in names)
        doubt = UnknownTurn("Unreadable") if in_doubt else None
        return Forecast(queues.present(names), queues.emptied(names), self._lines, queues.budget, doubt)

    def including(self, entries: list[Entry]) -> "Contest":
        """Returns the contest that some entries take part in.

        Those that are in no line yet, such as a CronJob's next run, are added to a copy.
        """
        if not (added := [entry for entry in entries if not self._has(entry)]):
            return self
        name, result = added[0].request.cluster_queue, Contest(self._queues, self.names)
        self._queues.cluster.effort.spend(self._length + _WORK_PER_QUEUE * len(self.names))
        result._lines = self._lines | {name: sorted([*self._lines.get(name, ()), *added], key=queue_order)}
        return result

    def is_near_the_front(self, entry: Entry) -> bool:
        """Whether an entry's report may hold figures that move with each admission.

        Only a few entries' may, so that it is cheap to rewrite them all.
        """
        return self._length <= _SHORT_LINE or self.forecast.position(entry) == 1

    def position(self, entry: Entry) -> int | None:
        """Returns an entry's place among those that wait in its ClusterQueue, where Kueue's order is known."""
        is_known = self._knows_order(entry.request.cluster_queue) and not self.forecast.doubt
        return self.forecast.position(entry) if is_known else None

    def starts_by(self, entry: Entry) -> float | None:
        """Returns when an entry starts if every job uses all of its time limit, where that can be told."""
        return self._timeline.start_of(entry) if self._timeline else None

    @cached_property
    def _timeline(self) -> Timeline | None:
        queues = self._queues
        holders = queues.holders(self.names)
        sees_all = len(holders) == sum(queues.reserved[name].workloads for name in self.names)
        if self.forecast.doubt or not (sees_all and all(map(self._knows_order, self.names))):
            return None
        if all(end_of(queues.cluster, item) is None for item in holders):
            return None
        return Timeline(queues.cluster, queues.present(self.names), self._lines, holders, queues.budget // 3)

    def _knows_order(self, name: str) -> bool:
        cluster, queue = self._queues.cluster, self._queues.setup.queues[name]
        seen = sum(entry.copies for entry in self._lines.get(name, ())) + self._queues.shut_out[name]
        sees_all = not cluster.is_partly_seen(KUEUE_WORKLOAD) and (
            cluster.is_watched(KUEUE_WORKLOAD) or seen >= queue.pending_workloads
        )
        return sees_all and not queue.usage_based and name not in self._queues.unaccounted

    def _has(self, entry: Entry) -> bool:
        line = self._lines.get(entry.request.cluster_queue, [])
        index = bisect_left(line, queue_order(entry), key=queue_order)
        return index < len(line) and line[index].id == entry.id


def queues_of(cluster: Cluster) -> ClusterQueues:
    return cluster.tracker.summarized(QUEUES, partial(ClusterQueues, cluster))


def _line(cluster: Cluster, local: LocalQueue) -> list[Entry]:
    namespace, name = local.key.namespace, local.key.name
    cluster.objects(LimitRange, LIMIT_RANGE, namespace)  # a view depends on them, and records no read
    waiting = cluster.indexed(KueueWorkload, KUEUE_WORKLOAD, waiting_in(name), namespace)
    line = [requests.entry_of(cluster, item, local.cluster_queue) for item in waiting if item.is_queued]
    for key in cluster.index(Unsubmitted).in_queue(namespace, name):
        if (view := view_of(cluster, key)) and (handover := handover_of(cluster, view)) and not handover.fault:
            units = requests.unsubmitted_units(cluster, view, handover)
            submission = requests.submission_of(cluster, view, units, local.cluster_queue)
            line += submission.entries if handover.queue == name and not submission.held else ()
    return sorted(line, key=queue_order)


def _with_status(seen: Reserved, queue: ClusterQueue) -> Reserved:
    """Adds what the Workloads that are not known hold, as the ClusterQueue's status tells it."""
    usage = seen.usage | {key: max(amount, seen.usage.get(key, 0)) for key, amount in (queue.reserved or {}).items()}
    return Reserved(seen.kueue_workloads, usage, max(seen.workloads, queue.reserving_workloads))


def _reserved(cluster: Cluster, queue: ClusterQueue) -> Reserved:
    def read() -> Reserved:
        found = cluster.indexed(KueueWorkload, KUEUE_WORKLOAD, reserved_in(queue.key.name))
        return Reserved(found, tree.total_usage(item.usage for item in found), len(found))

    return cluster.cached((_reserved, queue.key.name), read)
