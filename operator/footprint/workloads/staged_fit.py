"""Node fit for a workload whose pod sets do not all run at once."""

from collections.abc import Callable

from footprint.core.state.cluster import Cluster
from footprint.workloads.fit import Fit
from footprint.workloads.stages import stages_of
from footprint.workloads.view import View


def check(cluster: Cluster, view: View, fit_of: Callable[[View], Fit]) -> Fit:
    """Judges each stage alone, without the pods of those before it. A pod set gets its worst count."""
    stages = stages_of(view)
    if len(stages) == 1:
        return fit_of(view)
    counts: list[list[int | None]] = [[] for _ in view.groups]
    problems = []
    for stage in stages:
        with cluster.fork():
            for pod in (pod for group in stage.earlier for pod in group.pods if pod.node):
                cluster.assume(pod, -1)
            result = fit_of(stage.view)
        problems += result.problems
        for index in stage.members:
            counts[index].append(result.placeable[index])
    return Fit([None if None in found else min(count or 0 for count in found) for found in counts], problems)
