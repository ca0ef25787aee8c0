"""How many of a workload's pods are on nodes or would fit there now."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from footprint.api.common import Verdict
from footprint.api.reasons import Problem, Reason
from footprint.checks import shortage
from footprint.checks.packing import Packing
from footprint.kinds.apps import POD
from footprint.model import HostPort, Node, Pod, PodSpec
from footprint.resources import is_extended
from footprint.rules import kubelet, resize, scheduler
from footprint.rules.scheduler import Ask
from footprint.state.catalog import NODE
from footprint.state.changes import NODES, ROOM
from footprint.state.cluster import Cluster
from footprint.state.view import Group, View

MAX_SHAPES = 32  # of waiting pods in one workload, each of which costs a pass over the nodes


class Fit(NamedTuple):
    placeable: list[int | None]  # for each group
    problems: list[Problem]
    asks: list[Ask]  # those that were surveyed


@dataclass
class _Tally:
    """One group's progress through the check."""

    group: Group
    placed: int  # on a node already, or not needed
    fitting: int = 0  # would fit now
    anywhere: Counter[Ask] = field(default_factory=Counter)  # waiting, with no node named
    unmodelled: set[str] = field(default_factory=set)
    problems: list[Problem] = field(default_factory=list)


def check(cluster: Cluster, view: View) -> Fit:
    if not cluster.room.nodes:
        waits = any(group.missing or not all(pod.node for pod in group.pods) for group in view.groups)
        if waits:
            view.topics.add(NODES)
        return Fit([None] * len(view.groups), cluster.doubts(NODE) if waits else [], [])
    return _Check(cluster, view).run()


def unseen_pods(cluster: Cluster, node: str = "") -> list[Problem]:
    """Why a node, or any node, may hold more than we count."""
    problems = [
        Problem(Reason.Unreadable, f"{obj.key} cannot be read, so node {obj.node} may be fuller", "Unknown")
        for obj in cluster.unreadable.values()
        if obj.node and node in ("", obj.node)
    ]
    problems += (doubt for doubt in cluster.doubts(POD) if doubt.reason is Reason.IncompleteData)
    if not cluster.all_pods_known:
        problems.append(Problem(Reason.IncompleteData, "pods in other namespaces are not counted", "Unknown"))
    return problems


