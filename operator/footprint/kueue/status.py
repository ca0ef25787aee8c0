"""Where one workload stands with Kueue, and what admission does to its pods."""

import dataclasses
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple, get_args

from msgspec.structs import replace

from footprint.core.model import NO_LABELS, Key, Labels, Placement, PodSpec, Toleration
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.state.cluster import Cluster
from footprint.kueue import charges as kueue_charges
from footprint.kueue import requests
from footprint.kueue.queues import queues_of
from footprint.kueue.records import (
    ADMISSION_CHECK,
    FLAVOR,
    AdmissionCheck,
    BookedPodSet,
    ClusterQueue,
    KueueWorkload,
    OutOfQueue,
    ResourceFlavor,
)
from footprint.kueue.results import (
    AdmissionOutcome,
    Closed,
    Entry,
    NoDomain,
    Outlook,
    PodSetAssignment,
    PodSetRequest,
    UnknownTurn,
    UnseenObject,
    queue_order,
)
from footprint.kueue.setup import provides_nodes
from footprint.kueue.webhook import Handover, handover_of
from footprint.workloads.grouping import view_of
from footprint.workloads.shape import Shape
from footprint.workloads.view import Flavored, Group, View

_MAX_WAITING_PARTS = 1000  # that are listed for one entry; all others share their outcome
_TOLERATES_ALL = ResourceFlavor(key=Key(*FLAVOR.id, "", ""), tolerations=(Toleration(operator="Exists"),))
_OUTLOOKS: tuple[Outlook, ...] = get_args(Outlook)


class Part(NamedTuple):
    """One Kueue Workload of a workload, whether it exists or not."""

    outcome: AdmissionOutcome
    kueue_workload: KueueWorkload | None = None
    entry: Entry | None = None  # None where it has quota, or never reaches a ClusterQueue

    @property
    def has_quota(self) -> bool:
        return bool(self.kueue_workload and self.kueue_workload.cluster_queue)


@dataclass(slots=True)
class QueueStatus:
    """Where a workload stands with Kueue: its queues, and the outcome for each of its Kueue Workloads."""

    queue: str
    cluster_queue: str = ""
    policy: ClusterQueue | None = None  # where some part waits
    parts: list[Part] = field(default_factory=list)
    unjudged: int = 0  # parts without quota whose outcome is not known
    unlisted: int = 0  # parts that wait as the last of `parts` does, and are too many to list
    undecided: UnknownTurn | None = None
    unseen: list[UnseenObject] = field(default_factory=list)
    checks: list[str] = field(default_factory=list)  # admission checks that are still to pass
    awaits_nodes: bool = False  # one of them provides its nodes
    near_the_front: bool = True
    position: int | None = None  # of its first part that waits
    starts_by: float | None = None  # of its last

    @property
    def worst(self) -> Part | None:
        return max(self.parts, key=lambda part: _OUTLOOKS.index(part.outcome.outlook), default=None)

    @property
    def outlook(self) -> Outlook | None:
        outlook = worst.outcome.outlook if (worst := self.worst) else None
        return None if self.unjudged and outlook in ("Now", "ByPreemption") else outlook

    @property
    def is_hopeless(self) -> bool:
        """Whether Kueue would never admit it, however many nodes there were."""
        obstacles = (obstacle for part in self.parts for obstacle in part.outcome.obstacles)
        return self.outlook == "Never" and not any(isinstance(obstacle, NoDomain) for obstacle in obstacles)

    @property
    def expected(self) -> int:
        return self.unjudged + self.unlisted + len(self.parts)

    @property
    def without_quota(self) -> int:
        return self.unjudged + self.unlisted + sum(not part.has_quota for part in self.parts)


def queue_status_of(cluster: Cluster, view: View) -> QueueStatus | None:
    """Returns where a workload stands with Kueue, or None if it is not queued."""
    if (handover := handover_of(cluster, view)) is None:
        return None
    queue_status = QueueStatus(handover.queue)
    wants_pods = any(group.count for group in view.groups)
    waiting = [item for item in view.kueue_workloads if not item.cluster_queue and (wants_pods or not item.held)]
    units = requests.unsubmitted_units(cluster, view, handover)
    # The next slice of an elastic job speaks for the one that it replaces.
    replaced = {item.replaces for item in waiting} | {unit.replaces.key.name for unit in units if unit.replaces}
    for kueue_workload in view.kueue_workloads:
        if kueue_workload.cluster_queue and kueue_workload.key.name not in replaced:
            queue_status.cluster_queue = queue_status.cluster_queue or kueue_workload.cluster_queue
            queue_status.parts.append(Part(_as_booked(cluster, kueue_workload), kueue_workload))
            queue_status.checks += kueue_workload.pending_checks
    if waiting or units:
        _Waiting(cluster, view, handover, queue_status).judge(waiting, units)
    queue_status.checks = sorted(set(queue_status.checks))
    queue_status.awaits_nodes = any(
        provides_nodes(cluster.find(AdmissionCheck, ADMISSION_CHECK, name)) for name in queue_status.checks
    )
    return queue_status


