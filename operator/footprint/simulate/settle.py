"""The one simulation: what some changes do to a cluster's workloads.

Real controllers act at once, so where room is short the outcome can vary. The changes are therefore played in several
seeded interleavings, and only what all of them agree on is certain.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

from msgspec.structs import replace

from footprint.core.effort import PLUGIN_BUDGET, TooMuchWork
from footprint.core.model import Key, Pod
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.scheduling.placer import Packing
from footprint.simulate.changes import Change
from footprint.simulate.director import Director
from footprint.simulate.fates import Fate, Odds, fates_of, in_all
from footprint.simulate.play import Play, Scope

MOST_PLAYS = 32
_CALM_PLAYS = 8  # enough where no pod ever had to wait
_FEWEST_PLAYS = 6  # of a change so large that more would take too long
_STEPS_IN_ALL = 8000  # pods made and scheduling cycles, in all plays together
_PLAY_BUDGET = 40 * PLUGIN_BUDGET


@dataclass
class Settlement:
    fates: dict[Key, Fate]  # of each workload that the changes touched
    rivals: list[Key]  # the workloads that get their pods in some plays only
    someone_loses: bool  # in every play, one of the rivals is left short
    someone_is_harmed: bool  # in every play, some workload is left with fewer pods than it runs now
    play: Play  # the last
    had_no_race: bool = False  # neither the order nor the choice of nodes could matter

    def simulated_pods(self, workload: Key) -> list[Pod]:
        """The pods that the last play made for a workload, and that it still has."""
        controllers, cluster = self.play.controllers.get(workload, ()), self.play.cluster
        return [pod for each in controllers for pod in each.pods.values() if cluster.get(pod.key) is None]

    def store_pods(self) -> None:
        """Makes the simulated pods that have a node part of the snapshot, so that further changes can start from it."""
        cluster = self.play.cluster
        for controller in (each for controllers in self.play.controllers.values() for each in controllers):
            maker = controller.group.workload
            for pod in controller.pods.values():
                if pod.node and cluster.get(pod.key) is None:
                    cluster.assume(pod, -1)
                    is_bare = maker is not None and maker.key[:2] == POD.id
                    cluster.put(replace(pod, key=maker.key, owner=maker.owner) if maker and is_bare else pod)

    @contextmanager
    def before_pods_of(self, workload: Key) -> Iterator[None]:
        """Takes a workload's simulated pods away for the length of the block, as if it were the last to arrive."""
        cluster = self.play.cluster
        with cluster.fork():
            for pod in self.simulated_pods(workload):
                if pod.node:
                    cluster.assume(pod, -1)
            self.play.accounts.refund(workload)
            yield


@contextmanager
def settle(
    cluster: Cluster,
    changes: Sequence[Change],
    scope: Scope = Scope.CLUSTER,
    *,
    most_plays: int = MOST_PLAYS,
    packing: Packing = Packing.BY_SCORE,
) -> Iterator[Settlement]:
    """Plays the changes until nothing moves. Within the block, the cluster is as the last play left it.

    The same cluster and changes always give the same result.
    """
    plays: list[dict[Key, Fate]] = []
    is_calm = True
    while True:
        with cluster.fork():
            play = Play(cluster, Random(len(plays)), scope, packing=packing)
            director = Director(play)
            try:
                with cluster.effort.apart(_PLAY_BUDGET):
                    director.run(changes)
            except TooMuchWork:
                touched = sorted({*play.controllers, *play.updates})
                yield Settlement({workload: Fate(Odds.UNKNOWN) for workload in touched}, [], False, False, play)
                return
            plays.append({each: Fate() for each in director.touched} | fates_of(play, director.autoscaler.prospects))
            is_stalled = any(each.is_update for fate in plays[-1].values() for each in fate.shortfalls)
            is_calm = is_calm and not (play.refusals or is_stalled or play.scheduler.had_contest())
            needed = _plays_needed(play, is_calm=is_calm)
            if len(plays) >= min(needed, most_plays):
                fates = in_all(plays)
                rivals = [workload for workload, fate in fates.items() if fate.odds is Odds.SOMETIMES]
                someone_loses = all(any(each in one and one[each].shortfalls for each in rivals) for one in plays)
                someone_is_harmed = all(any(fate.lost for fate in one.values()) for one in plays)
                yield Settlement(fates, rivals, someone_loses, someone_is_harmed, play, needed == 1)
                return


@contextmanager
def settle_fates(cluster: Cluster, changes: Sequence[Change]) -> Iterator[Settlement]:
    """As `settle`, for a caller that does not ask where the pods land. It skips the scores if any node will do."""
    with settle(cluster, changes, most_plays=1, packing=Packing.ANY) as unscored:
        if unscored.had_no_race:
            yield unscored
            return
    with settle(cluster, changes) as settlement:
        yield settlement


def _plays_needed(play: Play, *, is_calm: bool) -> int:
    scheduler = play.scheduler
    has_plain_room = is_calm and scheduler.least_choice >= len(scheduler.bound)
    has_nothing_to_win = not scheduler.bound and not (play.refusals and play.pods_made)
    if has_plain_room or has_nothing_to_win or play.scope is not Scope.CLUSTER:
        return 1
    affordable = _STEPS_IN_ALL // (play.pods_made + scheduler.attempts or 1)
    if is_calm and affordable < _FEWEST_PLAYS and not scheduler.failed and _all_would_fit_again(play):
        return 1
    return min(_CALM_PLAYS if is_calm else MOST_PLAYS, max(affordable, _FEWEST_PLAYS))


def _all_would_fit_again(play: Play) -> bool:
    """Whether, after a play, each pod set that got new pods could have as many again, each on a node to itself."""
    scheduler = play.scheduler
    for controller in (each for controllers in play.controllers.values() for each in controllers):
        made = [key for key in controller.pods if key in scheduler.bound and key not in scheduler.only_node]
        if made and scheduler.placer.feasible(scheduler.demand(controller.successor)).bit_count() < len(made):
            return False
    return True
