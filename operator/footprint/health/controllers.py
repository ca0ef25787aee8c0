"""Controllers that have stopped: behind a stuck pod or a dead node, past a deadline, or because they were told to."""

import dataclasses
from collections.abc import Iterator

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Pod, Rollout, Workload
from footprint.core.quantity import divide_up
from footprint.core.state.cluster import Cluster
from footprint.health.index import Health
from footprint.health.pods import cause, is_within_deadline
from footprint.kinds.labels import revision_label
from footprint.workloads.demands import ordinal
from footprint.workloads.view import View


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    health = cluster.index(Health)
    workloads = {group.workload.key: group.workload for group in view.groups if group.workload}
    for key, workload in workloads.items():
        plan = workload.plan
        if not (
            view.troubled or health.not_ready or plan.concurrency == "Forbid" or plan.progress in ("Overdue", "Paused")
        ):
            continue
        if key == view.key:
            yield from _of_controller(health, view, workload)
        elif plan.progress != "Paused":  # its owner may resume it
            for found in _of_controller(health, _part_of(cluster, view, workload), workload):
                yield found._replace(message=f"{key.kind} {key.name}: {found.message}")


def _part_of(cluster: Cluster, view: View, workload: Workload) -> View:
    """Returns the view of one workload under an owner of a kind that is not known, such as an operator's."""
    pods = [obj for obj in cluster.ownership.descendants(workload.key) if isinstance(obj, Pod)]
    return dataclasses.replace(
        view,
        groups=[group for group in view.groups if group.workload and group.workload.key == workload.key],
        pods=[pod for pod in pods if not pod.finished],
        troubled=[pod for pod in pods if pod.trouble],
        rollout=workload.plan.rollout,
        replacement=workload.plan.replacement,
    )


def _of_controller(health: Health, view: View, top: Workload) -> Iterator[Problem]:
    if top.plan.progress == "Paused":
        yield Problem(Reason.Suspended, "it is paused, so no pod is made from its template until it is resumed")
    elif top.plan.progress == "Overdue" and not top.plan.has_new_template:
        yield _overdue(health, view, top)
    elif top.plan.concurrency == "Forbid":
        yield from _cron_job(health, view, top)
    elif top.key[:2] == ("apps", "StatefulSet"):
        yield from _stateful_set(health, view, top)
    elif update := view.rollout or view.replacement:
        yield from (_daemon_set if top.plan.counted_by == "Nodes" else _replicas)(health, view, top, update)


def suspended(view: View) -> Iterator[Problem]:
    """Says so if a workload that Kueue does not manage is suspended."""
    top = view.groups[0].workload if view.groups else None
    if top and top.key == view.key and top.plan.suspended and not (top.remote or view.queue or view.kueue_workloads):
        message = (
            "it is suspended, so it starts no run"
            if top.plan.by_children
            else "it is suspended, and is in no queue that would release it"
        )
        yield Problem(Reason.Suspended, message, culprit=Culprit(field=("spec", "suspend")))


def _waits_for(health: Health, pod: Pod) -> str:
    return f"waits for pod {pod.key.name}{' to go' if pod.terminating else ''}: {cause(health, pod)}"


def _holds_up(health: Health, pod: Pod) -> bool:
    return health.is_stuck(pod) or (pod.node in health.not_ready and bool(pod.uid) and not pod.finished)


def _in_new_replica_set(cluster: Cluster, top: Workload, pods: list[Pod]) -> list[Pod]:
    """Leaves out the pods of earlier revisions, which the controller removes whether they are ready or not."""
    numbers = {obj.key: obj.revision_number for obj in cluster.ownership.children(top.key) if isinstance(obj, Workload)}
    newest = max(numbers.values(), default=0)
    return [pod for pod in pods if not pod.terminating and pod.owner and numbers.get(pod.owner.key, newest) == newest]


def _overdue(health: Health, view: View, top: Workload) -> Problem:
    leaving = [pod for pod in view.troubled if pod.terminating and health.is_stuck(pod)]
    pods = _in_new_replica_set(health.cluster, top, view.troubled) or leaving
    worst = min(pods, key=lambda pod: (not health.is_stuck(pod), pod.key), default=None)
    why = f", and {_waits_for(health, worst)}" if worst else " (ProgressDeadlineExceeded)"
    return Problem(Reason.RolloutStuck, f"its rollout is past its deadline{why}")


def _replicas(health: Health, view: View, top: Workload, update: Rollout) -> Iterator[Problem]:
    if update.under_way and not top.plan.has_new_template:
        for pod in _in_new_replica_set(health.cluster, top, view.troubled):
            if health.is_stuck(pod) and not is_within_deadline(view, pod):
                yield Problem(Reason.RolloutStuck, f"its update {_waits_for(health, pod)}")
                return


