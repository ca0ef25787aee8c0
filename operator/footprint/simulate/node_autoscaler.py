"""The node pools' part in a play: pods that found no node start on one that a pool would add."""

from collections import Counter
from collections.abc import Iterator, Sequence

from footprint.autoscaling.nodes.findings import Prospect, prospects, with_new_nodes
from footprint.autoscaling.nodes.new_nodes import NodeTemplate
from footprint.autoscaling.nodes.pools import PoolSupply, pools_of
from footprint.core.model import Key, Node, Pod
from footprint.core.state.cluster import Cluster
from footprint.disruption.findings import NO_NODE_LEFT
from footprint.scheduling.placer import Demand
from footprint.simulate.play import Play
from footprint.workloads.demands import like_pod


class NodeAutoscaler:
    """Works out the new nodes for all such pods together, so that they share the nodes and the pools' limits."""

    def __init__(self, play: Play) -> None:
        self._play = play
        self.removed: list[Node] = []  # they still show what sizes their pools have
        self.lost_domain: tuple[str, str] | None = None
        self.prospects: dict[Key, Prospect] = {}  # for each pod that it could not help

    def act(self) -> bool:
        """Starts the waiting pods that new nodes would take. Returns whether there were any."""
        play, scheduler = self._play, self._play.scheduler
        waiting = [pods for pods in scheduler.parked() if scheduler.demand(pods[0]).among == -1]
        if not (waiting and pools_of(play.cluster)):
            return False
        earlier = Counter(like_pod(pod) for pod in play.without_node.values())
        demands = [Demand(pod, count) for pod, count in earlier.items()]
        demands += (Demand(pods[0], len(pods)) for pods in waiting)
        helped = 0
        for pods, prospect in zip(
            waiting, prospects(play.cluster, demands, self._supply())[len(earlier) :], strict=True
        ):
            self.prospects |= {pod.key: prospect for pod in pods}
            if prospect.helps and prospect.needs_node:
                play.notes[play.workload_of(pods[0])].append(with_new_nodes(NO_NODE_LEFT, prospect))
                for pod in pods:
                    play.start_without_node(pod)
                helped += 1
        return helped > 0

    def _supply(self) -> PoolSupply:
        cluster = self._play.cluster
        with cluster.fork():
            for node in self.removed:
                cluster.put(node)
            return _SupplyOutside(cluster, *self.lost_domain) if self.lost_domain else PoolSupply(cluster)


class _SupplyOutside(PoolSupply):
    """The node pools' supply outside a failure domain. A domain that is down gives no new nodes."""

    def __init__(self, cluster: Cluster, label: str, domain: str) -> None:
        super().__init__(cluster)
        self._label, self._domain = label, domain

    def offers(self, pod: Pod) -> Iterator[Sequence[NodeTemplate]]:
        for templates in super().offers(pod):
            if outside := [each for each in templates if each.node.labels.get(self._label) != self._domain]:
                yield outside
