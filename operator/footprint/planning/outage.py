"""Losing the nodes of one failure domain, and which workloads would not get their pods back."""

from collections import Counter
from collections.abc import Iterator, Sequence

from footprint.api.common import Type
from footprint.api.reasons import Reason
from footprint.autoscaling.nodes.new_nodes import is_tied_to_node
from footprint.core.state.cluster import Cluster
from footprint.planning.casualties import Casualty, Setback, casualties
from footprint.planning.prediction import forget_explained_failures, resume
from footprint.report.findings import worst_first
from footprint.simulate.changes import Change, LoseNodes, updates_in
from footprint.simulate.fates import Odds
from footprint.simulate.findings import foreseen_of
from footprint.simulate.settle import settle, settle_fates

_AT_RISK = (Reason.WaitsForNewNode, Reason.NewNodeUnsure, Reason.SpreadCountsLostNodes)


class Outage(Type, frozen=True, kw_only=True):
    domain: str
    nodes: int
    pods: int  # that are lost, less static pods and those of DaemonSets
    stranded: tuple[Casualty, ...]  # workloads that would not get all their pods back
    at_risk: tuple[Casualty, ...]  # those that would only if something else happens, or of which it is not known


def domains_of(cluster: Cluster, label: str | None) -> dict[str, list[str]]:
    """The nodes of each value of a label, or with no label each node."""
    nodes = cluster.nodes
    if label is None:
        return {name: [name] for name in sorted(nodes)}
    return {value: sorted(nodes.names(members)) for value, members in sorted(nodes.domains(label).items())}


def outages(cluster: Cluster, changes: Sequence[Change], label: str | None) -> Iterator[Outage]:
    """Loses one failure domain after another, each time from the cluster as the changes leave it."""
    with cluster.fork():
        forget_explained_failures(cluster)
        with settle(cluster, [resume(cluster, updates_in(changes)), *changes]) as present:
            present.store_pods()
            for domain, names in domains_of(cluster, label).items():
                yield _outage(cluster, domain, LoseNodes(tuple(names), (label, domain) if label else None))


def _outage(cluster: Cluster, domain: str, change: LoseNodes) -> Outage:
    bound = (pod for name in change.nodes for pod in cluster.loads.on(name).pods.values())
    lost = Counter(cluster.ownership.top(pod.key) for pod in bound if not (is_tied_to_node(pod) or pod.terminating))
    stranded, at_risk = list[Setback](), list[Setback]()
    with settle_fates(cluster, [change]) as settlement:
        for workload, fate in settlement.fates.items():
            if not (fate.most_lost or fate.notes or fate.doubts or fate.odds is Odds.UNKNOWN):
                continue
            foreseen = foreseen_of(settlement, workload)
            assert foreseen is not None
            causes = worst_first(foreseen.shortages if fate.most_lost or not fate.shortfalls else ())
            causes += (note for note in fate.notes if note.reason in _AT_RISK or fate.lost)
            if causes:
                is_stranded = fate.lost and causes[0].verdict != "Unknown"
                setback = Setback(workload, fate.most_lost or lost[workload], causes[0], fate.running)
                (stranded if is_stranded else at_risk).append(setback)
    return Outage(
        domain=domain,
        nodes=len(change.nodes),
        pods=lost.total(),
        stranded=casualties(stranded),
        at_risk=casualties(at_risk),
    )
