"""The quotas' usage while a simulation makes and deletes pods."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from footprint.api.reasons import Problem
from footprint.core.model import Key, Pod
from footprint.core.model.spec import claim_key
from footprint.core.resources import NOTHING, Resources, Sum
from footprint.core.rules import resize
from footprint.core.state.cluster import Cluster
from footprint.quota import device_quota, objects, rules
from footprint.quota.controller import used_by_pods, with_usage
from footprint.quota.index import quotas_in
from footprint.quota.object_findings import ObjectUsage, create_before_pods
from footprint.quota.records import Quota
from footprint.quota.rules import Limit, Usage, added, first_to_run_out
from footprint.workloads.view import View


class Accounts:
    """Lets pods in, and gives back what they used. The cluster's quotas show none of it until `publish`."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._usage: dict[str, Usage] = {}
        self._objects: dict[str, ObjectUsage] = {}
        self._claims: set[Key] = set()  # that have been counted, and may not be in the cluster yet
        self._of_workload: defaultdict[Key, defaultdict[Key, Sum]] = defaultdict(lambda: defaultdict(Sum))

    def create_objects(self, view: View) -> list[Problem]:
        """Counts the objects that a workload needs before any pod, such as its ReplicaSet. Returns any refusal."""
        if not (before := self._of(view.key.namespace)):
            return []
        self._usage[view.key.namespace], refusals = create_before_pods(self._cluster, view, before)
        self._note(view.key, {quota: used - before[quota] for quota, used in self._of(view.key.namespace).items()}, 1)
        return refusals

    def refused(self, namespace: str) -> Mapping[Key, Limit]:
        """The new objects, such as claims, that the quotas have no room for."""
        return self._objects[namespace].refused if self._of(namespace) else {}

    def admit(self, workload: Key, pod: Pod) -> Limit | None:
        """Counts a new pod with its claims, or returns the limit that keeps it out."""
        if not (usage := self._of(workload.namespace)):
            return None
        needs = own = self._needs(pod, device_quota.of_new_pod(self._cluster, workload.namespace, pod.spec))
        volumes = tuple(each for each in pod.volumes if claim_key(workload.namespace, each.claim) not in self._claims)
        for claim in objects.claims_to_make(self._cluster, replace(pod, volumes=volumes)) if volumes else ():
            needs = added(needs, objects.claim_needs(self._cluster, list(usage), claim))
        if (limit := first_to_run_out(needs, usage)) and not limit.room:
            return limit
        self._usage[workload.namespace] = added(usage, needs)
        self._claims.update(claim_key(workload.namespace, each.claim) for each in volumes if each.claim)
        self._note(workload, own if self._cluster.nodes else needs, 1)  # a claim that got a volume stays in the cluster
        return None

    def release(self, workload: Key, pod: Pod) -> bool:
        """Gives back what a pod used, while the cluster still has it. Returns whether any quota applies."""
        cluster, namespace = self._cluster, pod.key.namespace
        if not (usage := self._of(namespace)):
            return False
        if cluster.get(pod.key):
            needs = self._needs(pod, device_quota.of_stored_pod(cluster, pod))
        else:
            needs = self._needs(pod, device_quota.of_new_pod(cluster, namespace, pod.spec))
            self._note(workload, needs, -1)
        self._usage[namespace] = {quota: _less(used, needs.get(quota, NOTHING)) for quota, used in usage.items()}
        return True

    def publish(self) -> None:
        """Writes the usage into the status of the cluster's quotas."""
        for namespace, usage in self._usage.items():
            for quota, used in usage.items():
                counted = self._objects[namespace].less_new(quota, used)
                self._cluster.put(with_usage(replace(quota, used=counted.only(quota.hard.__contains__)), counted))
        self._usage.clear()

    def refund(self, workload: Key) -> None:
        """Takes all that the simulation made for a workload out of the published usage."""
        for key, amounts in self._of_workload.get(workload, {}).items():
            if isinstance(quota := self._cluster.get(key), Quota):
                self._cluster.put(replace(quota, used=_less(quota.used or NOTHING, Resources(amounts))))

    def _needs(self, pod: Pod, devices: Resources) -> Usage:
        quotas, spec = list(self._of(pod.key.namespace)), resize.scheduler_view(pod, self._cluster.settings.version)
        needs = {quota: rules.usage(spec) for quota in quotas if rules.applies(quota, spec)}
        return added(needs, objects.unscoped(quotas, devices)) if devices else needs

    def _note(self, workload: Key, needs: Usage, sign: int) -> None:
        for quota, amounts in needs.items():
            self._of_workload[workload][quota.key].add(amounts, sign)

    def _of(self, namespace: str) -> Usage:
        if namespace not in self._usage:
            cluster, quotas = self._cluster, quotas_in(self._cluster, namespace)
            if not quotas:
                return {}
            others = self._objects[namespace] = ObjectUsage(cluster, namespace)
            uncounted = [quota for quota in quotas if not rules.is_counted(quota)]
            of_pods = used_by_pods(cluster, cluster.namespace(namespace).tops, uncounted) if uncounted else {}
            self._usage[namespace] = {
                quota: others.of(quota, of_pods.get(quota, quota.used or NOTHING)) for quota in quotas
            }
        return self._usage[namespace]


def _less(used: Resources, amounts: Resources) -> Resources:
    return Resources({entry: max(amount - amounts.get(entry, 0), 0) for entry, amount in used.items()})
