"""By how much each quota falls short. No report holds this, or each pod that starts would rewrite those that wait."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.api.reasons import Reason
from footprint.core.resources import Resources, show, total
from footprint.core.state.cluster import Cluster
from footprint.quota import objects
from footprint.quota.findings import ledger_of, new_pod_needs
from footprint.quota.object_findings import dependencies
from footprint.quota.records import Quota
from footprint.quota.rules import added
from footprint.workloads.view import View

SHORT_OF_QUOTA = (Reason.QuotaExceeded, Reason.OverQuotaTogether, Reason.RolloutBlocked)


class Shortfall(NamedTuple):
    quota: Quota
    entry: str
    used: int
    need: int

    def __str__(self) -> str:
        hard = self.quota.hard[self.entry]
        amounts = (self.used, hard, self.need, self.used + self.need - hard)
        used, limit, need, short = (show(self.entry, amount) for amount in amounts)
        state = f"ResourceQuota {self.quota.key.name} has {used} of {limit} {self.entry} in use"
        return f"{state}; it needs {need} more, {short} short"


def shortfalls(cluster: Cluster, view: View) -> Iterator[Shortfall]:
    """Yields the entries with no room for what a workload lacks, or if it lacks nothing, for its next update."""
    ledger = ledger_of(cluster, view.key.namespace)
    usage = ledger.beside(view.key)
    needs = objects.unscoped(list(usage), _objects_to_make(cluster, view))
    for key in dict.fromkeys(key for _, key in dependencies(view)):
        if limit := ledger.objects.refused.get(key):
            needs = added(needs, {limit.quota: Resources({limit.entry: limit.need})})
    for group in (*view.groups, *view.runs):
        pods = group.missing or int(bool(view.rollout and not view.rollout.unavailable))
        for count, each in new_pod_needs(cluster, group, pods, list(usage)):
            needs = added(needs, each, count)
    for quota, amounts in needs.items():
        for entry in sorted(quota.hard.keys() & amounts.keys()):
            if (used := usage[quota].get(entry, 0)) + amounts[entry] > quota.hard[entry]:
                yield Shortfall(quota, entry, used, amounts[entry])


def _objects_to_make(cluster: Cluster, view: View) -> Resources:
    first = total(amounts for _, amounts in objects.before_pods(cluster, view))
    is_whole = not any(group.missing for group in view.groups)
    return first.at_least(objects.REPLICA_SET) if is_whole and objects.makes_replica_sets(view.key) else first
