"""A workload that starts once some of its pods can, and then runs with that many, as a Volcano Job does."""

import dataclasses
from collections.abc import Sequence

from footprint.api.reasons import Problem, Reason
from footprint.core.state.cluster import Cluster
from footprint.workloads import fit
from footprint.workloads.view import Group, View


def size_of(view: View) -> int:
    """How many pods the workload needs to start, or 0 if it has no gang."""
    workload = view.groups[0].workload if view.groups else None
    return workload.plan.min_available if workload and workload.key == view.key else 0


def within_quota(view: View, allows: Sequence[int | None], problems: list[Problem]) -> list[Problem]:
    """Turns the quotas' refusals into warnings, where they let in enough pods for the gang."""
    if not size_of(view) or sum(count or 0 for count in allows) < size_of(view):
        return problems
    if any((count or 0) < least for count, least in zip(allows, _fewest(view), strict=True)):
        return problems
    return [_with_fewer(view, found) if found.reason is Reason.QuotaExceeded else found for found in problems]


def on_nodes(cluster: Cluster, view: View, whole: fit.Fit) -> fit.Fit:
    """Judges the gang alone, where the whole workload does not fit."""
    needed = size_of(view)
    shortages = list(filter(_is_shortage, whole.problems))
    if not (needed and shortages):
        return whole
    others = [found for found in whole.problems if found not in shortages]
    settled = [group.spared + sum(pod.accepted for pod in group.pods) for group in view.groups]
    if sum(settled) < needed:
        groups = list(map(_cut_to, view.groups, _fewest(view)))
        smallest = fit.check(cluster, dataclasses.replace(view, groups=groups)).problems
        if needed >= sum(group.count for group in view.groups) or any(map(_is_shortage, smallest)):
            lead = f"no pod gets a node until {needed} can: "
            return fit.Fit([*settled], [*others, *(each._replace(message=lead + each.message) for each in shortages)])
        others.append(Problem(Reason.UnmodelledConstraint, f"not judged: whether a gang of {needed} starts", "Unknown"))
    return fit.Fit([None] * len(view.groups), [*others, *(_with_fewer(view, found) for found in shortages)])


def _fewest(view: View) -> list[int]:
    """The pods that each group must have. Those of the tasks count only if the gang is as large as their sum."""
    needed = size_of(view)
    if len(view.groups) == 1:
        return [needed]
    own = [group.pod_set.min_available if group.pod_set else 0 for group in view.groups]
    return own if needed >= sum(own) else [0] * len(own)


def _cut_to(group: Group, count: int) -> Group:
    pods = sorted(group.pods, key=lambda pod: not pod.accepted)
    return dataclasses.replace(group, count=min(count, group.count), pods=pods[: max(count - group.spared, 0)])


def _with_fewer(view: View, shortage: Problem) -> Problem:
    return Problem(
        Reason.ScaleUpBlocked, f"it needs only {size_of(view)} pods, and cannot have all: {shortage.message}"
    )


def _is_shortage(problem: Problem) -> bool:
    return problem.verdict in ("NoRoom", "NoNodeFits")
