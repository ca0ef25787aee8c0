"""Carries out the changes of one play, each when nothing moves after the one before."""

from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

from msgspec.structs import replace

from footprint.autoscaling.nodes.new_nodes import NodeMaker, NodeTemplate, is_tied_to_node
from footprint.core.model import Key, Pod, Taint
from footprint.core.model.context import CORDON, UNREACHABLE_KEY
from footprint.core.model.kind import NODE
from footprint.disruption.evictions import eviction_problems, held_on_node
from footprint.disruption.findings import DRAINED_FROM_QUEUE, HELD_BY_DEAD_NODES, REQUEUED, blocked_drain
from footprint.disruption.records import Budget
from footprint.kueue.records import ClusterQueue, LocalQueue
from footprint.kueue.requeue import admitted_by, evict, requeue_if_stranded
from footprint.scheduling.filters.topology_spread import Skewed
from footprint.simulate.changes import (
    AddNodes,
    Change,
    Cordon,
    DeletePods,
    Drain,
    DrainQueue,
    Evict,
    LoseNodes,
    Release,
    Resume,
    Uncordon,
    updates_in,
)
from footprint.simulate.controllers.base import Controller
from footprint.simulate.controllers.daemon_set import DaemonSetController
from footprint.simulate.eviction import Evictions
from footprint.simulate.gangs import dissolve_a_gang
from footprint.simulate.node_autoscaler import NodeAutoscaler
from footprint.simulate.play import Play, Scope
from footprint.simulate.timeline import Delay

T = TypeVar("T")
_UNREACHABLE = Taint(UNREACHABLE_KEY, "", "NoSchedule")


