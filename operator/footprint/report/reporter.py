"""Makes a cluster's reports, for the operator, the CLI and the library alike."""

from collections.abc import Iterable, Sequence

from footprint.api.namespace import NamespaceFootprint
from footprint.api.node import NodeFootprint
from footprint.api.reasons import Problem
from footprint.api.workload import Footprint
from footprint.core.effort import PLUGIN_BUDGET
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.core.state.changes import is_real
from footprint.core.state.cluster import Cluster
from footprint.quota.findings import ledger_of
from footprint.report import namespace, node, workload
from footprint.report.bounds import bounded
from footprint.report.kueue import alerting_verdict
from footprint.report.namespace import Contribution, NamespaceSum
from footprint.report.workload import Evaluation
from footprint.simulate.findings import Foreseen
from footprint.simulate.play import Scope
from footprint.workloads.grouping import view_of

Report = Footprint | NodeFootprint | NamespaceFootprint


class Reporter:
    def __init__(self, cluster: Cluster, budget: int = PLUGIN_BUDGET) -> None:
        self.cluster, self._budget = cluster, budget
        self.tallies: dict[str, NamespaceSum] = {}
        self.shares: dict[Key, Contribution] = {}

    def workload(
        self, key: Key, known: Sequence[Problem] = (), foreseen: Foreseen | None = None, scope: Scope = Scope.CLUSTER
    ) -> Evaluation | None:
        """Evaluates a workload, and updates its share of its namespace's totals.

        The other arguments are for a prediction, and are those of `judge`.
        """
        with self.cluster.tracker.recording() as topics:
            view = view_of(self.cluster, key)
            evaluation = workload.evaluate(self.cluster, view, self._budget, known, foreseen, scope) if view else None
        if evaluation:
            topics.discard(Key(*NAMESPACE.id, "", key.namespace))  # a change to it puts all its workloads out of date
            evaluation = evaluation._replace(
                report=bounded(evaluation.report), topics=frozenset(filter(is_real, topics))
            )
        share = _share_of(evaluation) if evaluation else None
        if share != self.shares.get(key):
            self._swap_share(key, share)
        return evaluation

    def _swap_share(self, key: Key, new: Contribution | None) -> None:
        tally = self.tallies.get(key.namespace) or self.tallies.setdefault(key.namespace, NamespaceSum())
        if old := self.shares.pop(key, None):
            tally.add(old, -1)
        if new:
            self.shares[key] = new
            tally.add(new, 1)
        elif not tally.verdicts.total():
            del self.tallies[key.namespace]

    def node(self, name: str) -> NodeFootprint | None:
        report = node.evaluate(self.cluster, name)
        return bounded(report) if report else None

    def namespace(self, name: str) -> NamespaceFootprint | None:
        """Returns a namespace's report, which sums its workloads as they were last evaluated."""
        tally = self.tallies.get(name) or NamespaceSum()
        report = namespace.evaluate(self.cluster, name, tally, ledger_of(self.cluster, name))
        return bounded(report) if report else None

    def with_summaries(self, workloads: Iterable[Footprint]) -> list[Report]:
        """Returns these Footprints, then all NodeFootprints and NamespaceFootprints, each by namespace and name."""
        cluster = self.cluster
        footprints = sorted(workloads, key=lambda report: (report.metadata.namespace, report.metadata.name))
        nodes = {*cluster.nodes, *(key.name for key in cluster.unreadable if key[:2] == NODE.id)}
        namespaces = {*cluster.namespaces, *(key.namespace for key in cluster.unreadable)} - {""}
        others: list[Report | None] = [*map(self.node, sorted(nodes)), *map(self.namespace, sorted(namespaces))]
        return [*footprints, *filter(None, others)]


def _share_of(evaluation: Evaluation) -> Contribution:
    status = evaluation.report.status
    reasons = tuple({(finding.reason, finding.severity) for finding in status.findings})
    outlook = (status.kueue.outlook or "Unknown") if status.kueue else ""
    return Contribution(
        alerting_verdict(status.verdict, reasons),
        evaluation.totals,
        reasons,
        outlook,
        evaluation.queued,
        evaluation.claimed,
    )
