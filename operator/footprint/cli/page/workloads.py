"""The workloads of the page: how many of their pods run, and whose they are."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from footprint.api.workload import Footprint, FootprintStatus
from footprint.core.model import Key, Pod
from footprint.core.state.cluster import Cluster
from footprint.report.kueue import WAITING, alerting_verdict
from footprint.scheduling.priority import priority_of
from footprint.workloads.grouping import view_of

# The choices of the page's "Show" control under which something is shown, such as "namespace=shop" and "team=retail".
Scopes = frozenset[str]


class WorkloadRow(NamedTuple):
    key: Key
    status: FootprintStatus
    scopes: Scopes
    running: int = 0  # ready pods, on nodes that are ready
    priority: int = 0
    is_service: bool = False  # it keeps its pods running, and does not run them to an end

    @property
    def wanted(self) -> int:
        return self.status.count or 0

    @property
    def is_blocked(self) -> bool:
        return self.status.verdict not in ("Ok", "Unknown")

    @property
    def is_queued(self) -> bool:
        """Whether it only waits its turn in a queue, which is normal."""
        found = ((finding.reason, finding.severity) for finding in self.status.findings)
        return alerting_verdict(self.status.verdict, found) == WAITING


def workload_row(cluster: Cluster, key: Key, report: Footprint, scopes: Scopes) -> WorkloadRow:
    view = view_of(cluster, key)
    if view is None:
        return WorkloadRow(key, report.status, scopes)
    plans = [group.workload.plan for group in view.groups if group.workload]
    return WorkloadRow(
        key,
        report.status,
        scopes,
        running=sum(pod.copies for pod in view.pods if _runs(cluster, pod)),
        priority=max((priority_of(cluster, group.shape.spec).value or 0 for group in view.groups), default=0),
        is_service=any(plan.keeps_replicas or plan.counted_by == "Nodes" for plan in plans),
    )


def scopes_of(keys: Iterable[Key], workloads: Mapping[Key, WorkloadRow]) -> Scopes:
    """Returns the scopes of all these workloads. Those that are not on the page have none."""
    return Scopes().union(*(workloads[key].scopes for key in keys if key in workloads))


def _runs(cluster: Cluster, pod: Pod) -> bool:
    node = cluster.nodes.get(pod.node)
    return bool(pod.node) and pod.ready and not pod.terminating and (node is None or node.ready)