class Director:
    def __init__(self, play: Play) -> None:
        self._play, self._cluster = play, play.cluster
        self._evictions, self.autoscaler = Evictions(play), NodeAutoscaler(play)
        self.touched: dict[Key, None] = {}  # workloads that lose pods with a node, or get them with a new one
        self._is_halted = False

    def run(self, changes: Sequence[Change]) -> None:
        play = self._play
        play.updates |= updates_in(changes)
        play.uninformed.update(play.updates)
        evicted = (pod for change in changes for pod in self._to_evict(change))
        self._evictions.calibrate(sorted({pod.key.namespace for pod in evicted}), play.updates)
        for change in changes:
            if self._is_halted:
                break
            self._begin(change)
            self._run_until_still()
            for controller in play.take_woken() if change is not changes[-1] else ():
                # What the cluster would have done anyway is no harm of the changes.
                earlier = 0 if isinstance(change, Resume) else controller.ran_before
                controller.ran_before = max(earlier, controller.running)
        play.accounts.publish()

    def _begin(self, change: Change) -> None:
        play = self._play
        match change:
            case Resume(workloads, terminating):
                for workload in self._in_any_order(workloads):
                    play.start(workload)
                for pod in terminating:
                    play.controller_of(pod)
                    play.finish_terminating(pod)
            case Release(updates):
                for update in updates:  # each is made from the cluster as it is before any of them acts
                    play.controllers_of(update.workload)
                for update in updates:
                    play.start(update.workload)
                    play.timeline.run(Delay.REQUEST)
            case DeletePods(keys):
                for pod in self._pods(keys):
                    play.disrupt(pod)
            case Evict():
                self._evict(self._to_evict(change))
            case DrainQueue(queue):
                self._drain_queue(queue)
            case Cordon(names):
                self._retaint(names, lambda taints: (*taints, CORDON))
            case Uncordon(names):
                self._retaint(names, lambda taints: tuple(taint for taint in taints if taint != CORDON))
            case AddNodes(templates):
                self._add_nodes(templates)
            case Drain():
                self._drain(change)
            case LoseNodes():
                self._lose(change)

    def _run_until_still(self) -> None:
        self._play.timeline.run()
        while self.autoscaler.act() or dissolve_a_gang(self._play):
            self._play.timeline.run()

    def _drain_queue(self, queue: ClusterQueue | LocalQueue) -> None:
        play, admitted = self._play, admitted_by(self._cluster, queue)
        workloads = list(dict.fromkeys(self._cluster.ownership.top(each.key) for each in admitted))
        for workload in workloads:
            play.controllers_of(workload)
        play.accounts.publish()
        for each in admitted:
            evict(self._cluster, each, play.remove)
        play.scheduler.nodes_changed()
        for workload in workloads:
            play.notes[workload].append(DRAINED_FROM_QUEUE)
            play.renew(workload)

    def _add_nodes(self, templates: Sequence[NodeTemplate]) -> None:
        """A new node gets its DaemonSets' pods before any other."""
        play, maker = self._play, NodeMaker(self._cluster)
        for template in templates:
            for pod in self._on([maker.add(template)]):
                self.touched[play.workload_of(pod)] = None
                for controller in play.controllers.get(play.workload_of(pod), ()):
                    play.adopt(controller, pod)
        play.uses_nodes = play.scope is Scope.CLUSTER
        self._nodes_changed()

    def _drain(self, change: Drain) -> None:
        play, evicted = self._play, self._to_evict(change)
        for pod in self._on(change.nodes):
            if not is_tied_to_node(pod):
                workload = play.workload_of(pod)
                play.notes[workload] += (
                    held_on_node(self._cluster, pod) if pod.terminating else eviction_problems(pod, workload)
                )
        self._hold_topologies(evicted)
        self._retaint(change.nodes, lambda taints: (*taints, CORDON))
        if self._evict(evicted, change.step) and change.step:
            self._is_halted = True
            return
        while not play.timeline.is_still and any(pod.terminating for pod in self._on(change.nodes)):
            play.timeline.run(Delay.DRAIN_RETRY)
        self._empty(change.nodes)
        self._remove(change.nodes)

    def _evict(self, pods: list[Pod], step: str = "") -> bool:
        """Evicts pods, and retries those that are refused while anything moves. Returns whether it hangs."""
        play, allowed = self._play, dict[Key, int]()
        for budget in (budget for pod in pods for budget in self._evictions.budgets_of(pod)):
            if budget.key not in allowed:
                allowed[budget.key] = self._evictions.allowed(budget)
        while True:
            was_still, refused = play.timeline.is_still, list[tuple[Pod, list[Budget]]]()
            for pod in self._in_any_order(pods):
                if not self._is_running(pod):
                    continue
                if budgets := self._evictions.refusing(pod):
                    refused.append((pod, budgets))
                else:
                    play.disrupt(pod)
                play.timeline.run(Delay.SCHEDULING)
            if not refused:
                return False
            if was_still and len(refused) == len(pods) and not self.autoscaler.act():
                break
            pods = [pod for pod, _ in refused]
            play.timeline.run(Delay.DRAIN_RETRY)
        for pod, budgets in refused:
            workload = play.workload_of(pod)
            by_spread = any(self._is_held_by_spread(each) for each in play.controllers_of(workload))
            blocked = blocked_drain(budgets, allowed[budgets[0].key], by_spread=by_spread)
            play.notes[workload].append(blocked._replace(message=f"{step}: {blocked.message}") if step else blocked)
        return True

    def _is_held_by_spread(self, controller: Controller) -> bool:
        scheduler = self._play.scheduler
        pod = next((scheduler.waiting[key] for key in controller.unready if key in scheduler.waiting), None)
        stall = pod and scheduler.placer.stall(scheduler.demand(pod))
        return bool(
            stall and any(isinstance(each, Skewed) and not each.emptiest & stall.allowed for each in stall.rejections)
        )

    def _lose(self, change: LoseNodes) -> None:
        """Topology spread counts dead nodes as empty until their Node objects are deleted, so that is played too."""
        play, lost = self._play, [pod for pod in self._on(change.nodes) if not is_tied_to_node(pod)]
        self.autoscaler.lost_domain = change.domain
        self._hold_topologies(lost)
        self._empty(change.nodes)
        if any(pod.spec.placement.spread for pod in lost):
            self._retaint(change.nodes, lambda taints: (*taints, _UNREACHABLE))
            play.timeline.run()
            for workload, controllers in play.controllers.items():
                if any(map(self._is_held_by_spread, controllers)):
                    play.notes[workload].append(HELD_BY_DEAD_NODES)
        self._remove(change.nodes)

    def _empty(self, names: Sequence[str]) -> None:
        play = self._play
        for pod in self._on(names):
            self.touched[play.workload_of(pod)] = None
            if not (pod.terminating or is_tied_to_node(pod)) and (controller := play.controller_of(pod)):
                controller.lose(pod)
            play.remove(pod)

    def _remove(self, names: Sequence[str]) -> None:
        play = self._play
        self._empty(names)  # of any pod that tolerates every taint, and has come back
        for name in names:
            self.autoscaler.removed.append(self._cluster.nodes[name])
            self._cluster.remove(Key(*NODE.id, "", name))
        self._nodes_changed()
        for workload in sorted(play.uninformed - play.updates.keys()):
            play.accounts.publish()
            if requeue_if_stranded(self._cluster, workload, play.remove):
                play.notes[workload].append(REQUEUED)
            play.scheduler.nodes_changed()
            play.renew(workload)

    def _hold_topologies(self, pods: Iterable[Pod]) -> None:
        """Kueue chooses the nodes of a workload that it has placed by topology, once the old ones are gone."""
        for controller in filter(None, map(self._play.controller_of, pods)):
            if any(pod_set.domains for each in controller.view.kueue_workloads for pod_set in each.pod_sets):
                self._play.uninformed.add(controller.workload)

    def _retaint(self, names: Sequence[str], change: Callable[[tuple[Taint, ...]], tuple[Taint, ...]]) -> None:
        for node in (self._cluster.nodes[name] for name in names):
            self._cluster.put(replace(node, taints=tuple(dict.fromkeys(change(node.taints)))))
        self._play.scheduler.nodes_changed()

    def _nodes_changed(self) -> None:
        self._play.scheduler.nodes_changed()
        for controller in (each for controllers in self._play.controllers.values() for each in controllers):
            if isinstance(controller, DaemonSetController):
                controller.follow_nodes()
                controller.wake()

    def _to_evict(self, change: Change) -> list[Pod]:
        """The pods that a change evicts. As `kubectl drain` does, it leaves static pods and DaemonSets alone."""
        if isinstance(change, Drain):
            return [pod for pod in self._on(change.nodes) if not (is_tied_to_node(pod) or pod.terminating)]
        return self._pods(change.pods) if isinstance(change, Evict) else []

    def _on(self, names: Iterable[str]) -> list[Pod]:
        pods = (pod for name in names for pod in self._cluster.loads.on(name).pods.values())
        return sorted(pods, key=lambda pod: pod.key)

    def _pods(self, keys: Iterable[Key]) -> list[Pod]:
        return [pod for pod in map(self._cluster.get, keys) if isinstance(pod, Pod) and not pod.finished]

    def _is_running(self, pod: Pod) -> bool:
        now = self._cluster.loads.on(pod.node).pods.get(pod.key) if pod.node else self._cluster.get(pod.key)
        return now == pod

    def _in_any_order(self, items: Sequence[T]) -> list[T]:
        return self._play.chance.sample(items, len(items)) if self._play.chance else list(items)
