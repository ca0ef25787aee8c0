"""Whether some pods fit together: in the likely order, and where the order matters, in others too."""

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.scheduling.filter import EVERYWHERE
from footprint.scheduling.margin import Margin, following_room
from footprint.scheduling.placer import Demand, Detail, DoubtfulNodes, Packing, Placed, Placer
from footprint.scheduling.priority import priority_of

_MAX_PASSES = 3  # a pod that failed is tried again after others, since it may have an affinity to them
_MAX_OPENINGS = 8


@dataclass
class JointFit:
    """How many pods of several demands fit together."""

    placed: list[Placed]  # for each demand, in the likely order
    other: "JointFit | None" = None  # of another order, where one of the two places all and the other does not

    @property
    def count(self) -> int:
        return sum(item.count for item in self.placed)

    @property
    def is_complete(self) -> bool:
        return not any(item.missing for item in self.placed)

    @property
    def left_to_chance(self) -> list[int]:
        """For each demand, how many of its pods find a node in a lucky order and not in an unlucky one."""
        unlucky = self.other if self.other and self.is_complete else self
        return [item.missing if self.other else 0 for item in unlucky.placed]


class _Order(NamedTuple):
    demands: Sequence[int]
    packing: Packing = Packing.BY_SCORE
    opening: NodeSet = -1  # where the very first pod goes


def place(
    cluster: Cluster, demands: Sequence[Demand], margin: Margin | None = None, *, detail: Detail = Detail.COUNT
) -> JointFit:
    """Simulates placing the demands together, and leaves the cluster as it was.

    Pods go to nodes that are in doubt only where that places more, and their `Placed.doubts` then say so.
    """
    if margin is None:
        with following_room(cluster, sum(demand.count for demand in demands)) as margin:
            return place(cluster, demands, margin, detail=detail)
    if not demands or (detail is Detail.COUNT and plainly_fit(cluster, demands, margin)):
        return JointFit([Placed(demand, demand.count) for demand in demands])
    likely = _likely_order(cluster, demands)
    fit, doubtful = _try(cluster, demands, likely, margin, detail=detail), DoubtfulNodes.AVOID
    if any(item.doubts for item in fit.placed):
        certain, doubtful = fit, DoubtfulNodes.USE
        fit = _try(cluster, demands, likely, margin, detail=detail, doubtful=doubtful)
        for sure, hoped in zip(certain.placed, fit.placed, strict=True):
            hoped.doubts = sure.doubts if hoped.count > sure.count else []
    is_cut_short = any(item.missing and not item.stall for item in fit.placed)
    for order in _other_orders(cluster, demands, likely) if fit.count and not is_cut_short else ():
        other = _try(cluster, demands, order, margin, doubtful=doubtful)
        if other.is_complete != fit.is_complete:
            fit.other = other
            break
    return fit


def plainly_fit(cluster: Cluster, demands: Sequence[Demand], margin: Margin) -> bool:
    """Whether no pod can rule out more than its own node, and each has a choice of as many nodes as there are pods."""
    placer, total = Placer(cluster, margin), sum(demand.count for demand in demands)
    for demand in demands:
        keys = (key for each in placer.prepare(demand).filters for key in each.topology_keys)
        if placer.feasible(demand).bit_count() < total or any(map(margin.spans_nodes, keys)):
            return False
    return True


def _likely_order(cluster: Cluster, demands: Sequence[Demand]) -> _Order:
    """Returns the order in which the scheduler would probably take the demands.

    The scheduler takes the pods of higher priority first. Those that name their node do not wait for it at all.
    """

    def urgency(index: int) -> tuple[bool, int, bool, str]:
        pod = demands[index].pod
        if pod.spec.placement.node_name:
            return False, 0, not pod.node, pod.created
        return True, -(priority_of(cluster, pod.spec).value or 0), not pod.nominated, ""

    return _Order(sorted(range(len(demands)), key=urgency) if len(demands) > 1 else range(len(demands)))


def _other_orders(cluster: Cluster, demands: Sequence[Demand], likely: _Order) -> Iterator[_Order]:
    """The orders worth trying beside the likely one. There are none where every order gives the same count."""
    if sum(demand.count for demand in demands) == 1:
        return
    placer, choices, keys, openings = (
        Placer(cluster, doubtful=DoubtfulNodes.USE),
        dict[int, int](),
        set[str](),
        list[NodeSet](),
    )
    for index in likely.demands:
        filters, feasible = placer.prepare(demands[index]).filters, placer.feasible(demands[index])
        keys.update(key for each in filters if not each.is_local for key in each.topology_keys if key != EVERYWHERE)
        for key in (each.opening_key for each in filters if each.opening_key and not choices):
            domains = cluster.nodes.domains(key)
            openings += islice(
                (domains[value] for value in sorted(domains) if domains[value] & feasible), _MAX_OPENINGS
            )
        # A pod that names its node, or has preempted for it, comes first whatever the order of the rest.
        is_first = demands[index].pod.spec.placement.node_name or demands[index].pod.nominated
        choices[index] = 0 if is_first else feasible.bit_count()
    if len(demands) == 1 and len(keys) < 2 and not openings:
        return
    # It is lucky if the pods with the least choice come first and are packed tightly, and unlucky if they come last.
    scarcest_first = sorted(likely.demands, key=choices.__getitem__)
    scarcest_last = sorted(likely.demands, key=lambda index: (choices[index] > 0, -choices[index], -index))
    yield _Order(scarcest_first, packing=Packing.TIGHT)
    yield from (_Order(order) for order in (scarcest_first, scarcest_last) if order != list(likely.demands))
    yield from (likely._replace(opening=opening) for opening in openings)


def _try(
    cluster: Cluster,
    demands: Sequence[Demand],
    order: _Order,
    margin: Margin,
    *,
    detail: Detail = Detail.COUNT,
    doubtful: DoubtfulNodes = DoubtfulNodes.AVOID,
) -> JointFit:
    with cluster.fork():
        placer = Placer(cluster, margin, packing=order.packing, doubtful=doubtful)
        return _place_in_order(cluster, demands, order, placer, detail=detail)


def _place_in_order(
    cluster: Cluster, demands: Sequence[Demand], order: _Order, placer: Placer, *, detail: Detail
) -> JointFit:
    results = [Placed(demand) for demand in demands]
    if order.opening != -1:
        first = results[order.demands[0]]
        _extend(
            first, placer.place(dataclasses.replace(first.demand, count=1, among=first.demand.among & order.opening))
        )
    for _ in range(_MAX_PASSES):
        waiting, before = [results[index] for index in order.demands if results[index].missing], placer.steps
        for result in waiting:
            _extend(result, placer.place(_rest(cluster, result), detail if len(demands) == 1 else Detail.PODS))
        if len(waiting) < 2 or placer.steps == before:
            break
    return JointFit(results)


def _rest(cluster: Cluster, result: Placed) -> Demand:
    served = cluster.nodes.set_of(pod.node for pod in result.pods) if result.demand.one_on_each else 0
    return dataclasses.replace(result.demand, count=result.missing, among=result.demand.among & ~served)


def _extend(result: Placed, more: Placed) -> None:
    result.count += more.count
    result.pods += more.pods
    result.preemptions += more.preemptions
    result.stall, result.doubts = more.stall, more.doubts
