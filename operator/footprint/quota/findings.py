"""How many of a workload's pods its namespace's quotas have room for."""

from collections import Counter
from collections.abc import Iterable, Iterator
from functools import reduce
from typing import NamedTuple

from footprint.admission import prerequisites
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Key, PodSpec, Rollout
from footprint.core.resources import NOTHING, Resources
from footprint.core.state.changes import quota_usage
from footprint.core.state.cluster import Cluster
from footprint.quota import device_quota, object_findings, objects, rules
from footprint.quota.controller import used_by_pods
from footprint.quota.index import quotas_in
from footprint.quota.object_rules import counts_claims
from footprint.quota.records import Quota
from footprint.quota.rules import Limit, added, first_to_run_out
from footprint.quota.rules import Usage as Usage
from footprint.workloads.demands import injected_into, new_pods, next_pod
from footprint.workloads.grouping import view_of
from footprint.workloads.naming import about, label
from footprint.workloads.stages import stages_of
from footprint.workloads.view import Group, View

_PLENTY = 2**200  # more pods than any quota has room for


class Allowance(NamedTuple):
    allows: list[int]  # for each group
    problems: list[Problem]
    usage: Usage  # once the allowed pods exist
    limit: Limit | None = None  # the first that kept a pod out


def allowance(cluster: Cluster, view: View, usage: Usage) -> Allowance:
    """Works out how many of a workload's pods the quotas allow.

    The pods that exist are already in `usage`, so only the missing ones are added, each with its new claims.
    """
    if not usage:
        return Allowance([group.count for group in view.groups], [], usage)
    usage, blocks = object_findings.create_before_pods(cluster, view, usage)
    stages = stages_of(view)
    found = [_let_groups_in(cluster, stage.view, _after(stage.earlier, usage), blocks) for stage in stages]
    if len(found) == 1:
        return found[0]
    return Allowance(
        [
            min(each.allows[index] for each, stage in zip(found, stages, strict=True) if index in stage.members)
            for index in range(len(view.groups))
        ],
        [problem for each in found for problem in each.problems],
        {
            quota: reduce(Resources.at_least, (each.usage[quota] for each in found), used)
            for quota, used in usage.items()
        },
        next((each.limit for each in found if each.limit), None),
    )


def _after(complete: list[Group], usage: Usage) -> Usage:
    """The usage once all pods of these groups have succeeded, and count only as objects."""
    for group in complete:
        for pod in group.pods:
            usage = _with_pods(usage, pod.spec, -1)
        objects_only = {
            quota: needs.only(lambda name: name == rules.POD_OBJECTS)
            for quota, needs in _pod_needs(group.shape.spec, usage).items()
        }
        usage = added(usage, objects_only, len(group.pods) + group.missing)
    return usage


def _let_groups_in(cluster: Cluster, view: View, usage: Usage, blocks: list[Problem]) -> Allowance:
    allows, problems, first_limit = [], list(blocks), None
    for group in view.groups:
        refusals = list(unspecified(group, usage))
        allowed, after, limit = (0, usage, None) if refusals or blocks else _let_in(cluster, group, usage)
        if limit:
            message = f"ResourceQuota {limit.quota.key.name} allows {group.existing + allowed} of {group.count} pods"
            refusals.append(Problem(Reason.QuotaExceeded, f"{message}: {limit.describe()}", "OverQuota"))
        if (
            after is not usage
            and group.shape.admission.admitted is not False
            and not prerequisites.refusals(cluster, group)
        ):
            usage = after
        first_limit = first_limit or limit
        allows.append(group.existing + allowed)
        problems += [about(view, group, problem) for problem in refusals]
    return Allowance(allows, problems, usage, first_limit)


def _let_in(cluster: Cluster, group: Group, usage: Usage) -> tuple[int, Usage, Limit | None]:
    """Returns how many of the missing pods the quotas admit, the usage with them, and the limit that stops the next.

    The number is negative where pods that exist cannot get their ResourceClaims.
    """
    claims = _device_needs(cluster, group, list(usage))
    unclaimed = device_quota.pods_without_claims(cluster, group) if claims else 0
    allowed, first = -unclaimed, [(unclaimed, claims)] if unclaimed else []
    for count, needs in (*first, *new_pod_needs(cluster, group, group.missing, list(usage))):
        limit = first_to_run_out(needs, usage)
        taken = min(count, limit.room) if limit else count
        allowed, usage = allowed + taken, added(usage, needs, taken)
        if taken < count:
            return allowed, usage, limit
    return allowed, usage, None


