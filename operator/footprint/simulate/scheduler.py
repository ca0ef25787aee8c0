"""kube-scheduler's queue: which waiting pod is tried next, and when one that failed is tried again."""

import heapq
from collections import Counter
from collections.abc import Hashable, Iterable
from functools import partial
from itertools import count
from typing import TYPE_CHECKING

from msgspec.structs import replace

from footprint.core.model import Key, Pod
from footprint.core.rules.scheduler import pinned_node
from footprint.core.state.column import NodeSet
from footprint.scheduling.cycle import nodes_of
from footprint.scheduling.filter import UNLIMITED, Doubt
from footprint.scheduling.margin import Margin
from footprint.scheduling.placer import Demand, DoubtfulNodes, Packing, Placer
from footprint.scheduling.priority import priority_of, ranks_below
from footprint.simulate.timeline import Delay

if TYPE_CHECKING:
    from footprint.simulate.play import Play

_WORK_PER_ATTEMPT = 150
# A victim that names its node comes straight back, and is preempted again for ever. The preemptor then stays pending.
_MOST_PREEMPTIONS = 8


class Scheduler:
    def __init__(self, play: "Play", margin: Margin | None, packing: Packing) -> None:
        self._play, self._cluster, self._margin, self._packing = play, play.cluster, margin, packing
        self.waiting: dict[Key, Pod] = {}
        self.attempts = 0
        self.bound: dict[Key, str] = {}  # the node that each pod was given
        self.failed: set[Key] = set()  # the pods that have had to wait
        self.least_choice = UNLIMITED  # the fewest nodes that any pod could choose from
        self.only_node: dict[Key, str] = {}  # of a DaemonSet's pods
        self._queue: list[tuple[int, int, Key]] = []
        self._arrivals = count()
        self._preemptions: Counter[Key] = Counter()
        self._is_busy = False
        self._parked: dict[Hashable, list[Key]] = {}  # the pods that found no node, by what they have in common
        self._hopeless: set[Hashable] = set()  # those of them that only another node can help
        self._sociable: dict[Hashable, None] = {}  # those that another pod's coming can help
        self._retrying: set[Hashable] = set()
        self._tried: set[Hashable] = set()  # since anything last changed on a node
        self.reset()

    def reset(self) -> None:
        """Forgets all that was prepared, after a change that the placer was not told of."""
        self.placer = Placer(
            self._cluster, self._margin, packing=self._packing, doubtful=DoubtfulNodes.USE, chance=self._play.chance
        )

    def add(self, pod: Pod) -> None:
        self.waiting[pod.key] = pod
        self._enqueue(pod)

    def demand(self, pod: Pod, count: int = 1) -> Demand:
        """A waiting pod's demand. One whose priority is not known preempts nobody, or two could do so for ever."""
        node = self.only_node.get(pod.key) or pod.spec.placement.node_name or pinned_node(pod.spec.placement)
        return Demand(
            pod,
            count,
            self._cluster.nodes.bit(node) if node else -1,
            one_on_each=pod.key in self.only_node,
            may_preempt=priority_of(self._cluster, pod.spec).value is not None,
        )

    def parked(self) -> list[list[Pod]]:
        """The pods that found no node, in lists of like ones."""
        alike = ([self.waiting[key] for key in keys if key in self.waiting] for keys in self._parked.values())
        return [pods for pods in alike if pods]

    def had_contest(self) -> bool:
        """Whether some pod had to wait for room that another order might have given it at once."""
        if not self.failed:
            return False
        if self._sociable or self._preemptions or not self.failed <= self.waiting.keys():
            return True
        cluster = self._cluster
        with cluster.fork():
            for key, node in self.bound.items():
                if pod := cluster.loads.on(node).pods.get(key):
                    if pod.volumes or pod.placed_claims:  # what it has taken is not given back here
                        return True
                    cluster.assume(pod, -1)
            placer = Placer(cluster, doubtful=DoubtfulNodes.USE)
            return bool(self.bound) and any(placer.feasible(self.demand(pods[0])) for pods in self.parked())

    def hopeless(self) -> set[Key]:
        """The waiting pods that no node would take even if it were empty."""
        return {key for shape in self._hopeless for key in self._parked.get(shape, ())}

    def pod_terminating(self) -> None:
        """A topology spread counts no pod that is terminating."""
        self._retry(shape for shape in self._sociable if shape in self._parked)

    def room_freed(self) -> None:
        self._retry(shape for shape in self._parked if shape not in self._hopeless)

    def nodes_changed(self) -> None:
        self.reset()
        self._hopeless.clear()
        self._retry(self._parked)

    def _retry(self, shapes: Iterable[Hashable]) -> None:
        self._tried.clear()
        for shape in shapes:
            if shape not in self._retrying:
                self._retrying.add(shape)
                self._play.timeline.after(Delay.RETRY, partial(self._unpark, shape))

    def _unpark(self, shape: Hashable) -> None:
        self._retrying.remove(shape)
        self._cluster.effort.spend(len(self._parked[shape]))
        for key in self._parked.pop(shape):
            if key in self.waiting:
                self._enqueue(self.waiting[key])

    def _enqueue(self, pod: Pod) -> None:
        heapq.heappush(self._queue, (-self._priority(pod), next(self._arrivals), pod.key))
        if not self._is_busy:
            self._is_busy = True
            self._play.timeline.after(Delay.SCHEDULING, self._try_next)

    def _try_next(self) -> None:
        while self._queue and not self._try(heapq.heappop(self._queue)[2]):
            pass
        self._is_busy = bool(self._queue)
        if self._is_busy:
            self._play.timeline.after(Delay.SCHEDULING, self._try_next)

    def _try(self, key: Key) -> bool:
        """Binds a pod or parks it. Returns whether that took a scheduling cycle."""
        if (pod := self.waiting.get(key)) is None:
            return False
        shape = pod.spec, pod.labels, pod.own_labels, pod.volumes, pod.owner, pod.nominated, self.only_node.get(key)
        is_tried = shape not in self._tried
        if not (is_tried and self._schedule(pod, shape)):
            self._tried.add(shape)
            self.failed.add(key)
            self._parked.setdefault(shape, []).append(key)
            if _depends_on_others(pod):
                self._sociable[shape] = None
        return is_tried

    def _schedule(self, pod: Pod, shape: Hashable) -> bool:
        self._cluster.effort.spend(_WORK_PER_ATTEMPT)
        self.attempts += 1
        if any(self._cluster.loads.nominated()):  # a placer takes those that it has seen to be placed
            self.reset()
        demand = self.demand(pod)
        cycle, feasible = self.placer.prepare(demand), self.placer.feasible(demand)
        if feasible:
            sure = feasible & ~nodes_of(cycle.doubts)
            self._bind(
                demand, sure or feasible, [] if sure else [each for each in cycle.doubts if each.nodes & feasible]
            )
            return True
        if not cycle.allowed & demand.among:
            self._hopeless.add(shape)
        elif demand.may_preempt and ranks_below(self._cluster, self._priority(pod)) and not self._awaits_victims(pod):
            self._preempt(demand)
        return False

    def _bind(self, demand: Demand, feasible: NodeSet, doubts: list[Doubt]) -> None:
        if demand.among == -1:
            self.least_choice = min(self.least_choice, feasible.bit_count())
        del self.waiting[demand.pod.key]
        bound = self.placer.assign(demand, feasible)
        self.bound[bound.key] = bound.node
        self._play.bind(demand.pod, bound, doubts)
        if demand.pod.nominated:
            self.reset()
            self.room_freed()
        else:  # it may be the partner that another needs, or even out a spread
            self._retry(shape for shape in self._sociable if shape in self._parked)

    def _awaits_victims(self, pod: Pod) -> bool:
        others = self._cluster.loads.on(pod.nominated).pods.values() if pod.nominated else ()
        return any(other.terminating and self._priority(other) < self._priority(pod) for other in others)

    def _preempt(self, demand: Demand) -> None:
        pod = demand.pod
        if self._preemptions[pod.key] >= _MOST_PREEMPTIONS:
            return
        with self._cluster.fork():
            found = Placer(self._cluster, self._margin, doubtful=DoubtfulNodes.USE).place(demand).preemptions
        node, victims, _ = found[0] if found else ("", (), 0)
        outranked = [
            other
            for other in self._cluster.loads.nominated()
            if other.nominated == node and other.key in self.waiting and self._priority(other) < self._priority(pod)
        ]
        for other in outranked:
            self._nominate(other, "")
        if node != pod.nominated:
            self._nominate(pod, node)
        if victims:
            self._preemptions[pod.key] += 1
            self._play.preempt(pod, found[0])

    def _nominate(self, pod: Pod, node: str) -> None:
        self.waiting[pod.key] = self._play.update(pod, replace(pod, nominated=node))
        self.reset()
        if pod.nominated:
            self.room_freed()

    def _priority(self, pod: Pod) -> int:
        return priority_of(self._cluster, pod.spec).value or 0


def _depends_on_others(pod: Pod) -> bool:
    return bool(pod.spec.placement.pod_affinity or pod.spec.placement.spread)
