"""Pod sets that never run together, because one starts only when the other is complete, as in a JobSet's dependsOn."""

import dataclasses
from typing import NamedTuple

from footprint.core.resources import CPU, gpus, total
from footprint.workloads.view import Group, View

MAX_STAGES = 16  # with more, all pod sets are judged together, and a shortage is Unknown


class Stage(NamedTuple):
    """One of the largest sets of groups that can run at once."""

    view: View  # the other groups are still in their places, and empty
    members: frozenset[int]  # their indexes
    earlier: list[Group]  # those that are complete by then
    is_overstated: bool = False  # it has all groups, since there are too many stages to judge each


def stages_of(view: View) -> list[Stage]:
    """Returns a workload's stages. Nearly every workload has only one."""
    groups = view.groups
    whole = [Stage(view, frozenset(range(len(groups))), [])]
    if not any(group.pod_set and group.pod_set.after for group in groups):
        return whole
    indexes = {group.pod_set.name: index for index, group in enumerate(groups) if group.pod_set}
    waits = [
        {indexes[name] for name in group.pod_set.after if name in indexes} if group.pod_set else set()
        for group in groups
    ]
    together = [frozenset[int]()]
    for index, earlier in enumerate(waits):  # a pod set waits only for those before it
        candidates = dict.fromkeys([*together, *((members - earlier) | {index} for members in together)])
        together = [members for members in candidates if not any(members < other for other in candidates)]
        if len(together) > MAX_STAGES:
            return [whole[0]._replace(is_overstated=True)]

    def stage(members: frozenset[int]) -> Stage:
        kept = [
            group if index in members else dataclasses.replace(group, count=0, pods=[])
            for index, group in enumerate(groups)
        ]
        earlier = sorted({index for member in members for index in waits[member]})
        return Stage(dataclasses.replace(view, groups=kept), members, [groups[index] for index in earlier])

    return list(map(stage, together))


def largest_stage(view: View) -> View:
    """The stage with the most GPUs, then cpu."""

    def size(stage: Stage) -> tuple[int, int]:
        reserved = total(group.shape.held.reserved * group.count for group in stage.view.groups)
        return gpus(reserved), reserved.get(CPU, 0)

    first, *others = stages_of(view)
    return max(first, *others, key=size).view if others else view
