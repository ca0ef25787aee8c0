"""Manifests that each fit alone, and do not fit together."""

from collections.abc import Iterable

from footprint.api.reasons import Problem, Reason
from footprint.checks.planning import only_alone
from footprint.model import Key, Workload
from footprint.preview.forecast import Forecast
from footprint.report.reporter import Reporter
from footprint.rules.quota import is_counted
from footprint.state.cluster import Cluster

_REASONS = {Reason.QuotaExceeded.name: Reason.OverQuotaTogether, Reason.NoRoom.name: Reason.NoRoomTogether}


def problems_together(cluster: Cluster, keys: Iterable[Key]) -> dict[Key, list[Problem]]:
    """Lets the manifests among these objects arrive in turn, and finds those that the others leave no room.

    The problems force no verdict, which stays that of the workload alone. The cluster is left as it was.
    """
    records = (cluster.get(key) for key in keys)
    manifests = [obj.key for obj in records if isinstance(obj, Workload) and not (obj.uid or _is_held(obj))]
    tops = dict.fromkeys(map(cluster.ownership.top, manifests))
    if not cluster.nodes:  # a quota with no status is added up in turn anyway
        tops = {key: None for key in tops if any(map(is_counted, cluster.namespace(key.namespace).quotas))}
    if len(tops) < 2:
        return {}
    with Forecast(cluster).branch() as forecast:
        forecast.arriving.update(tops)
        together = forecast.footprints(tops)
    found, reporter = {}, Reporter(cluster)
    for key, report in together.items():
        # The worst finding decides, and not the verdict: waiting one's turn in a queue is OverQuota too.
        reason = next((_REASONS.get(worst.reason) for worst in report.status.findings), None)
        alone = reporter.workload(key) if reason else None
        if reason and alone and alone.report.status.verdict in ("Ok", "Unknown"):
            found[key] = [only_alone(reason, report.status.message)]
    return found


def _is_held(workload: Workload) -> bool:
    """Whether it is suspended with no queue to release it, and so does not run with the others."""
    return workload.plan.suspended and not workload.queue
