"""One interleaving of a cluster's actors. It stands for the API server and the kubelets, and wakes the controllers."""

from collections import defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from functools import partial
from random import Random

from msgspec.structs import replace

from footprint.api.reasons import Problem
from footprint.core.model import Key, Pod
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import preempted_by
from footprint.quota.accounts import Accounts
from footprint.quota.rules import Limit
from footprint.scheduling.filter import Doubt
from footprint.scheduling.margin import Margin
from footprint.scheduling.placer import Packing
from footprint.scheduling.preemption import Preemption
from footprint.simulate import pods as stored_pods
from footprint.simulate.changes import Update
from footprint.simulate.controllers.base import Controller
from footprint.simulate.controllers.choice import controllers_for
from footprint.simulate.scheduler import Scheduler
from footprint.simulate.timeline import Delay, SimulatedTime
from footprint.workloads.grouping import view_of

_WORK_PER_POD = 40


class Scope(Enum):
    """Who takes part in a play."""

    CLUSTER = auto()
    WITHOUT_NODES = auto()  # every pod that is let in starts, as if there were room
    ONE_WORKLOAD = auto()  # one controller and the scheduler; quotas let all in, and every pod on a node is ready


class Play:
    """Changes the cluster, so use it in a fork.

    Stored pods are changed and removed there. Simulated ones are kept by their controllers, and counted on their nodes.
    """

    def __init__(
        self,
        cluster: Cluster,
        chance: Random | None,
        scope: Scope = Scope.CLUSTER,
        margin: Margin | None = None,
        packing: Packing = Packing.BY_SCORE,
    ) -> None:
        self.cluster, self.chance, self.scope = cluster, chance, scope
        self.timeline = SimulatedTime(chance)
        self.scheduler = Scheduler(self, margin, packing)
        self.accounts = Accounts(cluster)
        self.uses_nodes = bool(cluster.nodes) and scope is not Scope.WITHOUT_NODES
        self.controllers: dict[Key, list[Controller]] = {}  # by top-level workload
        self.notes: defaultdict[Key, list[Problem]] = defaultdict(list)  # what befalls each, beside a lack of pods
        self.updates: dict[Key, Update] = {}
        self.uninformed: set[Key] = set()  # workloads whose controllers have yet to learn of their updates
        self.starting: set[Key] = set()  # pods that have a node, and are not ready yet
        # Pods that run, on a node that is yet to be made or left out of the play.
        self.without_node: dict[Key, Pod] = {}
        self.woken: dict[Controller, None] = {}
        self.pods_made = self.refusals = 0
        self._controller_of: dict[Key, Controller] = {}
        self._refused: defaultdict[str, dict[Controller, None]] = defaultdict(dict)  # by namespace

    def controllers_of(self, workload: Key) -> list[Controller]:
        """A workload's controllers, one for each pod set. They are made when they are first needed."""
        if workload not in self.controllers:
            self.controllers[workload] = []
            view = view_of(self.cluster, workload) if self.scope is not Scope.ONE_WORKLOAD else None
            for controller in controllers_for(self, view) if view else ():
                self.register(controller)
        return self.controllers[workload]

    def register(self, controller: Controller) -> None:
        self.controllers.setdefault(controller.workload, []).append(controller)
        self._controller_of |= dict.fromkeys(controller.pods, controller)

    def controller_of(self, pod: Pod) -> Controller | None:
        if pod.key not in self._controller_of:
            self.controllers_of(self.workload_of(pod))
        return self._controller_of.get(pod.key)

    def workload_of(self, pod: Pod) -> Key:
        controller = self._controller_of.get(pod.key)
        return controller.workload if controller else self.cluster.ownership.top(pod.key)

    def start(self, workload: Key) -> None:
        """Has a workload's controllers act, and its waiting pods seek a node."""
        self.uninformed.discard(workload)
        for controller in self.controllers_of(workload):
            controller.start()

    def take_woken(self) -> list[Controller]:
        """The controllers that have acted since this was last called."""
        woken, self.woken = self.woken, {}
        return list(woken)

    def renew(self, workload: Key) -> None:
        """Makes a workload's controllers anew, after a change to what they were made from."""
        former = self.controllers.pop(workload, [])
        simulated = [pod for each in former for pod in each.pods.values() if self.is_simulated(pod)]
        for pod in simulated:
            self.remove(pod)
        for controller in former:
            controller.is_retired = True
        self.start(workload)
        for old, new in zip(former, self.controllers[workload], strict=False):
            new.ran_before = old.ran_before

    @property
    def checks_admission(self) -> bool:
        return self.scope is not Scope.ONE_WORKLOAD

    def is_simulated(self, pod: Pod) -> bool:
        """Whether this play has made a pod, which is then not in the snapshot."""
        return pod.key.name.startswith("#") and self.cluster.get(pod.key) is None

    def is_ready(self, pod: Pod) -> bool:
        if pod.terminating or pod.key in self.starting or not (pod.node or pod.key in self.without_node):
            return False
        return pod.ready or not pod.node or self.scope is Scope.ONE_WORKLOAD

    def create(self, controller: Controller, pod: Pod, only_node: str = "") -> Limit | None:
        """Creates a pod, or returns the quota's limit that keeps it out. Its controller is woken when that may pass."""
        self.cluster.effort.spend(_WORK_PER_POD)
        if self.checks_admission and (limit := self.accounts.admit(controller.workload, pod)):
            self.refusals += 1
            self._refused[pod.key.namespace][controller] = None
            return limit
        self.pods_made += 1
        if only_node:
            self.scheduler.only_node[pod.key] = only_node
        self.adopt(controller, pod)
        self.seek_node(pod)
        return None

    def adopt(self, controller: Controller, pod: Pod) -> None:
        self._controller_of[pod.key] = controller
        controller.observe(None, pod)

    def seek_node(self, pod: Pod) -> None:
        if self.uses_nodes:
            self.scheduler.add(pod)
        else:
            self.start_without_node(pod)

    def start_without_node(self, pod: Pod) -> None:
        self.scheduler.waiting.pop(pod.key, None)
        self.without_node[pod.key] = pod
        self._start(pod)

    def bind(self, pod: Pod, bound: Pod, doubts: Sequence[Doubt]) -> None:
        self._controller_of[pod.key].doubts += doubts
        self._start(bound)
        self.update(pod, replace(bound, ready=True, pending=False))

    def preempt(self, pod: Pod, preemption: Preemption) -> None:
        controller = self._controller_of[pod.key]
        controller.preemptions.append(preemption)
        for victim in preemption.victims:
            if not victim.terminating:
                self.disrupt(victim)
                self.notes[self.workload_of(victim)].append(preempted_by(controller.workload))

    def disrupt(self, pod: Pod) -> None:
        """Deletes a pod that its controller wants to keep."""
        if controller := self.controller_of(pod):
            controller.lose(pod)
        self.delete(pod)

    def delete(self, pod: Pod) -> None:
        """Starts a pod's termination. One that has no node goes at once."""
        if not pod.node:
            self.remove(pod)
        elif not pod.terminating:
            self.controller_of(pod)
            self.finish_terminating(self.update(pod, replace(pod, terminating=True)))
            self.scheduler.pod_terminating()

    def finish_terminating(self, pod: Pod) -> None:
        if self.has_kubelet(pod):
            self.timeline.after(Delay.STOPPING, partial(self._stop, pod))

    def remove(self, pod: Pod) -> None:
        """Removes a pod at once, and frees its room and its quota."""
        namespace = pod.key.namespace
        self.cluster.effort.spend(_WORK_PER_POD)
        if self.checks_admission and self.accounts.release(self.workload_of(pod), pod):
            for controller in self._refused.pop(namespace, ()):
                controller.wake(Delay.RETRY)
        self.scheduler.waiting.pop(pod.key, None)
        self.without_node.pop(pod.key, None)
        self.starting.discard(pod.key)
        self._swap(pod, None)
        self._controller_of.pop(pod.key, None)
        if pod.node or pod.nominated:
            self.scheduler.room_freed()

    def update(self, old: Pod, new: Pod) -> Pod:
        self._swap(old, new)
        return new

    def _swap(self, old: Pod, new: Pod | None) -> None:
        cluster, controller = self.cluster, self._controller_of.get(old.key)
        states = ((old, -1), (new, 1)) if new else ((old, -1),)
        if cluster.get(old.key):
            for pod, sign in states:
                if pod.node:
                    self.scheduler.placer.notice(pod, sign)
            if new:
                cluster.put(new)
            else:
                stored_pods.remove(cluster, old, comes_back=bool(controller and controller.copies_its_pods))
        else:
            for pod, sign in states:
                if pod.node:
                    self.scheduler.placer.notice(pod, sign)
                    cluster.assume(pod, sign)
                elif pod.nominated:
                    cluster.loads.count_nominated(pod, sign)
                    cluster.on_undo(partial(cluster.loads.count_nominated, pod, -sign))
        if new is None and (old.nominated or old.spec.claims):
            self.scheduler.reset()
        if controller:
            controller.observe(old, new)

    def _start(self, pod: Pod) -> None:
        self.starting.add(pod.key)
        if self.has_kubelet(pod):
            self.timeline.after(Delay.STARTING, partial(self._become_ready, pod.key))

    def _become_ready(self, key: Key) -> None:
        if key in self.starting:
            self.starting.remove(key)
            controller = self._controller_of[key]
            controller.observe(controller.pods[key], controller.pods[key])

    def _stop(self, pod: Pod) -> None:
        if self.cluster.loads.on(pod.node).pods.get(pod.key) == pod:  # or else it has gone with its node
            self.remove(pod)

    def has_kubelet(self, pod: Pod) -> bool:
        nodes = self.cluster.nodes
        return self.scope is Scope.ONE_WORKLOAD or not nodes.bit(pod.node) or nodes.known(pod.node).ready
