"""The words for what the simulation says of a workload."""

import dataclasses
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes import findings as node_findings
from footprint.core.model import Key
from footprint.core.model.kind import NODE
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import NO_NODE_LEFT
from footprint.quota.rules import Limit
from footprint.scheduling.placer import Placer
from footprint.simulate.fates import Fate, NotReady, Odds, PodShortfall, Unplaced
from footprint.simulate.rollout_findings import stalled_update
from footprint.simulate.settle import Settlement
from footprint.workloads.fit import preempts_others, stall_problems
from footprint.workloads.gaps import TOO_MUCH_WORK, doubts_about
from footprint.workloads.naming import about
from footprint.workloads.rejections import doubt_problems
from footprint.workloads.view import View

_MAX_NAMED_RIVALS = 3


class Foreseen(NamedTuple):
    """What a settlement knows of one workload that judging it alone cannot show."""

    odds: Odds | None  # None where it left some pods untried, and so has no say on room and quota
    shortages: list[Problem]  # why it lacks pods, or may
    others: list[Problem]
    shortfalls: Mapping[str, PodShortfall]  # by pod set
    found_nodes: bool  # in some play, its new pods got nodes

    @property
    def is_update(self) -> bool:
        return any(each.is_update for each in self.shortfalls.values())


def foreseen_of(settlement: Settlement, workload: Key) -> Foreseen | None:
    """Puts a workload's fate into words. Call it within `settle`'s block."""
    fate = settlement.fates.get(workload)
    if fate is None or (fate.only_waits and not settlement.play.without_node):  # judging it alone says the same
        return None
    cluster, controllers = settlement.play.cluster, settlement.play.controllers.get(workload)
    shortages = [found for doubt in fate.doubts for found in doubt_problems(doubt, cluster, workload.namespace)]
    if fate.odds is Odds.UNKNOWN:
        shortages.append(TOO_MUCH_WORK)
    elif fate.odds is Odds.SOMETIMES:
        shortages += _race(settlement, workload, fate)
    elif controllers:
        shortages += (found for each in fate.shortfalls for found in _why_short(cluster, controllers[0].view, each))
    others = [*fate.notes, *preempts_others(workload, fate.preemptions), *_harm(settlement, fate)]
    has_say = controllers and any(each.has_acted for each in controllers)
    found_nodes = fate.odds is Odds.SOMETIMES or any(pod.node for pod in settlement.simulated_pods(workload))
    is_gang = any(each.group.workload and each.group.workload.plan.min_available for each in controllers or ())
    is_open = is_gang or (fate.odds is Odds.ALWAYS and (fate.is_held or not has_say))
    return Foreseen(
        None if is_open else fate.odds,
        shortages,
        others,
        {each.group.name: each for each in fate.shortfalls},
        found_nodes,
    )


def _why_short(cluster: Cluster, view: View, shortfall: PodShortfall) -> list[Problem]:
    group, obstacle = shortfall.group, shortfall.obstacle
    if isinstance(obstacle, Problem):
        return [about(view, group, obstacle)]
    if isinstance(obstacle, NotReady):
        state = "never finishes terminating" if obstacle.pod.terminating else "is not ready"
        name = (
            f"its new pod on node {obstacle.pod.node}"
            if obstacle.pod.key.name[0] == "#"
            else f"pod {obstacle.pod.key.name}"
        )
        message = (
            f"it gets {shortfall.placed} of {shortfall.wanted} pods, as its controller waits for {name}, which {state}"
        )
        return [Problem(Reason.RolloutBlocked, message)]
    if isinstance(obstacle, Limit):
        quota, need = f"ResourceQuota {obstacle.quota.key.name}", obstacle.describe()
        if shortfall.is_update:
            return [
                Problem(Reason.QuotaExceeded, f"{quota} stalls its rolling update: {need}", "OverQuota"),
                Problem(Reason.RolloutBlocked, f"{quota} runs out before all its pods are replaced: {need}"),
            ]
        message = f"{quota} allows {shortfall.created} of {shortfall.wanted} pods: {need}"
        return [about(view, group, Problem(Reason.QuotaExceeded, message, "OverQuota"))]
    problems = _why_unplaced(cluster, obstacle, shortfall)
    if shortfall.is_update and problems[0].verdict != "Unknown":
        return stalled_update(view, problems[0], is_under_way=True)
    return [about(view, group, found) for found in problems]


def _why_unplaced(cluster: Cluster, obstacle: Unplaced, shortfall: PodShortfall) -> list[Problem]:
    demand = dataclasses.replace(obstacle.demand, count=1, may_preempt=True)
    problems = [NO_NODE_LEFT]
    if cluster.nodes:
        with cluster.fork():
            placed = Placer(cluster).place(demand)
        if doubts := [
            found for doubt in placed.doubts for found in doubt_problems(doubt, cluster, demand.pod.key.namespace)
        ]:
            return doubts
        if doubts := doubts_about(cluster, NODE):
            return doubts
        stall = placed.stall or Placer(cluster).stall(demand)
        pods = max(shortfall.wanted, shortfall.running + 1)
        problems = stall_problems(cluster, demand, stall, pods, with_amounts=not shortfall.is_update)
    if obstacle.prospect and not obstacle.prospect.helps:
        return [node_findings.with_new_nodes(problem, obstacle.prospect) for problem in problems]
    return problems


def _race(settlement: Settlement, workload: Key, fate: Fate) -> Iterator[Problem]:
    limit = next((each.obstacle for each in fate.shortfalls if isinstance(each.obstacle, Limit)), None)
    prize = f"ResourceQuota {limit.quota.key.name}" if limit else "room on the nodes"
    acting = (
        key for key, controllers in settlement.play.controllers.items() if any(each.has_acted for each in controllers)
    )
    rivals = [key for key in settlement.rivals if key != workload]
    others = _listed(rivals or [key for key in acting if key != workload], workload.namespace)
    what = "it gets all its pods" if fate.shortfalls else "its budget holds up the drain"
    message = f"whether {what} depends on the order in which pods come and go"
    yield Problem(
        Reason.PlacementOrderMatters, message + f"; it competes for {prize} with {others}" * bool(others), "Unknown"
    )
    if settlement.someone_loses and rivals and fate.shortfalls:
        reason = Reason.OverQuotaTogether if limit else Reason.NoRoomTogether
        shortage = f"{prize} has too little" if limit else "the nodes have too little room"
        yield Problem(reason, f"{shortage} for it and {others}: in every order, one of them is left short")


def _harm(settlement: Settlement, fate: Fate) -> Iterator[Problem]:
    if fate.lost:
        left = f"{fate.running} would be left" if fate.running else "none would be left"
        yield Problem(Reason.LosesPods, f"it would lose {fate.most_lost} of the pods that it runs now, and {left}")
    elif fate.most_lost and settlement.someone_is_harmed and not any(each.lost for each in settlement.fates.values()):
        yield Problem(
            Reason.LosesPods, "in every order, it or a workload that it competes with loses pods that run now"
        )


def _listed(workloads: Sequence[Key], namespace: str) -> str:
    names = [
        f"{key.kind.lower()}/{key.name}" + f" in {key.namespace}" * (key.namespace != namespace)
        for key in workloads[:_MAX_NAMED_RIVALS]
    ]
    if more := len(workloads) - len(names):
        names.append(f"{more} more")
    return " and ".join(filter(None, (", ".join(names[:-1]), *names[-1:])))
