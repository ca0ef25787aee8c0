"""A DaemonSet's pods, one on each node that suits it."""

from collections import defaultdict
from itertools import islice

from footprint.core.model import Key, Pod, Rollout
from footprint.core.rules.scheduler import pinned_node
from footprint.simulate.controllers.base import Controller
from footprint.workloads.grouping import daemon_nodes


class DaemonSetController(Controller):
    def prepare(self) -> None:
        self._on_node: defaultdict[str, dict[Key, None]] = defaultdict(dict)
        self._node_of: dict[Key, str] = {}
        self._creating_on = ""
        self._due: dict[str, None] = {}  # nodes whose pods have changed since they were last looked at
        self._waiting: dict[str, None] = {}  # nodes that have only a ready old pod
        self._in_flux: set[str] = set()  # nodes that count against the update's allowance
        self._nodes: set[str] = set()
        self.follow_nodes()

    def follow_nodes(self) -> None:
        """Works out which nodes should have its pod."""
        nodes, workload = self.play.cluster.nodes, self.group.workload
        assert workload is not None
        taken = nodes.set_of(pod.node or pinned_node(pod.spec.placement) for pod in self.group.pods)
        kept, empty = daemon_nodes(nodes, workload, taken | nodes.set_of(self._nodes))
        former, self._nodes = self._nodes, set(nodes.names(kept | empty))
        self.wanted = len(self._nodes)
        due = sorted(former ^ self._nodes)
        if self.play.chance:
            self.play.chance.shuffle(due)
        self._due |= dict.fromkeys(due)

    @property
    def excused(self) -> int:
        """A dead node's old pod never goes. That matters only if it holds up the other nodes."""
        nodes = self.play.cluster.nodes
        dead = (node for node in self._nodes if not nodes.known(node).ready)
        return sum(not any(key in self.new for key in self._on_node[node]) for node in dead)

    def pod_changed(self, old: Pod | None, new: Pod | None) -> None:
        pod = new or old
        assert pod is not None
        node = self._node_of.setdefault(pod.key, pod.node or pinned_node(pod.spec.placement) or self._creating_on)
        self._on_node[node][pod.key] = self._due[node] = None
        if new is None:
            del self._on_node[node][pod.key]

    def sync(self) -> None:
        update = self.view.rollout or self.view.replacement or Rollout(0, 1)
        surges = not update.unavailable
        due, self._due = self._due, {}
        refused = [node for node in due if not self._sync_node(node, surges=surges)]
        allowance = update.peak(self.wanted) - self.wanted if surges else self.wanted - update.floor(self.wanted)
        for node in list(islice(self._waiting, max(allowance - len(self._in_flux), 0))):
            if not surges:
                self.play.delete(self.pods[next(iter(self._on_node[node]))])
            elif not self._create_on(node):
                break
        self._due |= dict.fromkeys(refused)

    def _sync_node(self, node: str, *, surges: bool) -> bool:
        """Does what needs no allowance. Returns False if the node's pod was refused."""
        keys = list(self._on_node[node])
        old, new = [key for key in keys if key in self.old], [key for key in keys if key in self.new]
        self._waiting.pop(node, None)
        self._in_flux.discard(node)
        if node not in self._nodes or (new and new[0] not in self.unready):
            leaving = old + [key for key in new if node not in self._nodes and not self.pods[key].node]
        elif old and not new and old[0] not in self.unready:
            self._waiting[node], leaving = None, []
        else:
            if old or not surges:
                self._in_flux.add(node)
            leaving = [] if surges else old
            if not new and (surges or not keys) and not self._create_on(node):
                return False
        for key in leaving:
            self.play.delete(self.pods[key])
        return True

    def _create_on(self, node: str) -> bool:
        self._creating_on = node
        return self.create(self.successor, only_node=node)