def new_pod_needs(cluster: Cluster, group: Group, count: int, quotas: list[Quota]) -> Iterator[tuple[int, Usage]]:
    """Yields what `count` more pods of a group need, as pairs of a number of like pods and the needs of one."""
    spec = next_pod(cluster, group).spec if injected_into(cluster, group) else group.shape.spec
    own = added(_pod_needs(spec, quotas), _device_needs(cluster, group, quotas))
    has_claims = group.pod_set and any(volume.template for volume in group.pod_set.template.volumes)
    if not (has_claims and any(counts_claims(entry) for quota in quotas for entry in quota.hard)):
        yield from [(count, own)] if count else ()
        return
    for demand in new_pods(cluster, group, count, group.pods):
        needs = own
        for claim in objects.claims_to_make(cluster, demand.pod):
            needs = added(needs, objects.claim_needs(cluster, quotas, claim))
        yield demand.count, needs


def _device_needs(cluster: Cluster, group: Group, quotas: list[Quota]) -> Usage:
    """What the ResourceClaims that are made for one pod need."""
    owner = group.workload or next(iter(group.pods), None)
    amounts = owner and device_quota.of_new_pod(cluster, owner.key.namespace, group.shape.spec)
    return objects.unscoped(quotas, amounts) if amounts else {}


def _pod_needs(spec: PodSpec, quotas: Iterable[Quota]) -> Usage:
    return {quota: rules.usage(spec) for quota in quotas if rules.applies(quota, spec)}


def _with_pods(usage: Usage, spec: PodSpec, count: int) -> Usage:
    return added(usage, _pod_needs(spec, usage), count)


def _tightest(spec: PodSpec, usage: Usage) -> Limit | None:
    return first_to_run_out(_pod_needs(spec, usage), usage)


def limit_on_more(cluster: Cluster, group: Group, usage: Usage) -> Limit | None:
    """How many more pods of a group the quotas have room for. None where none limits them."""
    before = 0
    for count, needs in new_pod_needs(cluster, group, _PLENTY, list(usage)):
        limit = first_to_run_out(needs, usage)
        if limit and limit.room < count:
            return limit._replace(room=before + limit.room)
        before, usage = before + count, added(usage, needs, count)
    return None


def unspecified(group: Group, quotas: Iterable[Quota]) -> Iterator[Problem]:
    spec = group.shape.spec
    for quota in quotas if group.shape.template else ():
        for container, entry in rules.unspecified(quota, spec) if rules.applies(quota, spec) else ():
            message = f"{label(container)} must set {entry} for ResourceQuota {quota.key.name}"
            yield Problem(Reason.QuotaNeedsResources, message, "Rejected", Culprit(container.name))


def blocked_rollout(cluster: Cluster, view: View, usage: Usage, allowed: int | None = None) -> list[Problem]:
    """Whether a rolling update would stall. `usage` includes the `allowed` pods, by default all of them."""
    if view.rollout is None or not usage or not view.groups[0].count:
        return []
    group = view.groups[0]
    spec, count = group.shape.spec, group.count
    floor = view.rollout.peak(count) if view.rollout.keeps_old else view.rollout.floor(count)
    staying = [pod.spec for pod in group.pods if not pod.terminating]
    pods = len(staying) + (count if allowed is None else allowed) - group.existing
    for leaving, times in Counter(
        pod.spec for pod in view.pods if pod.terminating and not view.rollout.overdue
    ).items():
        usage = _with_pods(usage, leaving, -times)
    old = [each for each in staying if rules.usage(each) != rules.usage(spec)]
    if view.rollout.keeps_old and not (old and view.rollout.steps):  # the last new pod decides
        limit = _tightest(spec, _with_pods(usage, spec, floor - pods - 1)) if pods < floor else None
    elif old:
        limit = _stall(spec, old, pods - len(old), count, view.rollout, usage)
    else:  # where old and new are alike, one swap decides them all
        limit = _tightest(spec, _with_pods(usage, spec, -max(pods - floor, 0)))
    if limit is None or limit.room:
        claims = _device_needs(cluster, group, list(usage))
        beside = floor - pods - 1 if view.rollout.keeps_old else floor - max(pods, floor)
        limit = first_to_run_out(claims, added(usage, claims, beside))
    if limit is None or limit.room:
        return []
    quota, need = f"ResourceQuota {limit.quota.key.name}", limit.describe()
    shortfall = "runs out before all are replaced" if old or view.rollout.keeps_old else "has no room for one more"
    kept = f"may not drop below {floor}"
    if view.rollout.keeps_old:
        kept = f"keeps the old ones to the end{' of each step' if view.rollout.steps else ''}"
    bounds = f"peaks at {view.rollout.peak(count)} pods and {kept}"
    problems = [Problem(Reason.RolloutBlocked, f"a rolling update {bounds}, but {quota} {shortfall}: {need}")]
    if view.rollout.under_way and (allowed is None or allowed >= count):  # or else the missing pods say so
        problems.append(Problem(Reason.QuotaExceeded, f"{quota} stalls its rolling update: {need}", "OverQuota"))
    return problems


