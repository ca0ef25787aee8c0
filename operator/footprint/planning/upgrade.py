"""A rolling upgrade of nodes, as a list of changes."""

from collections.abc import Sequence

from footprint.autoscaling.nodes.new_nodes import NodeTemplate, template_of
from footprint.core.state.cluster import Cluster
from footprint.simulate.changes import AddNodes, Change, Drain


def rolling_upgrade(
    cluster: Cluster, nodes: Sequence[str], successors: Sequence[NodeTemplate], surge: int
) -> list[Change]:
    """Drains the nodes one at a time, with `surge` new ones ahead. With no `successors`, each gets one like itself."""
    waiting = list(successors or (template_of(cluster.nodes[name]) for name in nodes))
    changes: list[Change] = [AddNodes(tuple(waiting[:surge]))]
    for number, name in enumerate(nodes):
        is_last = number == len(nodes) - 1
        changes.append(Drain((name,), f"step {number + 1} of {len(nodes)}, node {name}"))
        changes.append(AddNodes(tuple(waiting[surge + number : None if is_last else surge + number + 1])))
    return changes