def _stateful_set(health: Health, view: View, top: Workload) -> Iterator[Problem]:
    """An ordered one does nothing past its first pod that is not ready. A parallel one stops only its update."""
    plan, group, label = top.plan, view.groups[0], revision_label(top.key)
    stuck = sorted({pod for pod in (*view.troubled, *view.pods) if _holds_up(health, pod)}, key=ordinal)
    if not stuck:
        return

    def is_old(pod: Pod) -> bool:
        return plan.has_new_template or bool(plan.revision and pod.labels.get(label, plan.revision) != plan.revision)

    first, taken = stuck[0], set(map(ordinal, group.pods))
    later = range(ordinal(first) + 1, plan.first_ordinal + group.count)
    missing = (
        next((number for number in later if number not in taken), None) if plan.pod_replacement == "InOrder" else None
    )
    update = view.replacement
    # After a rollback the status shows no update, while a pod of the bad revision still holds it up.
    is_updating = update and not update.on_delete and (update.under_way or is_old(first))
    if is_updating and plan.pod_replacement == "InOrder":
        advice = "; it is not replaced until you delete it" if is_old(first) and not first.terminating else ""
        yield Problem(Reason.RolloutStuck, f"its update {_waits_for(health, first)}{advice}")
    elif is_updating and (new := [pod for pod in stuck if pod.terminating or not is_old(pod)]):
        yield Problem(Reason.RolloutStuck, f"its update {_waits_for(health, new[-1])}")
    elif missing is not None:
        lead = f"pod {top.key.name}-{missing} is not made, as an OrderedReady StatefulSet"
        yield Problem(Reason.RolloutStuck, f"{lead} {_waits_for(health, first)}")


def _daemon_set(health: Health, view: View, top: Workload, update: Rollout) -> Iterator[Problem]:
    """Finds out whether dead nodes and stuck pods use up the update's allowance.

    A pod on a dead node is deleted first and never goes, so it counts against `maxUnavailable` for good, though not
    against `maxSurge`. A percentage is of the nodes whose taints would admit a new pod.
    """
    dead = sorted({pod.node for pod in view.pods if pod.node in health.not_ready})
    live = [pod for pod in view.pods if pod.node not in health.not_ready]
    if update.on_delete or not live:
        return
    nodes, placement = health.cluster.nodes, top.plan.pod_sets[0].template.placement
    wanted = nodes.selected_by(placement)
    for tainted in nodes.untolerated(placement.tolerations).values():
        wanted &= ~tainted
    percent = update.surge_percent or update.unavailable_percent
    allowed = max(divide_up(percent * wanted.bit_count(), 100) if percent else update.surge or update.unavailable, 1)
    lost = len(dead) if view.replacement else 0
    stuck = [pod for pod in live if health.is_stuck(pod) and (pod.terminating or not top.plan.has_new_template)]
    if lost >= allowed:
        others = f" and {lost - 1} more" if lost > 1 else ""
        why = f"node {dead[0]}{others} {'are not ready' if others else 'is ' + health.not_ready[dead[0]].fault}"
        why += f", which uses up its maxUnavailable of {allowed}"
        if update.under_way or top.plan.has_new_template:
            yield Problem(Reason.RolloutStuck, f"its update is stuck: {why}")
        else:
            yield Problem(Reason.RolloutBlocked, f"its next update would stall: {why}")
    elif update.under_way and stuck and lost + len(stuck) >= allowed:
        yield Problem(Reason.RolloutStuck, f"its update {_waits_for(health, stuck[0])}")


def _cron_job(health: Health, view: View, top: Workload) -> Iterator[Problem]:
    ownership = health.cluster.ownership
    for job in () if top.plan.suspended else ownership.children(top.key):
        if not isinstance(job, Workload) or job.plan.finished or job.terminating:
            continue
        lead = f"it skips every run (concurrencyPolicy: Forbid) while Job {job.key.name}"
        if job.plan.suspended and not (job.queue or view.kueue_workloads):
            yield Problem(Reason.CronJobBlocked, f"{lead} is suspended")
        pods = (obj for obj in ownership.children(job.key) if isinstance(obj, Pod) and not obj.finished)
        # A running pod of a Job does its work whether it is ready or not.
        held = (pod for pod in pods if pod.pending or pod.terminating or pod.node in health.not_ready)
        if pod := next((pod for pod in held if pod.unschedulable or _holds_up(health, pod)), None):
            yield Problem(Reason.CronJobBlocked, f"{lead} {_waits_for(health, pod)}")
