"""Whether the nodes have room for a workload's update: the one under way, or else the next."""

from collections.abc import Iterator

from msgspec.structs import replace

from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes import findings as node_findings
from footprint.core.model import Rollout
from footprint.core.model.kind import NODE
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.scheduling.cycle import could_ever_take
from footprint.scheduling.margin import following_room
from footprint.simulate.rollout import play_update
from footprint.workloads.demands import is_outdated, next_pod
from footprint.workloads.fit import Fit, stall_problems
from footprint.workloads.view import Group, View

_NO_NODE = (Reason.NoRoom, Reason.NoNodeFits)


def check(cluster: Cluster, view: View, fit: Fit) -> Fit:
    """Simulates the workload's update on the nodes, and adds what that shows to `fit`."""
    update = view.rollout or view.replacement
    if update is None or not cluster.nodes or not _is_worth_playing(cluster, view.groups[0], update):
        return fit
    group = view.groups[0]
    is_short = any(problem.reason in _NO_NODE for problem in fit.problems)
    if is_short and not (update.under_way and _has_old_pods(cluster, view, group)):
        return fit
    if update.under_way and (fit.placeable[0] is None or not _has_old_pods(cluster, view, group)):
        return fit
    problems = stalls(cluster, view, update)
    if problems:
        return Fit(fit.placeable, fit.problems + [found for found in problems if found.verdict == "Ok" or not is_short])
    if is_short and view.rollout:  # its new pods only wait for old ones to go, which the controller will see to
        others = [problem for problem in fit.problems if problem.reason not in _NO_NODE]
        return Fit([group.count, *fit.placeable[1:]], others)
    return fit


def stuck_in_order(cluster: Cluster, view: View) -> Iterator[Problem]:
    """Finds the pod of an older template that has no node, and so keeps a StatefulSet from ever replacing it."""
    for group in view.groups:
        if (
            group.workload
            and group.workload.plan.pod_replacement == "InOrder"
            and (waiting := [pod for pod in group.pods if not pod.node])
        ):
            successor = next_pod(cluster, group)
            for pod in waiting[:1]:
                if group.workload.plan.has_new_template or is_outdated(pod, successor, view.key):
                    lead = f"pod {pod.key.name} is of an older template and has no node"
                    yield Problem(Reason.RolloutBlocked, f"{lead}; no pod is updated until it runs or you delete it")


def _is_worth_playing(cluster: Cluster, group: Group, update: Rollout) -> bool:
    """Whether the update could stall on the nodes, and so has to be simulated.

    Where each old pod goes first, only pods that exist can stand in the way of their successors.
    """
    spec = group.shape.spec
    if not group.count or group.doubted or spec.placement.node_name:
        return False
    if update.surge or update.surge_percent:
        return True
    is_resized = any(scheduler.need_of(live) != scheduler.need_of(spec) for live in {pod.spec for pod in group.pods})
    if group.empty_nodes is not None:
        return is_resized
    if not group.pods or update.under_way:
        return bool(group.pods)
    if group.missing or not all(pod.accepted for pod in group.pods):
        return False
    if is_resized or spec.placement.spread or spec.placement.pod_affinity:
        return True
    # Each can go back to its own node, unless that no longer accepts it.
    accepting = could_ever_take(cluster, replace(next_pod(cluster, group), volumes=()))
    return bool(cluster.nodes.set_of(pod.node for pod in group.pods) & ~accepting)


def _has_old_pods(cluster: Cluster, view: View, group: Group) -> bool:
    successor = next_pod(cluster, group)
    return any(pod.accepted and is_outdated(pod, successor, view.key) for pod in view.pods)


def stalls(cluster: Cluster, view: View, update: Rollout) -> list[Problem]:
    """A warning if an update would stall on the nodes, and with it a verdict if the update is under way."""
    with following_room(cluster, 2 * view.groups[0].count) as margin:
        stalled = play_update(cluster, view, update, margin)
        if stalled is None or cluster.gaps(NODE) or node_findings.adds_node_for(cluster, stalled.demand):
            return []
        why = stall_problems(cluster, stalled.demand, stalled.stall, stalled.pods + 1, with_amounts=False)[0]
    return stalled_update(view, why, is_under_way=update.under_way)


def stalled_update(view: View, why: Problem, *, is_under_way: bool) -> list[Problem]:
    """The findings of an update whose next pod gets no node, given why."""
    count, update = view.groups[0].count, view.rollout
    if update is None:
        warning = f"after an update or a restart, a pod would not come back: {why.message}"
    elif view.groups[0].empty_nodes is not None:
        warning = f"a rolling update would stall, as each new pod must start beside the old one: {why.message}"
    elif update.avoids_old:
        warning = f"an update keeps its new pods off the nodes of the old ones, and would stall: {why.message}"
    elif update.steps:
        warning = f"a step of its canary update needs {update.peak(count)} pods at once: {why.message}"
    elif update.keeps_old:
        warning = f"an update keeps all {count} old pods until the new ones run, and those do not fit: {why.message}"
    else:
        floor = update.floor(count)
        warning = (
            f"a rolling update may not drop below {floor} of {count} pods, and no node takes a new one: {why.message}"
        )
    problems = [Problem(Reason.RolloutBlocked, warning)]
    if is_under_way:
        problems.append(why._replace(message=f"its rolling update stalls: {why.message}"))
    return problems
