"""What the quota controller counts."""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from footprint.core.model import Key, Pod, Workload
from footprint.core.quantity import UNIT
from footprint.core.resources import NOTHING, Resources, total
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.quota import device_quota, rules
from footprint.quota.index import quotas_in
from footprint.quota.records import Quota


def used_by_pods(cluster: Cluster, tops: Iterable[Key], quotas: list[Quota]) -> dict[Quota, Resources]:
    """What the pods under some top-level workloads use of each quota."""
    family = (obj for top in tops for obj in (cluster.get(top), *cluster.ownership.descendants(top)))
    pods = Counter(
        (resize.scheduler_view(obj, cluster.settings.version), obj.finished) for obj in family if isinstance(obj, Pod)
    )
    return {
        quota: total(
            (Resources({rules.POD_OBJECTS: UNIT}) if finished else rules.usage(spec)) * count
            for (spec, finished), count in pods.items()
            if rules.applies(quota, spec)
        )
        for quota in quotas
    }


def recounted(cluster: Cluster, quota: Quota) -> Quota:
    """A new or changed quota, with its usage. Beside manifests it stays uncounted, so that they are added up too."""
    tops = cluster.namespace(quota.key.namespace).tops
    if any(isinstance(obj, Workload) and not obj.uid for obj in map(cluster.get, tops)):
        return without_pod_usage(quota, quota.used)
    return with_usage(quota, used_by_pods(cluster, tops, [quota])[quota])


def without_pod_usage(quota: Quota, used: Resources | None) -> Quota:
    """The quota with its pods yet to be counted. What `used` says of other objects is kept, as we see few of them."""
    return replace(quota, used=(used or NOTHING).only(lambda entry: not rules.counts_pods(entry)) or None)


def with_usage(quota: Quota, used: Resources) -> Quota:
    """The quota as counted, with this much of what pods use up."""
    of_pods = Resources({entry: used.get(entry, 0) for entry in quota.hard if rules.counts_pods(entry)})
    return replace(quota, used=of_pods.filled_from(quota.used or NOTHING))


def release(cluster: Cluster, pods: list[Pod]) -> None:
    """Gives back to their namespace's quotas what some pods use."""
    for quota in filter(rules.is_counted, quotas_in(cluster, pods[0].key.namespace)):
        specs = Counter(resize.scheduler_view(pod, cluster.settings.version) for pod in pods)
        freed = total(rules.usage(spec) * count for spec, count in specs.items() if rules.applies(quota, spec))
        if not quota.scopes:
            freed += total(device_quota.of_stored_pod(cluster, pod) for pod in pods)
        used = {entry: max(amount - freed.get(entry, 0), 0) for entry, amount in (quota.used or NOTHING).items()}
        cluster.put(replace(quota, used=Resources(used)))