class _Check:
    def __init__(self, cluster: Cluster, view: View) -> None:
        self._cluster, self._room, self._view = cluster, cluster.room, view
        self._packing = Packing(cluster.room)

    def run(self) -> Fit:
        tallies = [_Tally(group, group.spared) for group in self._view.groups]
        # Pods that name their node have no choice, so they go first.
        for tally in tallies:
            self._add_existing(tally)
            self._add_missing(tally)
            self._try_replacement(tally)
        asks = self._place_the_rest(tallies)
        placeable = [self._conclude(tally) for tally in tallies]
        problems = [self._view.about(tally.group, problem) for tally in tallies for problem in tally.problems]
        return Fit(placeable, problems, asks)

    def _add_existing(self, tally: _Tally) -> None:
        for pod in tally.group.pods:
            spec = scheduler.with_known_ports(pod.spec, self._cluster.settings.version)
            if not pod.node:
                self._add_waiting(tally, spec, 1)
            elif pod.accepted:
                tally.placed += 1
                tally.problems += self._ignored_devices(spec, pod.node)
            else:
                self._add_bound(tally, spec, 1, pod)

    def _add_missing(self, tally: _Tally) -> None:
        group, spec = tally.group, tally.group.shape.spec
        if not group.missing:
            return
        if spec.placement.node_name:
            self._add_bound(tally, spec, group.missing, None)
        elif group.empty_nodes is None:
            self._add_waiting(tally, spec, group.missing)
        else:
            for node in group.empty_nodes:
                self._add_waiting(tally, spec, 1, node)

    def _try_replacement(self, tally: _Tally) -> None:
        """Pods that run say nothing of a template that has outgrown them, or of a manifest about to replace them."""
        group, spec = tally.group, tally.group.shape.spec
        is_whole = group.pods and 0 < group.count <= tally.placed
        if group.shape.template is None or spec.placement.node_name or not is_whole:
            return
        held = {resize.held_by_spec(live).reserved for live in {pod.spec for pod in group.pods}}
        has_grown = all(size.at_least(group.shape.held.reserved.nonzero()) != size for size in held)
        if has_grown or not self._view.subject.uid:
            self._view.topics.add(NODES)
            ask = scheduler.ask_of(spec, self._cluster.settings.ignored_resources)
            if not self._room.sizes(ask) and not self._cluster.doubts(NODE):
                tally.problems.append(Problem(Reason.NoNodeFits, shortage.never(self._room, ask), "NoNodeFits"))

    def _add_waiting(self, tally: _Tally, spec: PodSpec, count: int, node: str = "") -> None:
        self._view.topics.add(ROOM)
        ask = scheduler.ask_of(spec, self._cluster.settings.ignored_resources)
        tally.unmodelled.update(spec.placement.unmodelled)
        if not (node := node or scheduler.pinned_node(spec.placement)):
            tally.anywhere[ask] += count
        elif known := self._known(tally, node):
            load = self._room.load(node)
            objection = scheduler.objection(spec.placement, known)
            if misfit := self._place_on(tally, known, ask, count, objection, load.reserved, load.ports):
                tally.problems.append(Problem(Reason[misfit[0]], misfit[1], misfit[0]))

    def _add_bound(self, tally: _Tally, spec: PodSpec, count: int, stored: Pod | None) -> None:
        """`nodeName` skips the scheduler, and the kubelet takes such pods in the order of their creation."""
        self._view.topics.add(ROOM)
        if node := self._known(tally, spec.placement.node_name):
            own = {pod.key for pod in self._view.pods if not pod.accepted and not pod.terminating}
            neighbours = [
                pod
                for pod in self._room.load(node.key.name).pods.values()
                if pod.key not in own
                and (pod.accepted or not stored or (pod.created, pod.key) < (stored.created, stored.key))
            ]
            ports = [port for pod in neighbours for port in pod.spec.host_ports]
            objection = scheduler.objection(spec.placement, node, running=True)
            ask, used = kubelet.ask_of(spec, node), kubelet.used_by(neighbours)
            if misfit := self._place_on(tally, node, ask, count, objection, used, ports):
                message = f"the kubelet would fail the pod: {misfit[1]}"
                tally.problems.append(Problem(Reason.KubeletWouldReject, message, misfit[0]))
            tally.problems += self._ignored_devices(spec, node.key.name)

    def _known(self, tally: _Tally, name: str) -> Node | None:
        if name not in self._room.nodes:
            tally.problems.append(Problem(Reason.NoNodeFits, f"node {name} was not found", "NoNodeFits"))
        return self._room.nodes.get(name)

    def _place_on(
        self,
        tally: _Tally,
        node: Node,
        ask: Ask,
        count: int,
        objection: str,
        used: Mapping[str, int],
        ports: Sequence[HostPort],
    ) -> tuple[Verdict, str] | None:
        """Returns why not all fit, if so."""
        name = node.key.name
        if objection:
            return "NoNodeFits", f"node {name} refuses it: {objection}"
        placed = self._packing.place_on(node, ask, count, used, ports)
        tally.fitting += placed
        if placed == count:
            return None
        why = shortage.on_node(ask, node, *self._packing.beside(name, used, ports))
        return "NoRoom" if scheduler.slots(ask, node.allocatable, {}) else "NoNodeFits", f"node {name} {why}"

    def _ignored_devices(self, spec: PodSpec, node: str) -> Iterator[Problem]:
        ask = scheduler.ask_of(spec, self._cluster.settings.ignored_resources)
        if not any(map(is_extended, ask.need)):
            return
        self._view.topics.add(NODES)
        ignored = kubelet.ignored_resources(spec, self._room.nodes[node]) if node in self._room.nodes else {}
        for name in ignored.keys() & ask.need.keys():
            message = f"node {node} does not list {name}, so container {ignored[name]} runs without it"
            yield Problem(Reason.ExtendedResourceIgnored, message)

    def _place_the_rest(self, tallies: list[_Tally]) -> list[Ask]:
        demands = [(tally, ask, count) for tally in tallies for ask, count in tally.anywhere.items()]
        surveyed = set(list(dict.fromkeys(ask for _, ask, _ in demands))[:MAX_SHAPES])
        for tally, ask, count in demands:
            if ask not in surveyed:
                tally.fitting += count
                tally.unmodelled.add(f"more than {MAX_SHAPES} shapes of waiting pod")
        demands = [demand for demand in demands if demand[1] in surveyed]
        counts = self._packing.place_anywhere([(ask, count) for _, ask, count in demands])
        for (tally, ask, count), placed in zip(demands, counts, strict=True):
            tally.fitting += placed
            if placed < count:
                tally.problems.append(self._no_room(tally, ask, count))
        return [ask for _, ask, _ in demands]

    def _no_room(self, tally: _Tally, ask: Ask, wanted: int) -> Problem:
        lead = "" if self._is_of_template(tally.group, ask) else "for a pod that differs from the template: "
        if not self._room.survey(ask).slots:
            return Problem(Reason.NoNodeFits, lead + shortage.never(self._room, ask), "NoNodeFits")
        have, count = tally.placed + tally.fitting, tally.group.count
        lead = f"room for {have} of {count} pods: {lead}" if 0 < have < count else lead
        return Problem(Reason.NoRoom, lead + shortage.not_now(self._room, ask, wanted), "NoRoom")

    def _is_of_template(self, group: Group, ask: Ask) -> bool:
        """Not so for a pending pod from before an edit, whose figures would otherwise puzzle the reader."""
        own = scheduler.ask_of(group.shape.spec, self._cluster.settings.ignored_resources)
        is_alike = (own.need, own.placement.selector) == (ask.need, ask.placement.selector)
        return group.shape.template is None or is_alike

    def _conclude(self, tally: _Tally) -> int | None:
        """What we cannot see may make "fits" wrong; only a node that we cannot read makes "does not fit" wrong."""
        doubts = []
        if any(problem.verdict != "Ok" for problem in tally.problems) and (doubts := self._cluster.doubts(NODE)):
            tally.problems = [problem for problem in tally.problems if problem.verdict == "Ok"]
        if tally.fitting:
            doubts += unseen_pods(self._cluster)
            if tally.unmodelled:
                message = f"not judged: {', '.join(sorted(tally.unmodelled))}"
                doubts.append(Problem(Reason.UnmodelledConstraint, message, "Unknown"))
        tally.problems += doubts
        return None if doubts else min(tally.placed + tally.fitting, tally.group.count)
