"""Holds the judgement of one workload alone against what the simulation of all of them has shown."""

from typing import TYPE_CHECKING

from footprint.api.reasons import Reason
from footprint.quota.rules import Limit
from footprint.simulate.fates import Odds, Unplaced
from footprint.simulate.findings import Foreseen
from footprint.workloads.view import View

if TYPE_CHECKING:
    from footprint.report.judgement import Judgement

_OF_ORDER = (Reason.PlacementOrderMatters, Reason.PreemptsOthers)
_JUDGED_TOO = (Reason.WaitsForNewNode, Reason.NewNodeUnsure)
_OF_SHORTAGE = (Reason.NoRoom, Reason.QuotaExceeded, *_OF_ORDER)


def revise(result: "Judgement", view: View, foreseen: Foreseen) -> None:
    """The simulation decides whether there is room and quota. Where the judgement agrees, its fuller words stay."""
    gates, odds = result.gates, foreseen.odds
    result.others += (
        found for found in foreseen.others if found.reason not in _JUDGED_TOO and found not in gates.problems
    )
    if odds is None:
        return
    overruled: tuple[Reason, ...] = _OF_ORDER if odds is Odds.NEVER and not foreseen.is_update else _OF_SHORTAGE
    if foreseen.found_nodes and odds is not Odds.NEVER:  # it may have lost a volume to a rival, or to itself
        overruled += (Reason.NoNodeFits,)
    if any(found.reason is Reason.RolloutBlocked for found in foreseen.shortages):
        overruled += (Reason.RolloutBlocked,)
    for problems, counts in ((gates.quota, result.quota_allows), (gates.placement, result.placeable)):
        if any(found.verdict != "Ok" and found.reason in overruled for found in problems):
            counts[: len(view.groups)] = (group.count if odds is Odds.ALWAYS else None for group in view.groups)
        problems[:] = (found for found in problems if found.reason not in overruled)
    agreed = {found.verdict for found in gates.problems} - {"Ok", "Unknown"}
    for found in foreseen.shortages:
        if found.verdict not in agreed and found not in gates.problems:
            gate = {"Rejected": gates.admission, "OverQuota": gates.quota}.get(found.verdict, gates.placement)
            gate.append(found)
    is_unsure = any(found.verdict == "Unknown" for found in foreseen.shortages)
    for index, group in enumerate(view.groups):
        shortfall = foreseen.shortfalls.get(group.name)
        if is_unsure:
            result.placeable[index] = None
        elif shortfall and isinstance(shortfall.obstacle, Unplaced) and not agreed & {"NoRoom", "NoNodeFits"}:
            result.placeable[index] = min(group.spared + shortfall.running, group.count)
        elif shortfall and isinstance(shortfall.obstacle, Limit) and "OverQuota" not in agreed:
            result.quota_allows[index] = min(group.spared + max(shortfall.created, shortfall.running), group.count)
