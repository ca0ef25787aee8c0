"""The fix of adding nodes like those that the cluster has."""

from collections.abc import Iterator

from footprint.core.fixing import Cost, Step, Trouble
from footprint.core.quantity import divide_up
from footprint.core.rules.scheduler import need_of
from footprint.core.state.nodes import union

_MAX_NEW_NODES = 100


def propose(trouble: Trouble) -> Iterator[Step]:
    nodes = trouble.cluster.nodes
    for group, reported in zip(trouble.view.groups, trouble.status.pod_sets, strict=False):
        placement, need = group.shape.spec.placement, need_of(group.shape.spec).nonzero()
        accepting = nodes.selected_by(placement) & ~union(nodes.untolerated(placement.tolerations).values())
        missing = 0 if reported.placeable is None else reported.count - reported.placeable
        holds = {
            name: min(nodes[name].allocatable.get(resource, 0) // amount for resource, amount in need.items())
            for name in (nodes.sorted_names(accepting) if missing > 0 else ())
            if not nodes[name].is_simulated
        }
        if holds and holds[model := max(holds, key=holds.__getitem__)]:
            # DaemonSets may take a pod's room on each, and anti-affinity may allow only one pod.
            for count in sorted({divide_up(missing, max(each, 1)) for each in (holds[model], holds[model] - 1, 1)}):
                if count <= _MAX_NEW_NODES:
                    message = f"add {count} node{'s' * (count > 1)} like {model}"
                    yield Step(message, Cost.MORE_CAPACITY, new_nodes=(model,) * count)
