"""The queues as they are configured: where each LocalQueue leads, and which are closed."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.core.model import Namespace, Selector
from footprint.core.model.context import NAMESPACE_NAME_LABEL
from footprint.core.model.kind import NAMESPACE, ApiResource
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.kueue.charges import FAIR_STRATEGIES
from footprint.kueue.flavors import Flavors
from footprint.kueue.records import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    LOCAL_QUEUE,
    TOPOLOGY,
    AdmissionCheck,
    CheckRule,
    ClusterQueue,
    Cohort,
    LocalQueue,
    ResourceFlavor,
    Topology,
)
from footprint.kueue.results import Closed, UnseenObject
from footprint.kueue.tree import cohorts_above

# After quota is reserved, these controllers provide the nodes: by autoscaling, or on another cluster.
_PROVISIONING, _MULTIKUEUE = "kueue.x-k8s.io/provisioning-request", "kueue.x-k8s.io/multikueue"


class Route(NamedTuple):
    """Where a LocalQueue leads. With neither `queue` nor `closed`, that is not known."""

    name: str = ""  # of the ClusterQueue
    queue: ClusterQueue | None = None
    closed: Closed | None = None
    unseen: tuple[UnseenObject, ...] = ()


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
        settings = cluster.settings.kueue
        # Kueue gives a ClusterQueue's status a share only with fair sharing, and does not say by which strategies.
        shows_shares = any(queue.fair_sharing for queue in self.queues.values())
        self.strategies = settings.fair_strategies or (FAIR_STRATEGIES if shows_shares else ())
        self._faults = {name: list(self._faults_of(queue)) for name, queue in self.queues.items()}

    def closed(self, cluster_queue: str) -> Closed | None:
        return next((fault for fault in self._faults[cluster_queue] if isinstance(fault, Closed)), None)

    def route(self, namespace: str, local_queue: str, fault: Closed | UnseenObject | None = None) -> Route:
        """Follows a LocalQueue. `fault` is one that stops the workload before it gets there."""
        if fault:
            return _dead_end("", fault)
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
        return Route(name, queue, closed, tuple(fault for fault in faults if isinstance(fault, UnseenObject)))

    def _absent(self, resource: ApiResource, missing: Closed, namespace: str = "") -> Closed | UnseenObject:
        cluster = self._cluster
        is_missing = cluster.knows_all(resource, namespace) and not cluster.gaps(resource, namespace, missing.name)
        return missing if is_missing else UnseenObject(resource, missing.name)

    def _faults_of(self, queue: ClusterQueue) -> Iterator[Closed | UnseenObject]:
        name, flavors = queue.key.name, self.flavors
        if queue.terminating:
            yield Closed("ClusterQueueTerminating", name)
        if queue.stopped:
            yield Closed("ClusterQueueStopped", name)
        above = cohorts_above(queue.cohort, self.cohorts)
        if above is None:
            yield Closed("CohortCycle", queue.cohort)
        # A cohort needs no object, so only one that could not be read is in doubt.
        yield from (UnseenObject(COHORT, cohort) for cohort in above or () if self._cluster.gaps(COHORT, name=cohort))
        remote = self._checks_by(queue, _MULTIKUEUE)
        if len(remote) > 1:
            yield Closed("SeveralMultiKueueChecks", remote[1].name)
        elif remote and remote[0].flavors and set(remote[0].flavors) != set(queue.flavors):
            yield Closed("MultiKueueForSomeFlavors", remote[0].name)
        elif remote and self._checks_by(queue, _PROVISIONING):
            yield Closed("MultiKueueWithProvisioning", remote[0].name)
        for flavor in queue.flavors:
            if flavor not in flavors.by_name:
                yield self._absent(FLAVOR, Closed("FlavorMissing", flavor))
            elif (topology := flavors.by_name[flavor].topology) and topology not in flavors.topologies and not remote:
                yield self._absent(TOPOLOGY, Closed("TopologyMissing", topology))
        for rule in queue.checks:
            if rule.name not in self.checks:
                yield self._absent(ADMISSION_CHECK, Closed("CheckMissing", rule.name))
            elif self.checks[rule.name].inactive:
                yield Closed("CheckInactive", rule.name)

    def _namespace_faults(self, queue: ClusterQueue, namespace: str) -> Iterator[Closed | UnseenObject]:
        if queue.namespaces is None:
            yield Closed("NoNamespaceSelector", queue.key.name)
        elif (selected := selects_namespace(self._cluster, queue.namespaces, namespace)) is None:
            yield UnseenObject(NAMESPACE, namespace)
        elif not selected:
            yield Closed("NamespaceNotSelected", queue.key.name)

    def _checks_by(self, queue: ClusterQueue, controller: str) -> list[CheckRule]:
        known = {rule.name: rule for rule in queue.checks if rule.name in self.checks}
        return [rule for name, rule in known.items() if self.checks[name].controller == controller]

    def _provisioned(self, queue: ClusterQueue) -> Iterator[tuple[str, str]]:
        for rule in queue.checks:
            if provides_nodes(self.checks.get(rule.name)):
                yield from ((queue.key.name, flavor) for flavor in rule.flavors or queue.flavors)


def selects_namespace(cluster: Cluster, selector: Selector, namespace: str) -> bool | None:
    """Whether a selector matches a namespace, or None if that depends on labels that are not known."""
    if all(rule.key == NAMESPACE_NAME_LABEL for rule in selector):
        return scheduler.matches(selector, {NAMESPACE_NAME_LABEL: namespace})
    known = cluster.find(Namespace, NAMESPACE, namespace)
    return None if known is None else scheduler.matches(selector, known.labels)


def provides_nodes(check: AdmissionCheck | None) -> bool:
    return check is not None and check.controller in (_PROVISIONING, _MULTIKUEUE)


def _dead_end(name: str, fault: Closed | UnseenObject) -> Route:
    return Route(name, closed=fault) if isinstance(fault, Closed) else Route(name, unseen=(fault,))
