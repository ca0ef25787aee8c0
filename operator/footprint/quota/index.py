"""Each namespace's ResourceQuotas."""

from msgspec.structs import replace

from footprint.core.model import Key, Object
from footprint.core.state.changes import quota_usage
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import NamespaceRules
from footprint.quota.records import QUOTA, Quota
from footprint.quota.rules import is_counted


class Quotas(NamespaceRules[Quota]):
    kinds = (QUOTA,)

    def outdate(self, namespace: str, old: Object | None, new: Object | None) -> None:
        if isinstance(old, Quota) and isinstance(new, Quota) and replace(old, used=new.used) == new:
            self.cluster.tracker.changed(quota_usage(namespace))
        else:
            super().outdate(namespace, old, new)

    def workload_changed(self, top: Key) -> None:
        if not all(map(is_counted, self.of(top.namespace))):  # we add up its usage ourselves
            self.cluster.tracker.changed(quota_usage(top.namespace))


def quotas_in(cluster: Cluster, namespace: str) -> tuple[Quota, ...]:
    return cluster.index(Quotas).of(namespace)
