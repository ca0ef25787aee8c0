"""What every workload controller does: keep track of one pod set's pods, and make new ones."""

from collections.abc import Collection
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from footprint.admission import prerequisites, template
from footprint.api.reasons import Problem
from footprint.core.model import Key, Owner, Pod
from footprint.health.recorded import create_failures
from footprint.kinds.apps import POD
from footprint.kueue.status import queue_status_of
from footprint.quota import findings as quota_findings
from footprint.quota.index import quotas_in
from footprint.quota.object_findings import refused_dependencies
from footprint.quota.rules import Limit
from footprint.scheduling.filter import Doubt
from footprint.scheduling.preemption import Preemption
from footprint.simulate.changes import Update
from footprint.simulate.timeline import Delay
from footprint.workloads.demands import NEW_REVISION, like_pod, next_pod
from footprint.workloads.view import Group, View

if TYPE_CHECKING:
    from footprint.simulate.play import Play

_MOST_AT_ONCE = 500  # as in a ReplicaSet's burst


class Controller:
    """The controller of one pod set. A subclass says in `sync` which pods to make and delete."""

    def __init__(self, play: "Play", view: View, group: Group, update: Update) -> None:
        self.play, self.view, self.group, self.workload = play, view, group, view.key
        self.wanted = group.count - group.spared
        self.is_held = False  # something other than room and quota keeps it from making pods, such as its queue
        self.is_retired = False
        self.pods: dict[Key, Pod] = {}
        self.new: dict[Key, None] = {}  # of those that are not terminating: the ones that it wants to keep
        self.old: dict[Key, None] = {}  # and the ones that its update replaces
        self.unready: dict[Key, None] = {}  # of `new` and `old`
        self.outdated = set(update.outdated)
        self.is_updating = any(pod.key in self.outdated for pod in group.pods)
        self.refusal: Problem | Limit | None = None  # why its last pod was not made
        self.update_refusal: Problem | None = None  # why its update cannot begin
        self.doubts: list[Doubt] = []
        self.preemptions: list[Preemption] = []
        self.has_acted = self.has_moved = self._is_awake = self._has_started = False
        self._previous, self._made, self._batch = update.previous, 0, 1
        self._passes_gates = update.ignores_queue and bool(view.queue)
        self.prepare()
        for pod in group.pods:
            self._track(None, pod)
        self.ran_before = self.running

    def prepare(self) -> None:
        """Sets up a subclass, before it is told of the pods that exist."""

    def sync(self) -> None:
        """Takes the next step toward the pods that it wants."""
        raise NotImplementedError

    def pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        """Tells a subclass of a pod that comes, changes or goes."""

    def lose(self, pod: Pod) -> None:
        """Learns that a pod is about to be evicted, preempted or lost with its node."""

    @property
    def running(self) -> int:
        """How many of its pods have a live node, or are about to get a new one."""
        active = (self.pods[key] for key in (*self.new, *self.old))
        return sum(self.play.has_kubelet(pod) if pod.node else pod.key in self.play.without_node for pod in active)

    @property
    def excused(self) -> int:
        """How many of the pods that it wants it cannot be blamed for lacking."""
        return 0

    @property
    def entitled(self) -> int:
        """How many pods its owner means it to have, even if its queue has taken them."""
        workload = self.group.workload
        is_stopped = workload and (workload.plan.suspended or workload.plan.by_children)
        if self.is_held and (status := queue_status_of(self.play.cluster, self.view)) and status.outlook == "Now":
            return self.wanted  # Kueue is about to give it its nodes
        return self.wanted if is_stopped or self.group.empty_nodes is not None else self.group.count

    @property
    def copies_its_pods(self) -> bool:
        """Whether its template is not known, so that a pod is taken to come back as it was."""
        return self.group.workload is None and self.workload[:2] != POD.id

    @cached_property
    def successor(self) -> Pod:
        """The next pod of its template, without a name."""
        pod = next_pod(self.play.cluster, self.group, NEW_REVISION if self.is_updating else "")
        if self.view.queue and not self.group.flavored and self.group.pods and self.group.pods[-1].key.name[0] == "#":
            pod = replace(pod, spec=self.group.pods[-1].spec)  # an earlier play gave it its flavor
        if (workload := self.group.workload) and workload.key[:2] != POD.id:
            return replace(pod, owner=Owner(workload.key, workload.api_version, workload.uid))
        return pod

    @cached_property
    def predecessor(self) -> Pod:
        """The next pod of the template that it had before, without a name."""
        last = next((pod for pod in reversed(self.group.pods) if pod.key in self.outdated), None)
        like = self._previous or (last and like_pod(last)) or self.successor
        return replace(like, owner=self.successor.owner)

    def refuse_all(self, refusal: Problem, *, stalls_update: bool) -> None:
        self._rejection = refusal
        self.update_refusal = refusal if stalls_update else None

    def start(self) -> None:
        """Begins to act. Those of its pods that wait, and that nothing holds back, seek a node."""
        if not self._has_started:
            self._has_started = True
            for pod in list(self.pods.values()):
                if (pod.gated and not self._passes_gates) or (pod.unschedulable and self.play.uses_nodes):
                    self.is_held = True
                elif not (pod.node or pod.terminating or self.play.cluster.get(pod.key) is None):
                    self.play.seek_node(pod)
        self.wake()

    def wake(self, delay: Delay = Delay.CONTROLLER) -> None:
        if not (self._is_awake or self.workload in self.play.uninformed):
            self._is_awake = self.has_acted = True
            self.play.woken[self] = None
            self.play.timeline.after(delay, self._act)

    def observe(self, old: Pod | None, new: Pod | None) -> None:
        self._track(old, new)
        self.has_moved = True
        self.wake()

    def count_ready(self, keys: Collection[Key]) -> int:
        return len(keys) - sum(key in keys for key in self.unready)

    def batch(self, lacking: int) -> int:
        """How many pods to make now. A controller starts with one and doubles, so that others get their turns."""
        if self.play.uses_nodes and not quotas_in(self.play.cluster, self.workload.namespace):
            lacking = min(lacking, _MOST_AT_ONCE - len(self.unready))  # more would only wait behind these
        size = min(lacking, self._batch)
        self._batch = 2 * size if 0 < size < lacking else 1
        return max(size, 0)

    def create(self, pod: Pod, *, name: str = "", only_node: str = "", is_outdated: bool = False) -> bool:
        """Creates a pod, unless the API server refuses it."""
        if self._rejection and not is_outdated:
            self.refusal = self._rejection
            return False
        pod = replace(self._on_flavor(pod), key=pod.key._replace(name=name or self.play.cluster.new_name()))
        (self.outdated.add if is_outdated else self.outdated.discard)(pod.key)
        self.refusal = self.play.create(self, pod, only_node)
        self._made += not self.refusal
        return not self.refusal

    def _on_flavor(self, pod: Pod) -> Pod:
        """Gives the next pod the node labels and tolerations of its Kueue flavor. The last takes all that are left."""
        before = self._made
        for share in self.group.flavored if len(self.group.flavored) > 1 else ():
            if (before := before - share.pods) < 0 or share is self.group.flavored[-1]:
                return replace(pod, spec=replace(pod.spec, placement=share.placement))
        return pod

    @cached_property
    def _rejection(self) -> Problem | None:
        cluster, group = self.play.cluster, self.group
        if group.doubted or not self.play.checks_admission:
            return None
        problems = [*template.problems(group.shape), *prerequisites.refusals(cluster, group)]
        problems += quota_findings.unspecified(group, quotas_in(cluster, self.workload.namespace))
        problems += refused_dependencies(self.view, self.play.accounts.refused(self.workload.namespace))
        problems += create_failures(cluster, self.view, ())
        return next((problem for problem in problems if problem.verdict in ("Rejected", "OverQuota")), None)

    def _act(self) -> None:
        self._is_awake = False
        self.play.cluster.effort.spend(10 + len(self.unready))
        if not self.is_retired:
            self.sync()

    def _track(self, old: Pod | None, new: Pod | None) -> None:
        if old:
            for keys in (self.pods, self.new, self.old, self.unready):
                keys.pop(old.key, None)
        if new:
            self.pods[new.key] = new
            if not new.terminating:
                (self.old if new.key in self.outdated else self.new)[new.key] = None
                if not self.play.is_ready(new):
                    self.unready[new.key] = None
        self.pod_changed(old, new)
