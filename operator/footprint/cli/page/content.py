"""What the page says, section by section."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, get_args

from footprint.api.common import Finding, Severity
from footprint.api.namespace import NamespaceFootprint
from footprint.api.reasons import Reason
from footprint.api.workload import Footprint
from footprint.cli.inputs import Inputs
from footprint.cli.page.nodes import Bar, NodeGroup, bars_of, node_groups
from footprint.cli.selectors import short_name
from footprint.core import quantity
from footprint.core.model import Key
from footprint.core.model.kind import NODE
from footprint.core.resources import approximate
from footprint.kueue.overview import Queue, QuotaUse, overview
from footprint.kueue.records import CLUSTER_QUEUE
from footprint.planning.fragmentation import GpuFragmentation, fragmentation
from footprint.planning.groups import GroupTotals, totals_by_label
from footprint.planning.headroom import Headroom
from footprint.report.reporter import Report
from footprint.workloads.fit import unseen_pods
from footprint.workloads.gaps import doubts_about


class Attention(NamedTuple):
    namespace: str
    subject: str
    verdict: str  # empty for a node or a namespace
    finding: Finding

    @property
    def fix(self) -> str:
        return Reason[self.finding.reason].value.fix


class QuotaRow(NamedTuple):
    namespace: str
    quota: str
    estimated: bool
    bar: Bar


class QueueRow(NamedTuple):
    queue: Queue
    cohort: str


class QueueQuotaRow(NamedTuple):
    queue: Queue
    quota: QuotaUse

    @property
    def bar(self) -> Bar:
        name, used, nominal = self.quota.resource, self.quota.used, self.quota.nominal
        percent = used * 100 // nominal if nominal else 100 * (used > 0)
        return Bar(name, f"{approximate(name, used)} of {approximate(name, nominal)}", percent)


class Content:
    def __init__(self, inputs: Inputs, reports: Mapping[Key, Report], pool_label: str | None) -> None:
        self._inputs, self._cluster, self._reports, self._pool_label = inputs, inputs.cluster, reports, pool_label
        self.label = inputs.request.group_by
        self.workloads = {key: report for key, report in reports.items() if isinstance(report, Footprint)}

    @property
    def source(self) -> str:
        request = self._inputs.request
        context = request.connection.context
        cluster = f"the cluster {context}" if context else "the cluster"
        if request.files:
            return ", ".join(request.files) + (f" applied to {cluster}" if request.is_live else "")
        return cluster if request.all_namespaces else f"namespace {self._inputs.namespace} of {cluster}"

    @property
    def doubts(self) -> list[str]:
        """Why the figures of the nodes may be too low."""
        return [doubt.message for doubt in (*unseen_pods(self._cluster), *doubts_about(self._cluster, NODE))]

    @property
    def blocked(self) -> int:
        return sum(report.status.verdict not in ("Ok", "Unknown") for report in self.workloads.values())

    @property
    def totals(self) -> list[Bar]:
        return bars_of(Headroom("", list(self._cluster.nodes.values()), self._cluster))

    @cached_property
    def attention(self) -> list[Attention]:
        """The findings that need attention: errors, and then warnings.

        Within each, workloads that cannot run come first.
        """
        rows = [
            Attention(key.namespace, short_name(key), _verdict(report), finding)
            for key, report in self._reports.items()
            for finding in report.status.findings
            if finding.severity != "info"
        ]
        return sorted(rows, key=lambda row: (get_args(Severity).index(row.finding.severity), row.verdict in ("", "Ok")))

    @cached_property
    def node_groups(self) -> list[NodeGroup]:
        top = self._cluster.ownership.top
        return node_groups(self._cluster, self._pool_label, lambda pod: top(pod.key) in self.workloads)

    @cached_property
    def gpus(self) -> list[GpuFragmentation]:
        return fragmentation(self._cluster, self.workloads)

    @cached_property
    def groups(self) -> list[GroupTotals]:
        return totals_by_label(self._cluster, self.workloads, self._inputs.group_values) if self.label else []

    @cached_property
    def quotas(self) -> list[QuotaRow]:
        """A row for each quota entry, the fullest first."""
        namespaces = [report for report in self._reports.values() if isinstance(report, NamespaceFootprint)]
        return sorted(_quota_rows(namespaces), key=lambda row: -row.bar.percent)

    @cached_property
    def queues(self) -> list[QueueRow]:
        """The ClusterQueues, each with the cohort that it is in."""
        cohorts = {id(child): queue.name for queue in self._all_queues for child in queue.children}
        leaves = (queue for queue in self._all_queues if queue.kind == CLUSTER_QUEUE.kind)
        return [QueueRow(queue, cohorts.get(id(queue), "")) for queue in leaves]

    @property
    def queue_quotas(self) -> list[QueueQuotaRow]:
        return [QueueQuotaRow(queue, quota) for queue in self._all_queues for quota in queue.quotas]

    @cached_property
    def _all_queues(self) -> list[Queue]:
        return [queue for tree in overview(self._cluster).trees for _, queue in tree.walk()]


def _verdict(report: Report) -> str:
    return report.status.verdict if isinstance(report, Footprint) else ""


def _quota_rows(namespaces: Sequence[NamespaceFootprint]) -> Iterator[QuotaRow]:
    for namespace in namespaces:
        for quota in namespace.status.quotas:
            for resource, hard in quota.hard.items():
                if (used := quota.used.get(resource)) is not None:
                    allowed = quantity.parse(hard)
                    percent = quantity.parse(used) * 100 // allowed if allowed > 0 else 100
                    bar = Bar(resource, f"{used} of {hard}", percent)
                    yield QuotaRow(namespace.metadata.name, quota.name, quota.estimated, bar)
