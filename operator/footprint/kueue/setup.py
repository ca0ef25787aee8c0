"""The queues as they are configured: where each LocalQueue leads, and which are closed."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.core.model import Namespace
from footprint.core.model.context import NAMESPACE_NAME_LABEL
from footprint.core.model.kind import NAMESPACE, ApiResource
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.kueue.flavors import Flavors
from footprint.kueue.records import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    LOCAL_QUEUE,
    TOPOLOGY,
    AdmissionCheck,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    Topology,
)
from footprint.kueue.results import Closed, Unseen
from footprint.kueue.tree import cohorts_above

# After quota is reserved, these controllers provide the nodes: by autoscaling, or on another cluster.
_PROVIDE_NODES = ("kueue.x-k8s.io/provisioning-request", "kueue.x-k8s.io/multikueue")


class Route(NamedTuple):
    """Where a LocalQueue leads. With neither `queue` nor `closed`, that is not known."""

    name: str = ""  # of the ClusterQueue
    queue: ClusterQueue | None = None
    closed: Closed | None = None
    unseen: tuple[Unseen, ...] = ()


class Setup:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.queues = {obj.key.name: obj for obj in cluster.objects(ClusterQueue, CLUSTER_QUEUE)}
        self.cohorts = {obj.key.name: obj for obj in cluster.objects(Cohort, COHORT)}
        self.checks = {obj.key.name: obj for obj in cluster.objects(AdmissionCheck, ADMISSION_CHECK)}
        self.flavors = Flavors(
            {obj.key.name: obj for obj in cluster.objects(ResourceFlavor, FLAVOR)},
            {obj.key.name: obj for obj in cluster.objects(Topology, TOPOLOGY)},
            cluster.settings.kueue.ignore_undeclared,
            frozenset(pair for queue in self.queues.values() for pair in self._provisioned(queue)),
        )
        self._faults = {name: list(self._faults_of(queue)) for name, queue in self.queues.items()}

    def closed(self, cluster_queue: str) -> Closed | None:
        return next((fault for fault in self._faults[cluster_queue] if isinstance(fault, Closed)), None)

    def route(self, namespace: str, local_queue: str) -> Route:
        cluster = self._cluster
        local = cluster.find(LocalQueue, LOCAL_QUEUE, local_queue, namespace)
        if local is None:
            return _dead_end("", self._absent(LOCAL_QUEUE, Closed("LocalQueueMissing", local_queue), namespace))
        name = local.cluster_queue
        if local.stopped:
            return Route(name, closed=Closed("LocalQueueStopped", local_queue))
        if (queue := self.queues.get(name)) is None:
            return _dead_end(name, self._absent(CLUSTER_QUEUE, Closed("ClusterQueueMissing", name)))
        faults = [*self._faults[name], *self._namespace_faults(queue, namespace)]
        closed = next((fault for fault in faults if isinstance(fault, Closed)), None)
        return Route(name, queue, closed, tuple(fault for fault in faults if isinstance(fault, Unseen)))

    def _absent(self, resource: ApiResource, missing: Closed, namespace: str = "") -> Closed | Unseen:
        cluster = self._cluster
        is_missing = cluster.knows_all(resource, namespace) and not cluster.gaps(resource, namespace, missing.name)
        return missing if is_missing else Unseen(resource, missing.name)

    def _faults_of(self, queue: ClusterQueue) -> Iterator[Closed | Unseen]:
        name, flavors = queue.key.name, self.flavors
        if queue.terminating:
            yield Closed("ClusterQueueTerminating", name)
        if queue.stopped:
            yield Closed("ClusterQueueStopped", name)
        above = cohorts_above(queue.cohort, self.cohorts)
        if above is None:
            yield Closed("CohortCycle", queue.cohort)
        # A cohort needs no object, so only one that could not be read is in doubt.
        yield from (Unseen(COHORT, cohort) for cohort in above or () if self._cluster.gaps(COHORT, name=cohort))
        for flavor in queue.flavors:
            if flavor not in flavors.by_name:
                yield self._absent(FLAVOR, Closed("FlavorMissing", flavor))
            elif (topology := flavors.by_name[flavor].topology) and topology not in flavors.topologies:
                yield self._absent(TOPOLOGY, Closed("TopologyMissing", topology))
        for rule in queue.checks:
            if rule.name not in self.checks:
                yield self._absent(ADMISSION_CHECK, Closed("CheckMissing", rule.name))
            elif self.checks[rule.name].inactive:
                yield Closed("CheckInactive", rule.name)

    def _namespace_faults(self, queue: ClusterQueue, namespace: str) -> Iterator[Closed | Unseen]:
        if queue.namespaces is None:
            yield Closed("NoNamespaceSelector", queue.key.name)
        elif queue.namespaces:
            known = self._cluster.find(Namespace, NAMESPACE, namespace)
            if known is None and any(rule.key != NAMESPACE_NAME_LABEL for rule in queue.namespaces):
                yield Unseen(NAMESPACE, namespace)
            elif not scheduler.matches(queue.namespaces, known.labels if known else {NAMESPACE_NAME_LABEL: namespace}):
                yield Closed("NamespaceNotSelected", queue.key.name)

    def _provisioned(self, queue: ClusterQueue) -> Iterator[tuple[str, str]]:
        for rule in queue.checks:
            if provides_nodes(self.checks.get(rule.name)):
                yield from ((queue.key.name, flavor) for flavor in rule.flavors or queue.flavors)


def provides_nodes(check: AdmissionCheck | None) -> bool:
    return check is not None and check.controller in _PROVIDE_NODES


def _dead_end(name: str, fault: Closed | Unseen) -> Route:
    return Route(name, closed=fault) if isinstance(fault, Closed) else Route(name, unseen=(fault,))
