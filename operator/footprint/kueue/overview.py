"""The cohort trees with their quota, usage and waiting work, beside what the flavors' nodes really have."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from footprint.api.reasons import Problem
from footprint.core.model import Key, Workload
from footprint.core.model.kind import NODE
from footprint.core.resources import CPU, MEMORY, Sum, is_gpu
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.kueue.holdings import pods_of
from footprint.kueue.lineup import outcomes_in
from footprint.kueue.overview_findings import (
    OTHERS_UNSEEN,
    closed_queue,
    idle_workload,
    quota_above_nodes,
    undecided_queue,
    unseen_flavor,
)
from footprint.kueue.queued_fit import flavor_without_nodes
from footprint.kueue.queues import ClusterQueues, queues_of
from footprint.kueue.records import (
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    KUEUE_WORKLOAD,
    LOCAL_QUEUE,
    FlavorResource,
    KueueWorkload,
    ResourceFlavor,
    Usage,
)
from footprint.kueue.results import Outlook
from footprint.kueue.topology import usable_nodes
from footprint.kueue.tree import QuotaNode, total_usage
from footprint.workloads.fit import unseen_pods
from footprint.workloads.gaps import doubts_about


@dataclass(frozen=True, slots=True)
class QuotaUse:
    """One flavor's resource in a ClusterQueue, or summed over a cohort. Amounts are in nano-units."""

    flavor: str
    resource: str
    nominal: int
    used: int  # reserved by Workloads
    borrowed: int  # of `used`, what is beyond `nominal`
    waiting: int  # asked for by Workloads that can start, on the flavor that they would get
    idle: int  # of `used`, what is held for pods that are on no node


@dataclass(frozen=True, slots=True)
class Queue:
    """A ClusterQueue, or a cohort with all that is under it."""

    kind: str
    name: str
    quotas: list[QuotaUse]
    admitted: int  # Workloads that hold quota
    waiting: Counter[Outlook]  # Workloads that hold none
    children: list["Queue"] = field(default_factory=list)

    def walk(self, depth: int = 0) -> Iterator[tuple[int, "Queue"]]:
        """Yields this queue and all under it, each with its depth."""
        yield depth, self
        for child in self.children:
            yield from child.walk(depth + 1)


@dataclass(frozen=True, slots=True)
class FlavorSupply:
    """One flavor's resource: what all queues promise, and what its nodes have. Only usable nodes offer anything."""

    flavor: str
    resource: str
    nominal: int
    used: int
    nodes: int | None  # None, as are the next two, where no Node or no such flavor is known
    allocatable: int | None  # also None for a resource that is only a quota, and on no node
    free: int | None


@dataclass(frozen=True, slots=True)
class QueueOverview:
    trees: list[Queue]
    flavors: list[FlavorSupply]
    problems: list[Problem]
    doubts: list[Problem]  # why the figures may be partial
    subjects: dict[Problem, Key]  # for the problems that are about one workload


def overview(cluster: Cluster) -> QueueOverview:
    queues = queues_of(cluster)
    leaves = queues.present(queues.setup.queues).tree
    roots = sorted({node.root for node in leaves.values()}, key=lambda node: (node.queue is not None, node.name))
    survey = _Survey(cluster, queues)
    trees = [survey.queue(root) for root in roots]
    flavors = list(_supplies(cluster, queues, [quota for tree in trees for quota in tree.quotas]))
    named = sorted({item.flavor for item in flavors} & queues.setup.flavors.by_name.keys())
    problems = [
        *(closed_queue(name, fault) for name in leaves if (fault := queues.setup.closed(name))),
        *(found for name in named for found in flavor_without_nodes(cluster, queues.setup.flavors.get(name))),
        *_quota_above_nodes(flavors),
        *survey.idle_workloads,
    ]
    doubts = [
        doubt
        for resource in (CLUSTER_QUEUE, COHORT, FLAVOR, LOCAL_QUEUE, KUEUE_WORKLOAD, NODE)
        for doubt in doubts_about(cluster, resource)
    ]
    doubts += (undecided_queue(name) for name in leaves if name in queues.lines and queues.contest(name).forecast.doubt)
    if cluster.is_partly_seen(KUEUE_WORKLOAD) and not cluster.unlisted(KUEUE_WORKLOAD):
        doubts.append(OTHERS_UNSEEN)
    if not cluster.knows_all(FLAVOR):
        unseen = sorted({item.flavor for item in flavors}.difference(named))
        doubts += map(unseen_flavor, unseen)
    return QueueOverview(trees, flavors, problems, [*doubts, *unseen_pods(cluster)], survey.idle_workloads)