class _Waiting:
    """Adds to a workload's status the parts that have no quota."""

    def __init__(self, cluster: Cluster, view: View, handover: Handover, queue_status: QueueStatus) -> None:
        self._cluster, self._view, self._status = cluster, view, queue_status
        self._queues = queues_of(cluster)
        self._route = self._queues.setup.route(view.key.namespace, handover.queue, handover.fault)
        self._parts: list[Part] = []

    def judge(self, waiting: list[KueueWorkload], units: list[requests.Unit]) -> None:
        cluster, route, status = self._cluster, self._route, self._status
        status.cluster_queue, status.policy = status.cluster_queue or route.name, route.queue
        status.unseen += route.unseen
        asks: list[tuple[Entry, OutOfQueue | None, KueueWorkload | None]] = []
        for item in waiting:
            if closed := route.closed if item.active else Closed("Deactivated", item.key.name):
                self._parts.append(Part(AdmissionOutcome("Never", obstacles=(closed,)), item))
            elif route.queue:
                asks.append((requests.entry_of(cluster, item, route.name), item.held, item))
        if units:
            submission = requests.submission_of(cluster, self._view, units, route.name)
            if closed := route.closed or submission.closed:
                self._parts.append(Part(AdmissionOutcome("Never", obstacles=(closed,))))
            elif route.queue:
                status.unseen += filter(None, [submission.unseen])
                asks += ((entry, submission.held, None) for entry in submission.entries)
        if asks:
            self._judge_entries(asks)
        status.unjudged = len(waiting) + sum(unit.missing for unit in units) - len(self._parts) - status.unlisted
        status.parts += sorted(self._parts, key=lambda part: _OUTLOOKS.index(part.outcome.outlook))
        status.checks += _checks_ahead(route.queue, self._parts)

    def _judge_entries(self, asks: list[tuple[Entry, OutOfQueue | None, KueueWorkload | None]]) -> None:
        status, contest = self._status, self._queues.contest(self._route.name)
        queued = [entry for entry, held, _ in asks if not held]
        if sum(entry.copies for entry in queued) > 1:  # one alone needs no cycles of its own to be judged last
            contest = contest.including(queued)
        later = []
        for entry, held, kueue_workload in asks:
            started = [] if held else contest.forecast.started(entry)[: entry.copies]
            self._parts += (Part(outcome, kueue_workload, entry) for outcome in started)
            if not (rest := entry.copies - len(started)):
                continue
            outcome = contest.forecast.outcome_of_rest(entry)
            if isinstance(outcome, UnknownTurn):
                status.undecided = outcome
                continue
            if held and outcome.outlook != "Never":
                outcome = AdmissionOutcome("Later", outcome.assignments, outcome.usage, obstacles=(held,))
            elif outcome.outlook == "Later":
                later.append(entry)
            self._parts += [Part(outcome, kueue_workload, entry)] * min(rest, _MAX_WAITING_PARTS)
            status.unlisted += max(rest - _MAX_WAITING_PARTS, 0)
        if not later:
            return
        first = min(later, key=queue_order)
        status.near_the_front = not self._view.subject.uid or contest.is_near_the_front(first)
        if status.near_the_front or not self._cluster.settings.stores_reports:
            status.position = contest.position(first)
            times = [time for entry in later if (time := contest.starts_by(entry)) is not None]
            status.starts_by = max(times) if len(times) == len(later) else None


def _as_booked(cluster: Cluster, kueue_workload: KueueWorkload) -> AdmissionOutcome:
    assignments = tuple(
        PodSetAssignment(
            PodSetRequest(item.name, item.count, item.charge, PodSpec(())),
            item.count,
            item.flavors,
            _booked_domain(cluster, kueue_workload, item),
        )
        for item in kueue_workload.pod_sets
    )
    return AdmissionOutcome("Now", assignments, kueue_workload.usage)


