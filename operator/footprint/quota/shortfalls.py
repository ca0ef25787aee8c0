"""By how much each quota falls short. No report holds this, or each pod that starts would rewrite those that wait."""

from collections.abc import Iterator
from typing import NamedTuple

from footprint.api.reasons import Reason
from footprint.core.resources import show
from footprint.core.state.cluster import Cluster
from footprint.quota.findings import ledger_of, new_pod_needs
from footprint.quota.records import Quota
from footprint.quota.rules import Usage, added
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
    """Yields the entries with no room for a workload's missing pods, or if it has all, for an update's extra pod."""
    usage = ledger_of(cluster, view.key.namespace).beside(view.key)
    needs: Usage = {}
    for group in (*view.groups, *view.runs):
        pods = group.missing or int(bool(view.rollout and not view.rollout.unavailable))
        for count, each in new_pod_needs(cluster, group, pods, list(usage)):
            needs = added(needs, each, count)
    for quota, amounts in needs.items():
        for entry in sorted(quota.hard.keys() & amounts.keys()):
            if (used := usage[quota].get(entry, 0)) + amounts[entry] > quota.hard[entry]:
                yield Shortfall(quota, entry, used, amounts[entry])
