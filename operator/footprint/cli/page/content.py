"""What the page says, section by section."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property

from footprint.api.common import Finding
from footprint.api.namespace import NamespaceFootprint
from footprint.api.node import NodeFootprint
from footprint.api.reasons import Problem, Reason
from footprint.api.workload import Footprint
from footprint.cli import fixes
from footprint.cli.inputs import Inputs
from footprint.cli.page.attention import Case, Cause, by_cause, cases_of
from footprint.cli.page.commands import command_for, kubectl_for
from footprint.cli.page.gpus import StrandedGpus, stranded
from footprint.cli.page.nodes import MAX_NODES_DIVIDED, DeviceKind, NodeRow, PoolPart, device_kinds, grouped_by_pool
from footprint.cli.page.queues import QueueRows
from footprint.cli.page.quotas import QuotaRow, quota_rows
from footprint.cli.page.workloads import Scopes, WorkloadRow, workload_row
from footprint.cli.totals import is_below_peak, peak_warning
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.kueue.overview import QueueOverview, overview
from footprint.kueue.records import CLUSTER_QUEUE
from footprint.planning.fragmentation import GpuFragmentation, fragmentation
from footprint.planning.groups import GroupTotals, totals_by_label, value_for
from footprint.planning.totals import totals_of
from footprint.quota.records import QUOTA
from footprint.report import node as node_report
from footprint.report.reporter import Report
from footprint.simulate.apply import without_outdated
from footprint.workloads.fit import unseen_pods
from footprint.workloads.gaps import doubts_about
from footprint.workloads.versions import newer_than_rules

_CAUSES_FIXED = 3  # each costs several simulations


class Content:
    def __init__(
        self, inputs: Inputs, reports: Mapping[Key, Report], pool_label: str | None, ignore: frozenset[str]
    ) -> None:
        self._inputs, self._cluster, self._reports = inputs, inputs.cluster, reports
        self._pool_label, self._ignore = pool_label, ignore
        self.label = inputs.request.group_by
        self.workloads = {
            key: workload_row(
                self._cluster,
                key,
                report,
                self._scopes(key.namespace, value_for(self._cluster, key, inputs.group_values)),
            )
            for key, report in reports.items()
            if isinstance(report, Footprint)
        }

    @property
    def source(self) -> str:
        request = self._inputs.request
        context = request.connection.context
        source = ", ".join(request.against) or (f"the cluster {context}" if context else "the cluster")
        if request.files:
            source = ", ".join(request.files) + (f" applied to {source}" if request.is_live or request.against else "")
        if request.namespace and not request.all_namespaces:
            source = f"namespace {request.namespace} of {source}"
        return source + (", narrowed by -l" if request.selector else "")

    @cached_property
    def doubts(self) -> list[str]:
        """Returns what the page could not check."""
        cluster, queues = self._cluster, self._queue_overview
        found = [*unseen_pods(cluster), *doubts_about(cluster, NODE), *(queues.doubts if queues.trees else ())]
        found += (doubt for kind in (CLUSTER_QUEUE, QUOTA) for doubt in doubts_about(cluster, kind))
        doubts = [doubt.message for doubt in found]
        if not cluster.nodes:
            doubts.append("no Node is known, so it was not checked whether any pod fits")
        unlisted = (doubt.message for doubt in doubts_about(cluster, NAMESPACE))
        doubts += (f"{why}, so -l and the teams go by the workloads' own labels alone" for why in unlisted)
        return list(dict.fromkeys(doubts))

    @cached_property
    def scopes(self) -> list[str]:
        """Returns the choices of the "Show" control: teams, and then namespaces."""
        every = Scopes().union(*self._namespace_scopes.values())
        return sorted(every, key=lambda scope: (scope.startswith("namespace="), scope))

    @cached_property
    def attention(self) -> list[Cause]:
        return by_cause(case for case in self._cases if not case.is_note)

    @cached_property
    def fixes(self) -> dict[Key, tuple[str, list[str]]]:
        """Returns the least drastic fix for the worst workload of the worst causes: its words, and how to make it."""
        rows = [row for cause in self.attention if (row := cause.cases[0].workload) and row.is_blocked]
        inputs, kubectl = self._inputs, kubectl_for(self._inputs.request)
        return {
            row.key: (
                " ".join(map(fixes.sentence, (fix.message, *fix.notes))),
                list(fixes.instructions(inputs, row.key, fix, kubectl)),
            )
            for row in rows[:_CAUSES_FIXED]
            for fix in fixes.fixes_of(inputs, row.key, row.status, most=1)
        }

    @cached_property
    def notes(self) -> list[Case]:
        return [case for case in self._cases if case.is_note]

    @cached_property
    def pools(self) -> list[PoolPart]:
        return grouped_by_pool(self._cluster, self._pool_label, self.workloads)

    @cached_property
    def nodes(self) -> list[NodeRow]:
        return [node for pool in self.pools for node in pool.nodes]

    @property
    def divided_in_a_pool(self) -> int:
        """Returns how many nodes of each pool have their bars divided by pod."""
        return MAX_NODES_DIVIDED // (1 if len(self.nodes) <= MAX_NODES_DIVIDED else len(self.pools))

    @property
    def devices(self) -> list[DeviceKind]:
        return device_kinds(self.nodes)

    @cached_property
    def fragmentation(self) -> list[GpuFragmentation]:
        return fragmentation(self._cluster, self.workloads)

    @cached_property
    def gpus(self) -> list[StrandedGpus]:
        return [stranded(totals, self.nodes, self.workloads.values()) for totals in self.fragmentation]

    @cached_property
    def quotas(self) -> list[QuotaRow]:
        """Returns a row for each quota entry, the fullest first."""
        namespaces = (report for report in self._reports.values() if isinstance(report, NamespaceFootprint))
        rows = (row for each in namespaces for row in quota_rows(each, self._namespace_scopes[each.metadata.name]))
        return sorted(rows, key=lambda row: -row.bar.share)

    @cached_property
    def queues(self) -> QueueRows:
        return QueueRows(self._cluster, self._queue_overview.trees, self.workloads)

    @cached_property
    def groups(self) -> list[GroupTotals]:
        return totals_by_label(self._cluster, self.workloads, self._inputs.group_values)

    def group_scopes(self, group: GroupTotals) -> Scopes:
        return Scopes().union(*self._scopes_by_value[group.value])

    def command(self, verb: str, row: WorkloadRow) -> str:
        return command_for(verb, row.key, self._inputs.request)

    def _scopes(self, namespace: str, team: str | None) -> Scopes:
        return Scopes([f"namespace={namespace}", *([] if team is None else [f"{self.label}={team}"])])

    @cached_property
    def _scopes_by_value(self) -> Mapping[str | None, set[Scopes]]:
        scopes = defaultdict(set)
        for key, row in self.workloads.items():
            scopes[value_for(self._cluster, key, self._inputs.group_values)].add(row.scopes)
        return scopes

    @cached_property
    def _namespace_scopes(self) -> dict[str, Scopes]:
        """Returns the scopes of each namespace: its own, and those of its workloads."""
        scopes = {
            key.name: self._scopes(key.name, self._inputs.group_values.get(key))
            for key, report in self._reports.items()
            if isinstance(report, NamespaceFootprint)
        }
        for key, row in self.workloads.items():
            scopes[key.namespace] = scopes.get(key.namespace, Scopes()) | row.scopes
        return scopes

    @cached_property
    def _queue_overview(self) -> QueueOverview:
        return overview(self._cluster)

    @cached_property
    def _cases(self) -> list[Case]:
        """Returns every finding of `inspect`, `nodes` and `queues`, once."""
        cases = [case for row in self.workloads.values() for case in cases_of(row)]
        cases += (
            Case(finding, key, self._namespace_scopes[key.name])
            for key, report in self._reports.items()
            if isinstance(report, NamespaceFootprint)
            for finding in report.status.findings
        )
        cases += (*self._peak_cases(), *self._node_cases(), *self._queue_cases())
        cases += (Case(_finding(problem)) for problem in newer_than_rules(self._cluster.settings.version))
        return [case for case in cases if case.finding.reason not in self._ignore]

    def _peak_cases(self) -> Iterator[Case]:
        """Yields the warning of `inspect`'s totals, for each quota that is below its namespace's peak."""
        with_quotas = {row.namespace for row in self.quotas if not row.only_forbids}
        with without_outdated(self._cluster, self._inputs.changes):
            totals = totals_of(self._cluster, (key for key in self.workloads if key.namespace in with_quotas))
        for item in totals.rows:
            if item.quota and is_below_peak(item):
                name = item.quota.key.namespace
                problem = Problem(Reason.ScaleUpBlocked, peak_warning(item, qualified=False))
                yield Case(_finding(problem), Key(*NAMESPACE.id, "", name), self._namespace_scopes[name])

    def _node_cases(self) -> Iterator[Case]:
        """Yields the nodes' findings. Each bears on every team that has a pod in the node's pool."""
        scopes, doubts = {node.name: pool.scopes for pool in self.pools for node in pool.nodes}, set(self.doubts)
        reported = (key for key, report in self._reports.items() if isinstance(report, NodeFootprint))
        for key in sorted({*reported, *(node.key for node in self._cluster.nodes.values())}):
            if report := self._reports.get(key) or node_report.evaluate(self._cluster, key.name):
                found = (finding for finding in report.status.findings if finding.message not in doubts)
                yield from (Case(finding, key, scopes.get(key.name)) for finding in found)

    def _queue_cases(self) -> Iterator[Case]:
        for problem in self._queue_overview.problems:
            finding, key = _finding(problem), self._queue_overview.subjects.get(problem)
            if key is None:
                yield Case(finding)
            elif (row := self.workloads.get(key)) and all(own.reason != finding.reason for own in row.status.findings):
                yield Case(finding, key, row.scopes, row)


def _finding(problem: Problem) -> Finding:
    return Finding(problem.reason.name, problem.reason.value.severity, problem.message)
