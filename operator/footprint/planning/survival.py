"""Which of the nodes that a plan removes are needed to outlast the loss of a failure domain."""

from collections.abc import Hashable, Sequence

from footprint.autoscaling.nodes.new_nodes import is_tied_to_node
from footprint.core.model import Labels, Node, Pod
from footprint.core.model.context import CORDON
from footprint.core.model.node_labels import HOSTNAME
from footprint.core.state.cluster import Cluster
from footprint.planning.moves import Rehearsal, replacement


def needed_to_survive(cluster: Cluster, rehearsal: Rehearsal, label: str, going: Sequence[str]) -> dict[str, str]:
    """Loses each domain in turn, once a rehearsal has emptied the nodes that go. Returns those to keep, with why.

    A pod that none of them would take, such as one with a zonal disk, is stranded with or without the plan.
    """
    rehearsal.uncordon(going)
    spare = list(map(cluster.nodes.known, going))
    for node in spare:
        rehearsal.delete(node)
    spare = [node for node in reversed(spare) if CORDON not in node.taints]
    kept: dict[str, str] = {}
    for value in sorted(cluster.nodes.domains(label)):
        with rehearsal.trial():
            lost = [
                cluster.nodes.known(name) for name in cluster.nodes.sorted_names(cluster.nodes.domains(label)[value])
            ]
            needed = _recover(cluster, rehearsal, lost, [node for node in spare if node.labels.get(label) != value])
        for node in needed:
            kept[node.key.name] = needed_for(label, value)
            spare.remove(node)
            rehearsal.put(node)
    return kept


def needed_for(label: str, value: str) -> str:
    return f"its room is needed to survive the loss of {label}={value}"


def _recover(cluster: Cluster, rehearsal: Rehearsal, lost: list[Node], spare: list[Node]) -> list[Node]:
    """Places the pods of the lost nodes again, in any order. Returns the spare nodes that this takes."""
    pods = [pod for node in lost for _, pod in sorted(cluster.loads.on(node.key.name).pods.items())]
    for pod in pods:
        rehearsal.placer.remove(pod)
    for node in lost:
        rehearsal.delete(node)
    rehearsal.chance.shuffle(pods)
    needed = []
    for pod in pods:
        comes_back = pod.owner and not (pod.terminating or is_tied_to_node(pod))
        if (
            comes_back
            and not rehearsal.placer.place(replacement(pod)).count
            and (helps := _helping(rehearsal, pod, spare))
        ):
            spare.remove(helps)
            needed.append(helps)
    rehearsal.moved += len(pods)
    return needed


def _helping(rehearsal: Rehearsal, pod: Pod, spare: list[Node]) -> Node | None:
    """Brings back a spare node that takes the pod, if there is one."""
    kinds: dict[Hashable, Node] = {}
    for node in spare:
        kinds.setdefault((Labels(node.labels | {HOSTNAME: ""}), node.taints, node.allocatable), node)
    for node in kinds.values():
        rehearsal.put(node)
        if rehearsal.placer.place(replacement(pod)).count:
            return node
        rehearsal.delete(node)
    return None
