"""Saying why pods do not fit: what binds, and by how much.

No sentence counts nodes or sums cpu unless that is the cause, or a node that joins would rewrite every waiting report.
"""

from collections import Counter
from itertools import islice

from footprint.api.common import Verdict
from footprint.core.model import Node
from footprint.core.quantity import MILLI, UNIT, round_up
from footprint.core.resources import CPU, PODS, is_extended, show
from footprint.core.rules import kubelet, scheduler, totals
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.devices.filter import DeviceClaimUnusable
from footprint.scheduling import Demand, Stall
from footprint.scheduling.filter import Rejection
from footprint.scheduling.filters.node_affinity import LabelMissing, NodeAffinityUnmet, OtherNodeNamed
from footprint.scheduling.filters.resources import Insufficient, TooSmall
from footprint.scheduling.filters.taints import Tainted
from footprint.storage.filter import ClaimUnusable
from footprint.workloads.rejections import cause, confining_volume, phrase

_REFUSALS = (OtherNodeNamed, LabelMissing, NodeAffinityUnmet, Tainted)  # of a pod of any size
_MAX_NAMED_NODES = 4


def by_first_rejection(rejections: list[Rejection], nodes: NodeSet) -> list[tuple[Rejection, NodeSet]]:
    """Sorts nodes by the first rejection that rules each out."""
    groups = []
    for rejection in rejections:
        if ruled_out := rejection.nodes & nodes:
            groups.append((rejection, ruled_out))
            nodes ^= ruled_out
    return groups


def never(cluster: Cluster, demand: Demand, stall: Stall) -> str:
    """Says why no node could take a pod, even when empty."""
    return _why_never(cluster, demand, stall) + _toleration_hint(demand, stall)


def _toleration_hint(demand: Demand, stall: Stall) -> str:
    """Names the setting under which admission would let the pod onto a node that only a taint keeps it from."""
    extended = totals.container_requests(demand.pod.spec).only(is_extended)
    lifted = [
        item
        for item in stall.rejections
        if isinstance(item, Tainted) and item.taint.effect == "NoSchedule" and item.taint.key in extended
    ]
    others = union(item.nodes for item in stall.rejections if item not in lifted)
    if demand.pod.uid or not union(item.nodes for item in lifted) & ~others:  # a stored pod has been through admission
        return ""
    return "; if the cluster runs ExtendedResourceToleration, set `extendedResourceToleration` in the config"


def _why_never(cluster: Cluster, demand: Demand, stall: Stall) -> str:
    nodes, too_small = cluster.nodes, [item for item in stall.rejections if isinstance(item, TooSmall)]
    for shortage in too_small:
        if not nodes.lists(name := shortage.resource):
            return "no node lists pod slots in status.allocatable" if name == PODS else f"no node lists {name}"
    if unusable := next(
        (item for item in stall.rejections if isinstance(item, ClaimUnusable | DeviceClaimUnusable)), None
    ):
        return phrase(unusable)
    refusals: list[Rejection] = [item for item in stall.rejections if isinstance(item, _REFUSALS)]
    accepting = stall.among & ~union(item.nodes for item in refusals)
    if not accepting:
        return f"no node accepts the pod: {_most_common(refusals, stall.among, 3)}"
    large = stall.among & ~union(item.nodes for item in too_small)
    if accepting & large:
        lasting = [item for item in stall.rejections if item.lasting]
        groups = by_first_rejection(lasting, accepting & large)
        if len(groups) == 1:
            return cause(groups[0][0], cluster, demand, stall, demand.count)
        return f"no node suits the pod: {_most_common(lasting, accepting & large, 3)}"
    among = "node" if accepting == stall.among else "node that accepts it"
    others = f"; those large enough refuse it: {_most_common(refusals, large, 2)}" if large else ""
    for name, need in ((item.resource, item.need) for item in too_small if not accepting & ~item.nodes):
        largest = show(name, nodes.allocatable(name).largest(accepting))
        message = f"a pod needs {show(name, need)} {name}; the largest {among} has {largest}"
        return message + _withheld(cluster, name, accepting) + others
    needs = scheduler.need_of(demand.pod.spec, cluster.settings.ignored_resources).only(lambda name: name != PODS)
    return f"no {among} has all of {needs}{others}"


def _most_common(rejections: list[Rejection], nodes: NodeSet, how_many: int) -> str:
    counts: Counter[str] = Counter()
    for rejection, ruled_out in by_first_rejection(rejections, nodes):
        counts[phrase(rejection)] += ruled_out.bit_count()
    return ", ".join(sorted(sorted(counts, key=lambda text: (-counts[text], text))[:how_many]))


def _withheld(cluster: Cluster, name: str, nodes: NodeSet) -> str:
    if "/" not in name:
        return ""
    withheld = cluster.nodes.amounts("withheld", name, lambda node: unallocatable_devices(node).get(name, 0)).total(
        nodes
    )
    return f"; {show(name, withheld)} more present but not allocatable" if withheld else ""


def unallocatable_devices(node: Node) -> dict[str, int]:
    gaps = {name: present - node.allocatable.get(name, 0) for name, present in node.capacity.items() if "/" in name}
    return {name: gap for name, gap in gaps.items() if gap > 0}