def _stall(spec: PodSpec, old: list[PodSpec], new: int, count: int, update: Rollout, usage: Usage) -> Limit | None:
    """Returns the entry at which a rollout stalls, if any. Old pods go to its floor, and new ones fill the room."""
    while new < count:
        leaving = max(len(old) - max(update.floor(count, new) - new, 0), 0)
        for gone, times in Counter(old[len(old) - leaving :]).items():
            usage = _with_pods(usage, gone, -times)
        del old[len(old) - leaving :]
        if (limit := _tightest(spec, usage)) is None or not limit.room:
            return limit
        usage, new = _with_pods(usage, spec, limit.room), new + limit.room
    return None


def ledger_of(cluster: Cluster, namespace: str) -> "Ledger":
    if not quotas_in(cluster, namespace):
        return Ledger(cluster, namespace)
    return cluster.cached((Ledger, namespace), lambda: Ledger(cluster, namespace))


class Ledger:
    """A namespace's quota usage. Where a quota has no status, its workloads are let in one by one, oldest first."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        quotas = quotas_in(cluster, namespace)
        self.objects = object_findings.ObjectUsage(cluster, namespace)
        self._counted = self._count(quotas)
        self._before: dict[Key, Usage] = {}
        self._after: dict[Key, Usage] = {}
        self._estimated: Usage = {}
        if quotas:
            cluster.tracker.read(quota_usage(namespace))
        if uncounted := [quota for quota in quotas if quota not in self._counted]:
            self._add_up(cluster, list(cluster.namespace(namespace).tops), uncounted)

    @property
    def total(self) -> Usage:
        return self._counted | self._estimated

    def before(self, workload: Key) -> Usage:
        """Returns the usage at the moment when this workload's missing pods arrive."""
        return self._counted | self._before.get(workload, {})

    def beside(self, workload: Key) -> Usage:
        """Returns the usage once all the estimated workloads have their pods, less this workload's missing ones."""
        before, after = self._before.get(workload, {}), self._after.get(workload, {})
        own = {quota: after[quota] - used for quota, used in before.items()}
        return self._counted | added(self._estimated, own, -1)

    def after(self, allowed: Allowance) -> Usage:
        """Returns the usage once this workload, and all the estimated ones, have their pods."""
        return self._estimated | {quota: allowed.usage[quota] for quota in self._counted}

    def _add_up(self, cluster: Cluster, tops: list[Key], quotas: list[Quota]) -> None:
        usage = {quota: self.objects.of(quota, used) for quota, used in used_by_pods(cluster, tops, quotas).items()}
        for top in sorted(tops, key=lambda key: _age(cluster, key)):
            if view := view_of(cluster, top):
                self._before[top] = usage
                usage = self._after[top] = allowance(cluster, view, usage).usage
        self._estimated = usage

    def _count(self, quotas: tuple[Quota, ...]) -> Usage:
        return {quota: self.objects.of(quota, quota.used or NOTHING) for quota in quotas if rules.is_counted(quota)}


def _age(cluster: Cluster, key: Key) -> tuple[bool, str, tuple[str, ...], int]:
    """A sort key that puts stored workloads first, by age, and then manifests in the order of the input."""
    obj = cluster.get(key)
    is_manifest = obj is not None and not obj.created
    return is_manifest, obj.created if obj else "", () if is_manifest else key, cluster.arrival(key)
