"""Manifests that each fit alone, and do not fit together."""

from collections.abc import Iterable

from footprint.api.reasons import Reason
from footprint.core.model import Key, Pod, Workload
from footprint.disruption.findings import only_alone
from footprint.planning.forecast import Forecast
from footprint.quota.index import quotas_in
from footprint.quota.rules import is_counted
from footprint.report.reporter import Reporter
from footprint.simulate.partners import bound_partners
from footprint.workloads.grouping import view_of

_REASONS = {
    Reason.QuotaExceeded.name: Reason.OverQuotaTogether,
    Reason.NoRoom.name: Reason.NoRoomTogether,
    Reason.NoNodeFits.name: Reason.NoRoomTogether,
    Reason.SingleNodeVolume.name: Reason.SingleNodeVolume,
}


def judge_together(present: Forecast, keys: Iterable[Key]) -> None:
    """Lets the manifests among these objects arrive in turn, and tells `present` what that shows.

    It learns which of them the others leave no room. That forces no verdict, which stays that of the workload alone.
    It also learns which pods of the others each needs beside it. The cluster is left as it was.
    """
    cluster = present.cluster
    records = (cluster.get(key) for key in keys)
    manifests = [obj.key for obj in records if isinstance(obj, Workload) and not (obj.uid or _is_held(obj))]
    tops = dict.fromkeys(map(cluster.ownership.top, manifests))
    if not cluster.nodes:  # a quota with no status is added up in turn anyway
        tops = {key: None for key in tops if any(map(is_counted, quotas_in(cluster, key.namespace)))}
    if len(tops) < 2:
        return
    with Forecast(cluster).branch() as forecast:
        forecast.arriving.update(tops)
        together = forecast.footprints(tops)
        present.partners |= _partners(forecast, tops)
    reporter = Reporter(cluster)
    for key, report in together.items():
        # A finding decides, and not the verdict: waiting one's turn in a queue is OverQuota too.
        deciding = report.status.findings if report.status.verdict == "Ok" else report.status.findings[:1]
        if worst := next((finding for finding in deciding if finding.reason in _REASONS), None):
            reason = _REASONS[worst.reason]
            with present.beside_partners(key):
                alone = reporter.workload(key)
            is_new = alone and all(finding.reason != reason.name for finding in alone.report.status.findings)
            if alone and is_new and alone.report.status.verdict in ("Ok", "Unknown"):
                present.known[key] = [*present.known[key], only_alone(reason, report.status.message or worst.message)]


def _partners(forecast: Forecast, workloads: Iterable[Key]) -> dict[Key, list[Pod]]:
    """For each workload with a pod affinity, the pods that it selects of those that the others were just given."""
    cluster, found = forecast.cluster, {}
    placed = ((key, each) for key, results in forecast.placed.items() for each in results if not each.demand.pod.uid)
    made_for = {pod.key: key for key, each in placed for pod in each.pods}
    for key in workloads:
        selected = bound_partners(cluster, view) if (view := view_of(cluster, key)) else ()
        if pods := [pod for pod in selected if made_for.get(pod.key, key) != key and not cluster.get(pod.key)]:
            found[key] = pods
    return found


def _is_held(workload: Workload) -> bool:
    """Whether it is suspended with no queue to release it, and so does not run with the others."""
    return workload.plan.suspended and not workload.queue