class _Survey:
    def __init__(self, cluster: Cluster, queues: ClusterQueues) -> None:
        self._cluster, self._queues = cluster, queues
        self.idle_workloads: dict[Problem, Key] = {}

    def queue(self, node: QuotaNode) -> Queue:
        nominal = {key: quota.nominal for key, quota in node.quotas.items()}
        if node.queue:
            return self._cluster_queue(node.name, nominal)
        children = [self.queue(child) for child in sorted(node.children, key=lambda child: child.name)]
        below = [quota for child in children for quota in child.quotas]
        quotas = _quotas(
            total_usage([nominal, *({_key(item): item.nominal} for item in below)]),
            total_usage({_key(item): item.used} for item in below),
            total_usage({_key(item): item.waiting} for item in below),
            total_usage({_key(item): item.idle} for item in below),
        )
        waiting = sum((child.waiting for child in children), Counter[Outlook]())
        return Queue(COHORT.kind, node.name, quotas, sum(child.admitted for child in children), waiting, children)

    def _cluster_queue(self, name: str, nominal: Usage) -> Queue:
        queues, reserved = self._queues, self._queues.reserved[name]
        waiting, asked = Counter[Outlook](), list[Usage]()
        for _, outcome, copies in outcomes_in(queues, name):
            if outcome:
                waiting[outcome.outlook] += copies
                asked.append({key: amount * copies for key, amount in outcome.usage.items()})
        waiting.update({"Never": shut_out} if (shut_out := queues.shut_out[name]) else {})
        idle = total_usage(self._idle(kueue_workload) for kueue_workload in reserved.kueue_workloads)
        quotas = _quotas(nominal, reserved.usage, total_usage(asked), idle)
        return Queue(CLUSTER_QUEUE.kind, name, quotas, reserved.workloads, waiting)

    def _idle(self, kueue_workload: KueueWorkload) -> Usage:
        """Returns the quota that a Kueue Workload holds for pods that are on no node.

        It is empty where the input says nothing of its pods.
        """
        cluster = self._cluster
        owner = cluster.get(kueue_workload.owner.key) if kueue_workload.owner else None
        if not (cluster.is_watched(POD, kueue_workload.key.namespace) or (owner and cluster.nodes)):
            return {}
        pods = pods_of(cluster, kueue_workload)
        unclaimed = [pod for pod in pods if pod.node]
        selectors = {item.name: item.selector for item in owner.plan.pod_sets} if isinstance(owner, Workload) else {}
        idle: list[Usage] = []
        lacking = 0
        for pod_set in sorted(kueue_workload.pod_sets, key=lambda item: -len(selectors.get(item.name, ()))):
            selector = selectors.get(pod_set.name)
            own = [
                pod
                for pod in unclaimed
                if (pod.role.name == pod_set.name if pod.role else not selector or pod.all_labels.include(selector))
            ]
            taken = {pod.key for pod in own[: pod_set.count]}
            unclaimed = [pod for pod in unclaimed if pod.key not in taken]
            lacking += (missing := pod_set.count - len(taken))
            idle.append(
                {
                    FlavorResource(flavor, name): pod_set.charge.get(name, 0) * missing
                    for name, flavor in pod_set.flavors.items()
                }
            )
        usage = {key: amount for key, amount in total_usage(idle).items() if amount}
        if usage:
            unplaced = min(sum(not pod.node for pod in pods), lacking)
            top = cluster.ownership.top(kueue_workload.key)
            self.idle_workloads[idle_workload(top, kueue_workload, usage, unplaced, lacking - unplaced)] = top
        return usage


def _key(quota: QuotaUse) -> FlavorResource:
    return FlavorResource(quota.flavor, quota.resource)


def _quotas(nominal: Usage, used: Usage, waiting: Usage, idle: Usage) -> list[QuotaUse]:
    quotas = []
    for key in sorted(nominal.keys() | used.keys()):
        has, uses = nominal.get(key, 0), used.get(key, 0)
        quotas.append(QuotaUse(*key, has, uses, max(uses - has, 0), waiting.get(key, 0), idle.get(key, 0)))
    return quotas


def _supplies(cluster: Cluster, queues: ClusterQueues, quotas: list[QuotaUse]) -> Iterator[FlavorSupply]:
    nominal = total_usage({_key(item): item.nominal} for item in quotas)
    used = total_usage({_key(item): item.used} for item in quotas)
    known = queues.setup.flavors.by_name if cluster.nodes else {}
    on_nodes = {name: _on_nodes(cluster, known[name]) for name in {key.flavor for key in nominal} & known.keys()}
    for key in sorted(nominal):
        if key.flavor not in on_nodes:
            yield FlavorSupply(*key, nominal[key], used[key], None, None, None)
            continue
        nodes, allocatable, free = on_nodes[key.flavor]
        if key.resource in (CPU, MEMORY) or is_gpu(key.resource) or cluster.nodes.lists(key.resource):
            yield FlavorSupply(
                *key, nominal[key], used[key], nodes, allocatable.get(key.resource, 0), free.get(key.resource, 0)
            )
        else:
            yield FlavorSupply(*key, nominal[key], used[key], nodes, None, None)


def _on_nodes(cluster: Cluster, flavor: ResourceFlavor) -> tuple[int, Sum, Sum]:
    """How many nodes the flavor has, what they have allocatable, and what is free on them."""
    nodes, allocatable, free = cluster.nodes, Sum(), Sum()
    matching = nodes.with_labels(flavor.labels)
    for name in nodes.names(usable_nodes(cluster, flavor)):
        offered, reserved = nodes.known(name).allocatable, cluster.loads.on(name).reserved
        allocatable.add(offered)
        free.add({resource: max(amount - reserved.get(resource, 0), 0) for resource, amount in offered.items()})
    return matching.bit_count(), allocatable, free


def _quota_above_nodes(flavors: list[FlavorSupply]) -> Iterator[Problem]:
    for item in flavors:
        if item.nodes and item.allocatable is not None and item.nominal > item.allocatable:
            yield quota_above_nodes(FlavorResource(item.flavor, item.resource), item.nominal, item.allocatable)
