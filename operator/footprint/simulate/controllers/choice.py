"""Which controllers a workload gets, and how many of the pods that it lacks they may make now."""

import dataclasses
from typing import TYPE_CHECKING

from footprint.core.model import Key, Workload
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.kueue.status import as_admitted, as_started, on_any_flavor, queue_status_of
from footprint.simulate.changes import Update
from footprint.simulate.controllers.base import Controller
from footprint.simulate.controllers.daemon_set import DaemonSetController
from footprint.simulate.controllers.deployment import DeploymentController
from footprint.simulate.controllers.job import JobController
from footprint.simulate.controllers.replica_set import ReplicaSetController
from footprint.simulate.controllers.stateful_set import StatefulSetController
from footprint.workloads.demands import is_outdated, next_pod
from footprint.workloads.stages import largest_stage
from footprint.workloads.view import Group, View

if TYPE_CHECKING:
    from footprint.simulate.play import Play


def controllers_for(play: "Play", view: View) -> list[Controller]:
    """A controller for each pod set of the workload's largest stage."""
    cluster, update = play.cluster, play.updates.get(view.key) or Update(view.key)
    if not update.outdated:
        update = update._replace(outdated=outdated_in_update(cluster, view))
    if update.replicas is not None:
        view = _scaled_up(view, update.replicas)
    lacking = [group.missing for group in (*view.groups, *view.runs)]
    started = _with_queued(cluster, view) if update.ignores_queue else _as_started(cluster, view)
    refusals = play.accounts.create_objects(view) if any(lacking) or update.outdated else []
    is_update_refused = bool(refusals and update.outdated)
    if is_update_refused:  # with no ReplicaSet for the new template, the old pods stay
        update = update._replace(outdated=frozenset())
    controllers, stage = [], largest_stage(started)
    for group, missing in zip((*stage.groups, *stage.runs), lacking, strict=True):
        controller = controller_for(play, started, group, update)
        controller.is_held = group.missing < missing or group.remote
        if group.workload and group.workload.plan.suspended and not update.ignores_queue and controller.old:
            controller.wanted, controller.is_held = 0, True  # its pods go, and no others come until it is resumed
        if refusals:
            controller.refuse_all(refusals[0], stalls_update=is_update_refused)
        controllers.append(controller)
    return controllers


def controller_for(play: "Play", view: View, group: Group, update: Update) -> Controller:
    workload = group.workload
    if workload and group.empty_nodes is not None:
        return DaemonSetController(play, view, group, update)
    if workload and workload.key[:2] == ("apps", "StatefulSet"):
        return StatefulSetController(play, view, group, update)
    if view.rollout and any(pod.key in update.outdated for pod in group.pods):
        return DeploymentController(play, view, group, update)
    if view.key[:2] == POD.id or (workload and not workload.plan.keeps_replicas):
        controller = JobController(play, view, group, update)
    else:
        return ReplicaSetController(play, view, group, update)
    if workload and workload.plan.by_children:  # its Jobs may overlap, and keep their own counts
        controller.wanted = len(group.pods) + group.missing
    return controller


def outdated_in_update(cluster: Cluster, view: View) -> frozenset[Key]:
    """The pods that a stored workload has yet to replace, if it is in the middle of an update."""
    update = view.rollout or view.replacement
    if not (update and update.under_way and view.groups):
        return frozenset()
    successor = next_pod(cluster, view.groups[0])
    return frozenset(pod.key for pod in view.groups[0].pods if is_outdated(pod, successor, view.key))


def _scaled_up(view: View, replicas: int) -> View:
    sizes = workload.plan.pods_per_replica if view.groups and (workload := view.groups[0].workload) else ()
    groups = [
        dataclasses.replace(group, count=max(size * replicas, group.count), spared=0)
        for group, size in zip(view.groups, sizes, strict=True)
    ]
    return dataclasses.replace(view, groups=groups, runs=[])


def _as_started(cluster: Cluster, view: View) -> View:
    """The view less the pods that wait for Kueue, for someone to resume the workload, or for its next run."""
    top, queue_status = cluster.get(view.key), queue_status_of(cluster, view)
    if isinstance(top, Workload) and top.plan.by_children:
        children = cluster.ownership.children(view.key) if top.uid else ()
        if not any(isinstance(child, Workload) and not child.plan.finished for child in children):
            return _held(view)
    if queue_status and queue_status.outlook:
        return as_started(cluster, view, queue_status) or _held(view)
    if queue_status:
        is_admitted = view.pods or any(kueue_workload.admitted for kueue_workload in view.kueue_workloads)
        return view if is_admitted else _held(view)
    return _held(view) if isinstance(top, Workload) and top.plan.suspended and not top.plan.by_children else view


def _with_queued(cluster: Cluster, view: View) -> View:
    queue_status = queue_status_of(cluster, view)
    has_no_flavor = queue_status and queue_status.outlook == "Never"
    return on_any_flavor(view) if has_no_flavor else as_admitted(cluster, view, queue_status)


def _held(view: View) -> View:
    def held(groups: list[Group]) -> list[Group]:
        return [dataclasses.replace(group, spared=group.spared + group.missing) for group in groups]

    return dataclasses.replace(view, groups=held(view.groups), runs=held(view.runs))