def not_now(cluster: Cluster, demand: Demand, stall: Stall, pods: int, *, with_amounts: bool = True) -> str:
    """Says why a pod that some node could take has no room now.

    `pods` is how many the workload wants at once. Free amounts are those of the cluster as it is, so leave them out
    where pods were removed in a simulation.
    """
    passing = [item for item in stall.rejections if not item.lasting and item.nodes & stall.allowed]
    shortages = [item for item in passing if isinstance(item, Insufficient)]
    rules = [item for item in passing if not isinstance(item, Insufficient)]
    roomy = stall.allowed & ~union(item.nodes for item in shortages)
    decisive = [item for item in rules if not stall.allowed & ~item.nodes][:1]
    decisive = decisive or [item for item in rules if roomy and not roomy & ~item.nodes][:1]
    if decisive:
        return cause(decisive[0], cluster, demand, stall, pods)
    if roomy:
        return f"the nodes that have room are ruled out: {_most_common(rules, roomy, 3)}"
    lead = f"within reach of its volume {volume}, " if (volume := confining_volume(stall)) else ""
    lack = _lack_of_resources(cluster, shortages, stall.allowed, with_amounts=with_amounts)
    return lead + lack + _toleration_hint(demand, stall)


def lacks_resources(stall: Stall) -> bool:
    """Whether no allowed node has the resources free, whatever else rules it out."""
    return not stall.allowed & ~union(item.nodes for item in stall.rejections if isinstance(item, Insufficient))


def _lack_of_resources(cluster: Cluster, shortages: list[Insufficient], nodes: NodeSet, *, with_amounts: bool) -> str:
    everywhere = sorted(
        (item for item in shortages if not nodes & ~item.nodes), key=lambda item: "/" not in item.resource
    )
    if not everywhere:
        *wants, last = (
            "a pod slot" if item.resource == PODS else f"{show(item.resource, item.need)} {item.resource}"
            for item in shortages
        )
        return f"no node has {', '.join(wants)} and {last} free together"
    name, need = everywhere[0].resource, everywhere[0].need
    if name == PODS:
        return "the nodes have no more pod slots"
    if not with_amounts:
        return f"no node has {show(name, need)} {name} free"
    free = cluster.loads.free(name)
    largest = free.largest(nodes)
    if "/" in name:
        supply = f"{show(name, free.total(nodes))} {name} free, at most {show(name, largest)} on one node"
        return f"{supply}; a pod needs {show(name, need)}{_withheld(cluster, name, nodes)}"
    if largest >= need:
        return f"each needs {show(name, need)} {name}"
    most = show(name, _coarse(name, largest, below=need))
    return f"at most {most} {name} free on one node; a pod needs {show(name, need)}"


def _coarse(name: str, amount: int, below: int) -> int:
    """Rounds up to two digits, or to as few as keep it below the need, so that a small pod seldom moves it."""
    units = [MILLI] if name == CPU else [UNIT << 30, UNIT << 20, UNIT << 10]
    unit = next((unit for unit in units if amount >= 10 * unit or not amount % unit), UNIT)
    steps = (unit * 10**power for power in reversed(range(max(len(str(amount // unit)) - 1, 1))))
    return next((rounded for step in steps if (rounded := round_up(amount, step)) < below), amount)


def on_each_node(
    cluster: Cluster, demand: Demand, stall: Stall, *, with_amounts: bool = True
) -> list[tuple[Verdict, str]]:
    """Says what is wrong with the first few nodes, for pods that each need one particular node.

    Lasting faults come first.
    """
    nodes, found = cluster.nodes, list[tuple[Verdict, str]]()
    verdicts: tuple[tuple[Verdict, NodeSet], ...] = (
        ("NoNodeFits", stall.among & ~stall.allowed),
        ("NoRoom", stall.allowed),
    )
    for verdict, group in verdicts:
        for name in islice(nodes.sorted_names(group), _MAX_NAMED_NODES):
            rejection = next(item for item in stall.rejections if item.nodes & nodes.bit(name))
            found.append((verdict, f"node {name} {_on_node(cluster, demand, rejection, name, with_amounts)}"))
    return found


def _on_node(cluster: Cluster, demand: Demand, rejection: Rejection, node: str, with_amounts: bool) -> str:
    if not isinstance(rejection, TooSmall | Insufficient):
        return f"refuses it: {phrase(rejection)}"
    name, allocatable = rejection.resource, cluster.nodes.known(node).allocatable
    if name == PODS:
        return "has no pod slot free"
    if name not in allocatable:
        return f"does not list {name}"
    amount, needs = allocatable[name], f"a pod needs {show(name, rejection.need)}"
    if isinstance(rejection, Insufficient):
        load, pod = cluster.loads.on(node), demand.pod
        used = kubelet.used_before(pod, load.pods.values()) if pod.spec.placement.node_name else load.reserved
        amount = max(amount - used.get(name, 0), 0)
        if amount >= rejection.need or not with_amounts:
            return f"has too little {name} free; {needs}"
    state = "allocatable" if rejection.lasting else "free"
    return f"has {show(name, amount)} {name} {state}; {needs}{_withheld(cluster, name, cluster.nodes.bit(node))}"
