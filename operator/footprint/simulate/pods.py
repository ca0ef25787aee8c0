"""Deleting, evicting and scheduling pods."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from footprint.core.model import Key, Node, Plan, Pod, PodSet, Workload
from footprint.core.model.kind import MAIN, NODE
from footprint.core.resources import NOTHING
from footprint.core.rules import scheduler
from footprint.core.state.cluster import Cluster
from footprint.devices.index import claims_of
from footprint.devices.records import RESOURCE_CLAIM, ResourceClaim
from footprint.kueue.records import KueueWorkload
from footprint.quota import controller as quota_controller
from footprint.scheduling.outcome import JointFit, assume_all
from footprint.workloads.demands import Wanted
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View


def delete(cluster: Cluster, pods: list[Pod]) -> None:
    """Removes pods of one namespace, and frees their quota."""
    if unfinished := [pod for pod in pods if not pod.finished]:
        quota_controller.release(cluster, unfinished)
    for pod in pods:
        for child in cluster.ownership.children(pod.key):
            if isinstance(child, KueueWorkload):
                cluster.remove(child.key)
        release_claims(cluster, pod)
        cluster.remove(pod.key)


def release_claims(cluster: Cluster, pod: Pod) -> None:
    """A pod's own ResourceClaims go with it. A shared one gives up its devices when its last pod has gone."""
    for own in claims_of(cluster, pod):
        cluster.remove(own.key)
    for name in {entry.claim for entry in pod.spec.claims if entry.claim}:
        claim = cluster.find(ResourceClaim, RESOURCE_CLAIM, name, pod.key.namespace)
        if claim and pod.key.name in claim.reserved_for:
            others = tuple(other for other in claim.reserved_for if other != pod.key.name)
            cluster.put(replace(claim, reserved_for=others, allocation=claim.allocation if others else None))


def restart(cluster: Cluster, view: View | None, pods: list[Pod]) -> None:
    """Deletes pods of one workload, so that it lacks them. One with no template is taken to come back as it is."""
    loose = {pod.key for group in view.groups if group.shape.template is None for pod in group.pods} if view else ()
    delete(cluster, pods)
    for pod in pods:
        if pod.key in loose:
            template = replace(pod.spec, overhead=NOTHING, labels=pod.all_labels, volumes=pod.volumes)
            plan = Plan((PodSet(MAIN, 1, template),))
            cluster.put(Workload(key=pod.key, owner=pod.owner, plan=plan, role=pod.role, queue=pod.queue))


def evict(cluster: Cluster, pods: Iterable[Pod]) -> list[Key]:
    """Takes pods off their nodes for good, and returns their workloads. A pod with no owner does not come back."""
    by_top: defaultdict[Key, list[Pod]] = defaultdict(list)
    for pod in list(pods):
        if stored := cluster.get(pod.key):
            assert isinstance(stored, Pod)
            by_top[cluster.ownership.top(pod.key)].append(stored)
        elif pod.key in cluster.loads.on(pod.node).pods:  # only a simulation placed it
            cluster.assume(pod, -1)
    for top, evicted in by_top.items():
        has_template = top in cluster.ownership.members
        restart(cluster, None if has_template else view_of(cluster, top), evicted)
    return sorted(by_top)


def remove_nodes(cluster: Cluster, names: Iterable[str]) -> list[Key]:
    """Removes nodes with their pods, and returns the workloads that lose pods."""
    names = list(names)
    displaced = evict(cluster, (pod for name in names for pod in cluster.loads.on(name).pods.values()))
    for name in names:
        cluster.remove(Key(*NODE.id, "", name))
    return displaced


def put_node(cluster: Cluster, node: Node) -> list[Key]:
    """Adds or changes a node. A new NoExecute taint evicts the pods that do not tolerate it for good."""
    former = cluster.nodes.get(node.key.name)
    taints = [taint for taint in node.taints if taint.effect == "NoExecute" and not (former and taint in former.taints)]

    def stays(pod: Pod) -> bool:
        tolerations = pod.spec.placement.tolerations
        firsts = (next((item for item in tolerations if scheduler.tolerates(item, taint)), None) for taint in taints)
        return all(first and not first.expires for first in firsts)

    cluster.put(node)
    return evict(cluster, (pod for pod in cluster.loads.on(node.key.name).pods.values() if not stays(pod)))


def schedule(cluster: Cluster, wanted: list[Wanted]) -> tuple[JointFit, list[Key]]:
    """Places pods, and leaves them there. Also returns the workloads that lose pods to preemption.

    Stored pods are bound. Those that are yet to be made take their room, but belong to no workload.
    """
    wanted = [item for item in wanted if not item.demand.pod.node]  # those hold their room already
    outcome = assume_all(cluster, [item.demand for item in wanted])
    victims = [pod for placed in outcome.placed for preemption in placed.preemptions for pod in preemption.victims]
    for victim in victims:  # the placer only stopped counting it; it is evicted in full below
        cluster.assume(victim)
    for item, placed in zip(wanted, outcome.placed, strict=True):
        if item.waiting:
            for stored, simulated in zip(item.waiting, _unassumed(cluster, placed.pods), strict=False):
                bound = replace(stored, node=simulated.node, placed_claims=simulated.placed_claims)
                cluster.put(replace(bound, accepted=True, nominated="", unschedulable=""))
    return outcome, evict(cluster, victims)


def _unassumed(cluster: Cluster, pods: list[Pod]) -> Iterator[Pod]:
    """Takes simulated pods off their nodes again, and gives each once for each of its copies."""
    for pod in pods:
        cluster.assume(pod, -1)
    return (pod for pod in pods for _ in range(pod.copies))