def _booked_domain(cluster: Cluster, kueue_workload: KueueWorkload, pod_set: BookedPodSet) -> Labels:
    """Returns the topology domain that an admitted pod set is confined to.

    Kueue replaces a lost node only within the domain that the pod set requires.
    """
    request = next((item.topology for item in kueue_workload.asked if item.name == pod_set.name), None)
    for labels, _ in pod_set.domains if request and request.required else ():
        assert request
        node = cluster.nodes.with_labels(labels)
        known = cluster.nodes.known(cluster.nodes.first(node)).labels if node else labels
        if request.required in known:
            return Labels({request.required: known[request.required]})
    return NO_LABELS


def _checks_ahead(queue: ClusterQueue | None, parts: list[Part]) -> list[str]:
    flavors = {key.flavor for part in parts for key in part.outcome.usage}
    rules = queue.checks if queue and flavors else ()
    return [rule.name for rule in rules if not rule.flavors or not flavors.isdisjoint(rule.flavors)]


def admitted_view(cluster: Cluster, key: Key) -> View | None:
    view = view_of(cluster, key)
    return view and as_admitted(cluster, view, queue_status_of(cluster, view))


def as_admitted(cluster: Cluster, view: View, queue_status: QueueStatus | None) -> View:
    """The view, with the node labels and tolerations that Kueue gives its pods, and less those that it leaves out.

    The pods of a workload that waits get the flavors that empty queues would give them.
    """
    if queue_status is None or not queue_status.parts:
        return view
    # Where each pod is a part, those that have quota have their flavors already.
    parts = [part for part in queue_status.parts if not part.has_quota] or queue_status.parts
    assignments = [item for part in parts for item in part.outcome.assignments]
    has_one_name = len(view.groups) == 1 and len({item.pod_set.name for item in assignments}) == 1

    def admitted(group: Group, any_name: bool) -> Group:
        return _admitted(cluster, group, [item for item in assignments if any_name or item.pod_set.name == group.name])

    groups = [admitted(group, has_one_name) for group in view.groups]
    return dataclasses.replace(view, groups=groups, runs=[admitted(run, has_one_name) for run in view.runs])


def as_started(cluster: Cluster, view: View, queue_status: QueueStatus) -> View | None:
    """The view as admitted, with only the pods that take room on the nodes now.

    Those that are about to be placed by topology are left out, since the queues' forecast holds their room.
    """
    starting = [
        part
        for part in queue_status.parts
        if part.outcome.outlook == "Now" and (part.has_quota or not _is_placed_by_topology(cluster, part))
    ]
    if not starting:
        return None
    view = as_admitted(cluster, view, queue_status)
    for group in view.groups:
        group.spare(group.count * (queue_status.expected - len(starting)) // max(queue_status.expected, 1))
    return view


def _is_placed_by_topology(cluster: Cluster, part: Part) -> bool:
    return any(flavor.topology for flavor in _flavors(cluster, {key.flavor for key in part.outcome.usage}))


def _admitted(cluster: Cluster, group: Group, assignments: list[PodSetAssignment]) -> Group:
    counts = Counter[tuple[frozenset[str], Labels]]()
    for item in assignments:
        counts[frozenset(item.flavors.values()), item.domain] += item.count
    shares = [(count, _flavors(cluster, names), domain) for (names, domain), count in counts.items()]
    left_out = sum(item.pod_set.count - item.count for item in assignments)
    return with_flavors(dataclasses.replace(group, count=max(group.count - left_out, 0)), shares)


def on_any_flavor(view: View) -> View:
    """The view with pods that tolerate every taint, which is the most that a flavor could do for them."""
    groups = [with_flavors(group, [(group.count, (_TOLERATES_ALL,), NO_LABELS)]) for group in view.groups]
    return dataclasses.replace(view, groups=groups)


def with_flavors(group: Group, shares: list[tuple[int, tuple[ResourceFlavor, ...], Labels]]) -> Group:
    """Returns the group with its pods divided among flavors.

    Each share is a number of pods, their flavors, and their topology domain. The next pod is of the first.
    """
    flavored = [
        Flavored(count, kueue_charges.on_flavors(group.shape.spec, flavors, domain).placement, flavors)
        for count, flavors, domain in shares
    ]
    shape = _placed_as(group.shape, flavored[0].placement) if flavored else group.shape
    return dataclasses.replace(group, shape=shape, flavored=flavored)


@lru_cache(maxsize=SHAPES_CACHED)
def _placed_as(shape: Shape, placement: Placement) -> Shape:
    return dataclasses.replace(shape, admission=shape.admission._replace(spec=replace(shape.spec, placement=placement)))


def _flavors(cluster: Cluster, names: Iterable[str]) -> tuple[ResourceFlavor, ...]:
    return tuple(filter(None, (cluster.find(ResourceFlavor, FLAVOR, name) for name in sorted(names))))
