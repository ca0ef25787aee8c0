"""Which flavors a pod set may take, whatever the quota, and what a flavor adds to its pods."""

from collections.abc import Mapping

from footprint.core.model import Labels, Placement
from footprint.core.rules import scheduler, totals
from footprint.kueue.records import ResourceFlavor, ResourceGroup, Topology
from footprint.kueue.results import Obstacle, PodSetRequest, SelectorMismatch, TopologyMismatch, UntoleratedTaint


def mismatch(pod_set: PodSetRequest, flavor: ResourceFlavor) -> Obstacle | None:
    placement = pod_set.spec.placement
    for taint in flavor.taints:
        if not any(scheduler.tolerates(item, taint) for item in placement.tolerations + flavor.tolerations):
            return UntoleratedTaint(pod_set.name, flavor.key.name, taint)
    if not _selects(placement, flavor.labels):
        return SelectorMismatch(pod_set.name, flavor.key.name, flavor.labels)
    return None


def topology_mismatch(
    pod_set: PodSetRequest,
    flavor: ResourceFlavor,
    group: ResourceGroup,
    topologies: Mapping[str, Topology],
    implied: bool,
) -> Obstacle | None:
    """Returns how a pod set and a flavor disagree about topology, if they do.

    Topology is `implied` for every pod set in a ClusterQueue whose flavors all have one.
    """
    name = flavor.key.name
    if pod_set.topology is None:
        return TopologyMismatch(pod_set.name, name, "PodSetHasNone") if flavor.topology and not implied else None
    if not flavor.topology:
        is_quota_only = totals.requests(pod_set.spec).keys().isdisjoint(group.resources)
        return None if is_quota_only else TopologyMismatch(pod_set.name, name, "FlavorHasNone")
    for level in pod_set.topology.levels:
        if flavor.topology in topologies and level not in topologies[flavor.topology].levels:
            return TopologyMismatch(pod_set.name, name, "NoSuchLevel", level)
    return None


def _selects(placement: Placement, labels: Labels) -> bool:
    """Whether the node selector and affinity allow these labels. What they ask of other keys is left to the nodes."""
    if any(labels.get(key, value) != value for key, value in placement.selector.items()):
        return False
    return not placement.affinity or any(
        all(scheduler.satisfies(labels[rule.key], rule) for rule in term.labels if rule.key in labels)
        for term in placement.affinity
    )
