"""Fixes that change a workload's size: its requests, its number of pods, and how many an update may take down."""

from collections.abc import Iterator

from footprint.api.reasons import Reason
from footprint.core.fixing import Cost, Step, Trouble
from footprint.core.manifest.field import Field
from footprint.core.quantity import MILLI, UNIT
from footprint.core.resources import CPU, PODS, as_quantity, is_extended
from footprint.core.rules.scheduler import need_of
from footprint.core.state.nodes import union
from footprint.workloads.view import Group

_STEPS = {CPU: 50 * MILLI}
_SIZE_STEP = 64 * UNIT << 20
_MAX_SHRINKING = 4  # a request that is cut to less than a quarter is no longer the same workload


def propose(trouble: Trouble) -> Iterator[Step]:
    if len(trouble.view.groups) != 1:
        return
    yield from _unavailable(trouble)
    yield from _fewer_pods(trouble)
    for spec in trouble.pod_specs() if trouble.lacks_nodes else ():
        yield from _smaller_requests(trouble, trouble.view.groups[0], spec)


def _unavailable(trouble: Trouble) -> Iterator[Step]:
    view = trouble.view
    if trouble.has(Reason.RolloutBlocked) and view.rollout and view.key[:2] == ("apps", "Deployment"):
        pods = view.rollout.unavailable + 1
        edit = trouble.edit(trouble.workload["spec"]["strategy"]["rollingUpdate"]["maxUnavailable"], pods)
        outage = ", which lets an update take every pod down" if pods >= view.groups[0].count else ""
        yield Step(f"set maxUnavailable to {pods}{outage}", Cost.LESS_WORK if outage else Cost.SETTING, (edit,))


def _fewer_pods(trouble: Trouble) -> Iterator[Step]:
    (pod_set,), spec = trouble.status.pod_sets, trouble.workload["spec"]
    fitting = min(count for count in (pod_set.count, pod_set.quota_allows, pod_set.placeable) if count is not None)
    for name in ("replicas", "parallelism"):
        if 0 < fitting < pod_set.count and spec[name].value == pod_set.count and not trouble.view.autoscaler:
            edit = trouble.edit(spec[name], fitting)
            yield Step(f"lower {name} from {pod_set.count} to {fitting}", Cost.LESS_WORK, (edit,))


def _smaller_requests(trouble: Trouble, group: Group, spec: Field) -> Iterator[Step]:
    """Takes what a pod has too much of from the container that asks for the most."""
    for name, need in need_of(group.shape.spec).items():
        written = [(_request(container, name), container) for container in spec["containers"]]
        if name == PODS or not written:
            continue
        old, container = max(written, key=lambda item: item[0])
        new = old - (need - _largest_that_fits(trouble, group, name, need))
        if old <= new * _MAX_SHRINKING and 0 < new < old:
            sides = ["requests", *["limits"] * is_extended(name)]  # a device's limit must equal its request
            change = f"from {as_quantity(name, old)} to {as_quantity(name, new)}"
            message = f"lower the {name} request of container {container['name'].text()} {change}"
            yield Step(message, Cost.MORE_CAPACITY, tuple(trouble.resize(container, side, name, new) for side in sides))


def _request(container: Field, name: str) -> int:
    return (container["resources"]["requests"][name] or container["resources"]["limits"][name]).quantity()


def _largest_that_fits(trouble: Trouble, group: Group, name: str, need: int) -> int:
    """The largest round request, up to `need`, at which the nodes that accept the pods have room for all of them."""
    cluster, placement = trouble.cluster, group.shape.spec.placement
    accepting = cluster.nodes.selected_by(placement) & ~union(cluster.nodes.untolerated(placement.tolerations).values())
    free = {
        node: cluster.nodes[node].allocatable.get(name, 0) - cluster.loads.on(node).reserved.get(name, 0)
        for node in cluster.nodes.names(accepting)
    }
    for pod in group.pods:  # a new template replaces them
        if pod.node in free:
            free[pod.node] += need_of(pod.spec).get(name, 0)
    step = UNIT if is_extended(name) else _STEPS.get(name, _SIZE_STEP)

    def fits(amount: int) -> bool:
        return sum(max(room, 0) // amount for room in free.values()) >= group.count

    low, high = 0, need // step
    while low < high:
        middle = (low + high + 1) // 2
        low, high = (middle, high) if fits(middle * step) else (low, middle - 1)
    return need if need and fits(need) else low * step
