"""Quotas on storage and on numbers of objects: which objects they would refuse, and what that does to a workload."""

from collections.abc import Iterator, Mapping

from footprint.admission.records import SERVICE_ACCOUNT
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Key, Workload
from footprint.core.model.spec import claim_key
from footprint.core.quantity import UNIT
from footprint.core.resources import NOTHING, Resources
from footprint.core.state.cluster import Cluster
from footprint.devices.records import RESOURCE_CLAIM
from footprint.quota import objects
from footprint.quota.index import quotas_in
from footprint.quota.records import Quota
from footprint.quota.rules import Limit, Usage, added, counts_pods, first_to_run_out
from footprint.workloads.naming import about
from footprint.workloads.view import Group, View


class ObjectUsage:
    """What the objects of a namespace use of its quotas, apart from the pods and the workloads that are yet to come.

    The new objects in the files are let in one by one, and before any workload, as Helm installs them.
    """

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self.refused: dict[Key, Limit] = {}
        self.wanted: Usage = {}  # by all the new objects, those refused too
        self._stored: dict[Key, Resources] = {}
        self._new: dict[Key, Resources] = {}
        if quotas := [quota for quota in quotas_in(cluster, namespace) if objects.limits_objects(quota)]:
            self._count(cluster, namespace, quotas)

    def of(self, quota: Quota, used: Resources) -> Resources:
        """Adds the objects' usage to what a quota has counted.

        Where it has not counted an entry, the known objects stand in.
        """
        if quota.key not in self._stored:
            return used
        return used.filled_from(self._stored[quota.key]) + self._new[quota.key]

    def less_new(self, quota: Quota, used: Resources) -> Resources:
        return used - self._new.get(quota.key, NOTHING)

    def _count(self, cluster: Cluster, namespace: str, quotas: list[Quota]) -> None:
        known = list(objects.around_workloads(cluster, namespace, quotas))
        if any(entry not in (quota.used or ()) for quota in quotas for entry in quota.hard if not counts_pods(entry)):
            known += objects.stored_workloads(cluster, namespace, quotas)
        stored = self.wanted = dict.fromkeys(quotas, NOTHING)
        for item in known:
            stored = stored if item.is_new else added(stored, item.needs)
        usage = stored = {
            quota: (quota.used or NOTHING).filled_from(used).only(lambda entry: not counts_pods(entry))
            for quota, used in stored.items()
        }
        for item in (item for item in known if item.is_new):
            self.wanted = added(self.wanted, item.needs)
            if (limit := first_to_run_out(item.needs, usage)) and not limit.room:
                self.refused[item.key] = limit
            else:
                usage = added(usage, item.needs)
        self._stored = {quota.key: used for quota, used in stored.items()}
        self._new = {quota.key: (used - stored[quota]).nonzero() for quota, used in usage.items()}


def refusal(what: str, limit: Limit) -> str:
    return f"ResourceQuota {limit.quota.key.name} has no room for {what}: {limit.describe('it')}"


def refused_objects(refused: Mapping[Key, Limit]) -> Iterator[Problem]:
    for key, limit in refused.items():
        culprit = Culprit(rule=(limit.quota.key.kind, limit.quota.key.name))
        yield Problem(Reason.QuotaExceeded, refusal(f"{key.kind} {key.name}", limit), culprit=culprit)


def dependencies(view: View) -> Iterator[tuple[Group, Key]]:
    """The claims and ServiceAccounts that a workload's missing pods need."""
    namespace = view.key.namespace
    for group in view.groups:
        if group.missing and group.pod_set:
            template = group.pod_set.template
            yield from ((group, claim_key(namespace, volume.claim)) for volume in template.volumes)
            yield from ((group, Key(*RESOURCE_CLAIM.id, namespace, entry.claim)) for entry in template.claims)
            yield group, Key(*SERVICE_ACCOUNT.id, namespace, template.service_account)


def refused_dependencies(view: View, refused: Mapping[Key, Limit]) -> Iterator[Problem]:
    for group, key in dependencies(view) if refused else ():
        if limit := refused.get(key):
            message = refusal(f"its {key.kind} {key.name}", limit)
            yield about(view, group, Problem(Reason.QuotaExceeded, message, "OverQuota"))


def create_before_pods(cluster: Cluster, view: View, usage: Usage) -> tuple[Usage, list[Problem]]:
    """Adds to `usage` the workload itself, if it is new, and the objects that its controller creates before any pod."""
    quotas = [quota for quota in usage if objects.limits_objects(quota)]
    for kind, amounts in objects.before_pods(cluster, view) if quotas else ():
        needs = objects.unscoped(quotas, amounts)
        if (limit := first_to_run_out(needs, usage)) and not limit.room:
            what = f"this {kind}" if kind == view.key.kind else f"its next {kind}"
            return usage, [Problem(Reason.QuotaExceeded, refusal(what, limit), "OverQuota")]
        usage = added(usage, needs)
    return usage, []


def later_refusals(cluster: Cluster, view: View, usage: Usage) -> Iterator[Problem]:
    """Finds the objects that a quota will refuse later, for a workload that runs now.

    `usage` includes what it needs now.
    """
    quotas = [quota for quota in usage if objects.limits_objects(quota)]
    top = cluster.get(view.key) if quotas else None
    if not isinstance(top, Workload):
        return
    if objects.makes_replica_sets(top.key):
        limit = first_to_run_out(objects.unscoped(quotas, objects.REPLICA_SET), usage)
        if limit and not limit.room:
            yield Problem(Reason.RolloutBlocked, refusal("the ReplicaSet of its next update", limit))
    if kept := top.plan.finished_jobs_kept:
        limit = first_to_run_out(objects.unscoped(quotas, objects.JOB), dict.fromkeys(quotas, NOTHING))
        if limit and limit.room <= kept:
            allows = f"ResourceQuota {limit.quota.key.name} allows {limit.quota.hard[limit.entry] // UNIT} Jobs"
            yield Problem(Reason.NextPodRefused, f"it keeps {kept} finished Jobs and {allows}, so its runs will stop")
