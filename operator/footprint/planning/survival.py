"""Which of the nodes that a plan removes are needed to outlast the loss of a failure domain."""

from collections.abc import Hashable, Iterable, Iterator, Sequence

from footprint.autoscaling.nodes.new_nodes import is_tied_to_node
from footprint.core.model import Key, Labels, Node, Pod
from footprint.core.model.node_labels import HOSTNAME
from footprint.core.state.cluster import Cluster
from footprint.planning.moves import Rehearsal, replacement
from footprint.scheduling.placer import Placer

_PATIENCE = 3  # rounds that keep only the nodes that seem to be needed


class Survival:
    """What it takes to lose all nodes that share a value of one label."""

    def __init__(self, cluster: Cluster, label: str) -> None:
        self._cluster, self.label, self._rounds = cluster, label, 0
        self._exposed = set(self._exposed_today())

    def _exposed_today(self) -> Iterator[Key]:
        """The owners of the pods that even now have no room outside their domain. No node is kept for them."""
        cluster = self._cluster
        for domain in cluster.nodes.domains(self.label).values():
            with cluster.fork():
                placer, pods = Placer(cluster), _pods_on(cluster, cluster.nodes.names(domain))
                for pod in pods:
                    placer.remove(pod)
                stranded = [pod for pod in pods if not placer.feasible(replacement(pod)) & ~domain]
            yield from (pod.owner.key for pod in stranded if pod.owner)

    def needed(self, rehearsal: Rehearsal, going: Sequence[str]) -> dict[str, str]:
        """Loses each domain in turn, once the nodes that go are empty. Returns those of them to keep, with why."""
        nodes = self._cluster.nodes
        rehearsal.uncordon(going)
        spare = [nodes.known(name) for name in reversed(going)]
        for node in spare:
            rehearsal.delete(node)
        kept: dict[str, str] = {}
        for value in sorted(nodes.domains(self.label)):
            lost = [nodes.known(name) for name in nodes.sorted_names(nodes.domains(self.label)[value])]
            with rehearsal.trial():
                needed = self._recover(
                    rehearsal, lost, (each for each in spare if each.labels.get(self.label) != value)
                )
            for node in needed:
                kept[node.key.name] = self.why(value)
                spare.remove(node)
                rehearsal.put(node)
        return kept

    def why(self, domain: str) -> str:
        return f"its room is needed to survive the loss of {self.label}={domain}"

    def with_more(self, kept: dict[str, str], going: Sequence[str]) -> dict[str, str]:
        """Adds to the nodes that are kept, twice as many each round.

        The evicted pods spread over a node that is kept, so a large pod may find room only once very many stay.
        """
        self._rounds += 1
        more = 2 ** (self._rounds - _PATIENCE) if self._rounds > _PATIENCE else 0
        return dict.fromkeys(going[::-1][:more], next(iter(kept.values()))) | kept

    def _recover(self, rehearsal: Rehearsal, lost: list[Node], spare: Iterable[Node]) -> list[Node]:
        """Places the pods of the lost nodes again, in any order. Returns the spare nodes that this takes."""
        pods = _pods_on(self._cluster, (node.key.name for node in lost))
        for pod in pods:
            rehearsal.placer.remove(pod)
        for node in lost:
            rehearsal.delete(node)
        rehearsal.chance.shuffle(pods)
        needed, left = [], [node for node in spare if node.state == "Ready"]
        for pod in (pod for pod in pods if pod.owner and not (pod.terminating or is_tied_to_node(pod))):
            is_placed = rehearsal.placer.place(replacement(pod)).count
            if not (is_placed or (pod.owner and pod.owner.key in self._exposed)) and (
                helps := _helping(rehearsal, pod, left)
            ):
                left.remove(helps)
                needed.append(helps)
        rehearsal.moved += len(pods)
        return needed


def _pods_on(cluster: Cluster, names: Iterable[str]) -> list[Pod]:
    return sorted((pod for name in names for pod in cluster.loads.on(name).pods.values()), key=lambda pod: pod.key)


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
