"""What becomes of each workload: in one play, and in all of them."""

import dataclasses
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes.findings import Prospect
from footprint.core.model import Key, Pod
from footprint.core.state.nodes import union
from footprint.quota.rules import Limit
from footprint.scheduling.filter import Doubt
from footprint.scheduling.placer import Demand
from footprint.scheduling.preemption import Preemption
from footprint.simulate.controllers.base import Controller
from footprint.simulate.play import Play
from footprint.workloads.view import Group


class Unplaced(NamedTuple):
    """No node takes the next pod."""

    demand: Demand
    prospect: Prospect | None  # what the node pools can do for it


class NotReady(NamedTuple):
    """The controller waits for a pod that has a node, and that never gets ready or never goes."""

    pod: Pod


Obstacle = Problem | Limit | Unplaced | NotReady  # the first two are refusals by the API server


class PodShortfall(NamedTuple):
    """A pod set that does not get all its pods of the present template."""

    group: Group
    wanted: int
    created: int
    placed: int
    running: int  # with those of a former template
    is_update: bool
    obstacle: Obstacle


class Odds(Enum):
    """Whether a workload gets all its pods."""

    ALWAYS = auto()
    SOMETIMES = auto()  # it depends on who wins a race
    NEVER = auto()
    UNKNOWN = auto()  # the simulation ran out of work


@dataclass
class Fate:
    odds: Odds = Odds.ALWAYS
    shortfalls: list[PodShortfall] = field(default_factory=list)  # of the last play that had any
    is_held: bool = False  # some of its pods were not tried, as they wait for a queue or a gate
    only_waits: bool = False  # it lacked room before, and in no play does a pod of its come, move or go
    lost: int = 0  # pods that run now and that it still wants, and that it is left without in every play
    most_lost: int = 0  # in any play
    running: int = 0  # the fewest pods that it has in the end, in any play
    doubts: list[Doubt] = field(default_factory=list)  # about the nodes that its pods were given
    preemptions: list[Preemption] = field(default_factory=list)
    notes: list[Problem] = field(default_factory=list)  # what else befalls it, in any play


def fates_of(play: Play, prospects: Mapping[Key, Prospect]) -> dict[Key, Fate]:
    """The fates of one play, once nothing moves."""
    fates = {workload: Fate(notes=list(notes)) for workload, notes in play.notes.items() if notes}
    hopeless = play.scheduler.hopeless()
    for workload, controllers in play.controllers.items():
        if any(each.has_acted for each in controllers):
            fate = fates.setdefault(workload, Fate())
            for controller in controllers:
                running = controller.running
                fate.shortfalls += filter(None, [shortfall_of(controller, prospects)])
                fate.is_held |= controller.is_held
                fate.running += running
                fate.lost += max(min(controller.ran_before, controller.entitled) - running, 0)
                fate.doubts += {repr(doubt): doubt for doubt in controller.doubts[:8]}.values()
                fate.preemptions += controller.preemptions
            fate.most_lost = fate.lost
            fate.only_waits = (
                bool(fate.shortfalls)
                and not fate.notes
                and all(
                    not (each.has_moved or each.refusal or each.old) and hopeless.isdisjoint(each.unready)
                    for each in controllers
                )
            )
            fate.odds = Odds.NEVER if fate.shortfalls else Odds.ALWAYS
    return fates


def shortfall_of(controller: Controller, prospects: Mapping[Key, Prospect]) -> PodShortfall | None:
    play, waiting = controller.play, controller.play.scheduler.waiting
    pods = [controller.pods[key] for key in controller.new]
    placed = sum(pod.key not in waiting for pod in pods)
    if refusal := controller.update_refusal:
        return PodShortfall(controller.group, controller.wanted, len(pods), placed, controller.running, False, refusal)
    if placed >= controller.wanted or placed + controller.excused >= controller.wanted:
        return None
    unplaced = [waiting[key] for key in (*controller.new, *controller.old) if key in waiting]
    stuck = [pod for pod in controller.pods.values() if pod.node and not play.is_ready(pod)]
    obstacle: Obstacle | None = controller.refusal
    if unplaced and not obstacle:
        demand = play.scheduler.demand(unplaced[0], len(unplaced))
        if demand.one_on_each:
            demand = dataclasses.replace(demand, among=union(play.scheduler.demand(pod).among for pod in unplaced))
        obstacle = Unplaced(demand, prospects.get(unplaced[0].key))
    if (obstacle := obstacle or (NotReady(stuck[0]) if stuck else None)) is None:
        return None
    wanted, is_update = controller.wanted, bool(controller.old)
    return PodShortfall(controller.group, wanted, len(pods), placed, controller.running, is_update, obstacle)


def in_all(plays: Sequence[Mapping[Key, Fate]]) -> dict[Key, Fate]:
    """Combines the fates of several plays. A workload that a play leaves alone keeps its pods there."""
    workloads = sorted({workload for fates in plays for workload in fates})
    return {workload: _combined([fates.get(workload) for fates in plays]) for workload in workloads}


def _combined(by_play: list[Fate | None]) -> Fate:
    if len(by_play) == 1 and by_play[0]:
        return by_play[0]
    fates, every = [fate for fate in by_play if fate], [fate or Fate() for fate in by_play]
    hangs = [any(note.reason is Reason.DrainBlocked for note in fate.notes) for fate in every]
    is_steady = len({fate.odds for fate in every}) == len(set(hangs)) == 1
    notes = {note.reason: fate.notes for fate in fates for note in fate.notes}
    return Fate(
        odds=fates[0].odds if is_steady else Odds.SOMETIMES,
        shortfalls=next((fate.shortfalls for fate in reversed(fates) if fate.shortfalls), []),
        is_held=any(fate.is_held for fate in fates),
        only_waits=all(fate.only_waits for fate in every),
        lost=min(fate.lost for fate in every),
        most_lost=max(fate.lost for fate in every),
        running=min(fate.running for fate in fates),
        doubts=next((fate.doubts for fate in reversed(fates) if fate.doubts), []),
        preemptions=next((fate.preemptions for fate in reversed(fates) if fate.preemptions), []),
        notes=[
            note
            for reason, own in notes.items()
            if reason is not Reason.DrainBlocked or all(hangs)
            for note in dict.fromkeys(own)
            if note.reason is reason
        ],
    )
