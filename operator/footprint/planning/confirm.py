"""Holds a plan against the one simulation, which knows the controllers, admission, quota and the other waiting pods."""

from collections.abc import Container, Iterator, Sequence
from contextlib import contextmanager

from footprint.api.reasons import Reason
from footprint.core.model import Key, Pod
from footprint.core.state.cluster import Cluster
from footprint.planning.prediction import forget_explained_failures, resume
from footprint.simulate.changes import Change, Cordon, Evict, updates_in
from footprint.simulate.fates import Fate, Odds
from footprint.simulate.findings import foreseen_of
from footprint.simulate.settle import Settlement, settle

_HARMS = (Reason.DrainBlocked, Reason.JobWouldFail, Reason.Preempted, Reason.WaitsForNewNode, Reason.EvictedByKueue)
_EVICTIONS_IN_ALL = 300  # the search has rehearsed the placements already


@contextmanager
def settled(cluster: Cluster, changes: Sequence[Change], but: Container[Key] = ()) -> Iterator[set[Key]]:
    """Lets the manifests and all that is unfinished, `but` some workloads, settle. Gives the pods that really run."""
    running = {key for name in cluster.nodes for key in cluster.loads.on(name).pods}
    with cluster.fork():
        forget_explained_failures(cluster)
        unfinished = resume(cluster, updates_in(changes))
        unfinished = unfinished._replace(workloads=tuple(key for key in unfinished.workloads if key not in but))
        with settle(cluster, [unfinished, *changes]) as present:
            present.store_pods()
            yield running


def evicting(cordon: Sequence[str], pods: Sequence[Pod]) -> list[Change]:
    return [Cordon(tuple(cordon)), *(Evict((pod.key,)) for pod in pods)]


def plays_for(pods: Sequence[Pod]) -> int:
    return max(_EVICTIONS_IN_ALL // (len(pods) + 20), 1)


def harms(settlement: Settlement) -> dict[Key, str]:
    """What goes wrong for each workload that a plan leaves worse off. Call it within `settle`'s block."""
    return {key: why for key, fate in settlement.fates.items() if (why := _harm(settlement, key, fate))}


def _harm(settlement: Settlement, workload: Key, fate: Fate) -> str:
    if note := next((note for note in fate.notes if note.reason in _HARMS), None):
        return note.message
    is_unsure = fate.odds is not Odds.ALWAYS and not fate.shortfalls  # too much work, or a budget that may refuse
    return shortage(settlement, workload) if fate.most_lost or is_unsure else ""


def shortage(settlement: Settlement, workload: Key) -> str:
    """Why a workload does not surely get all its pods."""
    foreseen = foreseen_of(settlement, workload)
    problems = [*foreseen.shortages, *foreseen.others] if foreseen else []
    return problems[0].message if problems else "it does not get all its pods"
