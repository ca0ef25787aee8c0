"""The most nodes that can go, with every evicted pod coming back."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import accumulate, takewhile
from typing import NamedTuple

from footprint.api.common import Type
from footprint.api.reasons import Reason
from footprint.core.model import Pod
from footprint.core.resources import Sum
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.planning.casualties import Casualty
from footprint.planning.confirm import evicting, harms, plays_for, settled
from footprint.planning.moves import Eviction, Rehearsal, Scarcity, Staying, rehearsals
from footprint.planning.outage import Outage, outages
from footprint.planning.pins import Pins
from footprint.planning.survival import Survival
from footprint.simulate.changes import Change, Drain
from footprint.simulate.settle import settle

Progress = Callable[[int], None]  # is told how many nodes are being tried

_OF_ROOM = (Reason.NoRoom.name, Reason.NoRoomTogether.name, Reason.PlacementOrderMatters.name)
_MOVES_TO_IMPROVE = 2000  # spent on trying the nodes that stay, one by one


class ShrinkPlan(Type, frozen=True):
    cordon: tuple[str, ...]
    evict: tuple[Eviction, ...]
    bound: int  # no plan frees more nodes
    stay: tuple[Staying, ...]
    stranded: tuple[Casualty, ...]  # by an outage that it was to survive, whichever nodes stay


class _Hit(NamedTuple):
    namespace: str
    kind: str
    name: str
    domain: str
    casualty: Casualty


def _stranded_in(outcomes: Iterable[Outage]) -> Iterator[_Hit]:
    for outage in outcomes:
        for each in (*(each for each in outage.at_risk if each.reason in _OF_ROOM), *outage.stranded):
            yield _Hit(each.namespace, each.kind, each.name, outage.domain, each)


def shrink(
    cluster: Cluster, changes: Sequence[Change], names: Collection[str], survive: str | None, progress: Progress
) -> ShrinkPlan:
    """Plans the removal of as many of these nodes as it can. `survive` is the label of a failure domain."""
    with settled(cluster, changes) as running:
        return _Search(cluster, names, Pins(cluster, running), survive, progress).run()


class _Search:
    """Starts with as many of the emptiest nodes as the totals allow, and keeps each whose pod ever fails."""

    def __init__(
        self, cluster: Cluster, names: Collection[str], pins: Pins, survive: str | None, progress: Progress
    ) -> None:
        self._cluster, self._pins, self._progress = cluster, pins, progress
        self._survival = Survival(cluster, survive) if survive else None
        self._scarcity, self._moves = Scarcity(cluster), 0
        self._pods = {name: pins.tenants(name) for name in names}
        self._stay = {name: why for name in names if (why := self._pinned(name))}
        self._going: list[str] = []
        self._stranded: tuple[Casualty, ...] = ()
        self._short_today: set[tuple[str, str, str]] | None = None
        self._spare = Sum()
        for name in cluster.nodes:
            self._spare.add(self._free(name))
        # What the other nodes must make up for when one goes: its pods, and its own free room.
        self._cost = {name: self._load(name) for name in names if name not in self._stay}
        loads = {name: self._scarcity.weight(load) for name, load in self._cost.items()}
        for name, cost in self._cost.items():
            cost.add(self._free(name))
        self._ranked = sorted(loads, key=lambda name: (self._scarcity.weight(self._cost[name]) + loads[name], name))

    def run(self) -> ShrinkPlan:
        bound = self._bound()
        for name in self._ranked:
            if not self._lacking(name):
                self._add(name)
        while True:
            while kept := self._first_failure(self._going):
                self._keep(kept)
            self._try_the_rest()
            if not (kept := self._refuted()):
                break
            self._keep(kept)
            self._ranked = [name for name in self._ranked if name not in kept]
        evictions = (Eviction.of(pod) for pod in self._evictions(self._going) if pod.key in self._pins.running)
        return ShrinkPlan(
            cordon=tuple(sorted(self._going)),
            evict=tuple(evictions),
            bound=bound,
            stay=tuple(Staying(name, why) for name, why in sorted(self._stay.items())),
            stranded=self._stranded,
        )

    def _add(self, name: str) -> None:
        self._going.append(name)
        self._spare.add(self._cost[name], -1)
        self._stay.pop(name, None)

    def _keep(self, kept: dict[str, str]) -> None:
        self._stay |= kept
        for name in kept:
            self._going.remove(name)
            self._spare.add(self._cost[name])

    def _try_the_rest(self) -> None:
        limit, going = self._moves + _MOVES_TO_IMPROVE, set(self._going)
        for name in (name for name in self._ranked if name not in going):
            if lacking := self._lacking(name):
                self._stay[name] = f"the nodes that stay would have too little {lacking} in all"
            elif self._moves >= limit:
                self._stay.setdefault(name, "it was not tried, since emptier nodes could not go either")
            elif kept := self._first_failure([*self._going, name]):
                self._stay[name] = kept.get(name) or f"without it, {next(iter(kept.values()))}"
            else:
                self._add(name)

    def _refuted(self) -> dict[str, str]:
        """The nodes that have to stay once the plan is played with every controller, and then each outage."""
        cluster, going, pods = self._cluster, self._going, self._evictions(self._going)
        with settle(cluster, evicting(going, pods), most_plays=plays_for(pods)) as settlement:
            found = harms(settlement)
            if self._survival and not found:
                settlement.store_pods()
                outcomes = list(outages(cluster, [Drain(tuple(going))], self._survival.label))
        if found:
            workload, why = next(iter(found.items()))
            kept = {pod.node: self._pins.of_pod(pod) for pod in self._pins.learn(pods, found)}
            return kept or {going[-1]: f"without it, {workload} would be harmed: {why}"}
        return self._for_outages(outcomes, self._survival) if self._survival else {}

    def _for_outages(self, outcomes: list[Outage], survival: Survival) -> dict[str, str]:
        """Keeps more nodes if an outage leaves a workload without room that it would not without the plan."""
        casualties = {each[:3]: each for each in _stranded_in(outcomes)}
        self._stranded = tuple(each.casualty for _, each in sorted(casualties.items()))
        short = [each for each in casualties.values() if each.casualty.reason in _OF_ROOM]
        if short and self._short_today is None:
            self._short_today = {each[:3] for each in _stranded_in(outages(self._cluster, (), survival.label))}
        for each in (each for each in short if each[:3] not in (self._short_today or ())):
            for name in reversed(self._going):
                if self._cluster.nodes.label(name, survival.label) != each.domain:
                    return survival.with_more({name: survival.why(each.domain)}, self._going)
        return {}

    def _first_failure(self, going: list[str]) -> dict[str, str]:
        """The nodes that have to stay after all, with why, in the first rehearsal that has any."""
        self._progress(len(going))
        pods = self._evictions(going)
        if beyond := self._pins.beyond_retries(pod for name in going for pod in self._pods[name]):
            return {each.pod.node: str(each) for each in beyond}
        for number in range(rehearsals(len(pods)) if going else 0):
            with self._cluster.fork():
                if kept := self._rehearse(Rehearsal(self._cluster, number), going, pods):
                    return kept
        return {}

    def _rehearse(self, rehearsal: Rehearsal, going: list[str], pods: list[Pod]) -> dict[str, str]:
        kept: dict[str, str] = {}
        rehearsal.cordon(going)
        for pod in pods:
            if pod.node not in kept and (stranded := rehearsal.move(pod)):
                kept[pod.node] = str(stranded)
                rehearsal.uncordon([pod.node])
        if self._survival and not kept and (kept := self._survival.needed(rehearsal, going)) and going is self._going:
            kept = self._survival.with_more(kept, going)  # but not for a node that is only being tried
        self._moves += rehearsal.moved + len(going)
        return kept

    def _evictions(self, going: Iterable[str]) -> list[Pod]:
        return self._scarcity.largest_first(pod for name in going for pod in self._pods[name])

    def _pinned(self, name: str) -> str:
        reasons = map(self._pins.of_pod, self._pods[name])
        return self._pins.of_node(self._cluster.nodes.known(name)) or next(filter(None, reasons), "")

    def _load(self, name: str) -> Sum:
        load = Sum()
        for pod in self._pods[name]:
            load.add(scheduler.need_of(pod.spec, self._cluster.settings.ignored_resources))
        return load

    def _free(self, name: str) -> dict[str, int]:
        node, reserved = self._cluster.nodes.known(name), self._cluster.loads.on(name).reserved
        offered = node.allocatable if node.state == "Ready" else {}
        return {resource: max(amount - reserved.get(resource, 0), 0) for resource, amount in offered.items()}

    def _lacking(self, name: str) -> str:
        """A resource that the other nodes would lack in total if this one went too, or an empty string."""
        cost, nodes = self._cost[name], self._cluster.nodes
        return next((each for each in sorted(cost) if cost[each] > self._spare.get(each, 0) and nodes.lists(each)), "")

    def _bound(self) -> int:
        """How many nodes could go if the scarcest resource were all that mattered, and pods could be cut up."""

        def most(resource: str) -> int:
            totals = accumulate(sorted(cost.get(resource, 0) for cost in self._cost.values()))
            return len(list(takewhile(lambda total: total <= self._spare.get(resource, 0), totals)))

        return min(map(most, self._cluster.nodes.resources()), default=len(self._cost))
