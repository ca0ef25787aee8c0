"""ReadWriteOnce disks, which attach to one node. The scheduler binds a pod to another too, where it then waits."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.scheduling import Demand, Placer
from footprint.scheduling.margin import following_room
from footprint.scheduling.placer import DoubtfulNodes
from footprint.storage.claims import attaches_to_one_node, backing_of
from footprint.workloads.demands import NEW_REVISION, next_pod
from footprint.workloads.naming import about
from footprint.workloads.view import Group, View


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    for group in view.groups if cluster.nodes else ():
        shared = group.pod_set.template.volumes if group.pod_set else group.pods[0].volumes
        for volume in shared:
            backing = backing_of(cluster, view.key.namespace, volume) if volume.claim and group.count else None
            if backing and attaches_to_one_node(cluster, backing):
                yield from (about(view, group, found) for found in _held_back(cluster, view, group, volume.claim))


def _held_back(cluster: Cluster, view: View, group: Group, claim: str) -> Iterator[Problem]:
    lead = f"claim {claim} is ReadWriteOnce, so it attaches to one node"
    holders = _holders(cluster, view.key.namespace, claim)
    waiting = group.missing + sum(not pod.node for pod in group.pods)
    if len(holders) > 1 and any(pod.node in holders for pod in group.pods):
        yield Problem(
            Reason.SingleNodeVolume, f"{lead}, but the pods that use it are on several; only those on one can start"
        )
    elif waiting and (holders or waiting > 1) and _strays(cluster, next_pod(cluster, group), claim)[0]:
        yield Problem(Reason.SingleNodeVolume, f"{lead}, and a pod that is scheduled to another will wait for it")
    elif view.rollout and not view.rollout.unavailable and group.empty_nodes is None:
        can_stray, can_stay = _strays(cluster, next_pod(cluster, group, NEW_REVISION), claim)
        if can_stray and can_stay:
            message = (
                f"{lead}: a rolling update stalls if the new pod is scheduled to another, as the old one must stay"
            )
            yield Problem(Reason.SingleNodeVolume, message)
        elif can_stray:
            message = f"a rolling update would stall: {lead}, which cannot take the new pod while the old one must stay"
            yield Problem(Reason.RolloutBlocked, message)


def _holders(cluster: Cluster, namespace: str, claim: str) -> set[str]:
    return {pod.node for pod in cluster.pods.using(namespace, claim) if not pod.terminating}


def _strays(cluster: Cluster, pod: Pod, claim: str) -> tuple[bool, bool]:
    """Whether a further pod could go to a node that does not have the claim, and whether to the one that has."""
    demand = Demand(pod, 1)
    with following_room(cluster, 2) as margin, cluster.fork():
        placer = Placer(cluster, margin, doubtful=DoubtfulNodes.USE)
        if not _holders(cluster, pod.key.namespace, claim):
            placer.place(demand)
            margin.spare = -1  # which node that is moves with every pod
        holding, feasible = cluster.nodes.set_of(_holders(cluster, pod.key.namespace, claim)), placer.feasible(demand)
        margin.follow(holding)
    return bool(holding and feasible & ~holding), bool(feasible & holding)
