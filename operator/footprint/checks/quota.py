"""How many of a workload's pods its namespace's quotas have room for."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from footprint.api.reasons import Problem, Reason
from footprint.model import Key, Pod, PodSpec, Quota
from footprint.quantity import UNIT
from footprint.resources import NOTHING, Resources, show, total
from footprint.rules import quota as rules
from footprint.rules import resize
from footprint.rules.provenance import label
from footprint.state.changes import Topic
from footprint.state.cluster import Cluster
from footprint.state.grouping import view_of
from footprint.state.view import Group, View

Usage = dict[Quota, Resources]


class Allowance(NamedTuple):
    allows: list[int]  # for each group
    problems: list[Problem]
    usage: Usage  # once the allowed pods exist


class Limit(NamedTuple):
    """The quota entry that lets the fewest more pods in."""

    pods: int
    quota: Quota
    entry: str


def allowance(view: View, usage: Usage) -> Allowance:
    """The pods that exist are already in `usage`, so only the missing ones are added."""
    allows, problems = [], []
    for group in view.groups:
        spec, wanted = group.shape.spec, group.missing
        refusals = list(_unspecified(group, usage))
        limit = tightest(spec, usage) if wanted else None
        allowed = 0 if refusals else min(wanted, limit.pods if limit else wanted)
        if limit and allowed < wanted and not refusals:
            message = f"ResourceQuota {limit.quota.key.name} allows {group.existing + allowed} of {group.count} pods"
            refusals.append(Problem(Reason.QuotaExceeded, f"{message}: {_describe(limit, spec)}", "OverQuota"))
        if allowed and group.shape.admission.admitted is not False:
            usage = _with_pods(usage, spec, allowed)
        allows.append(group.existing + allowed)
        problems += [view.about(group, problem) for problem in refusals]
    return Allowance(allows, problems, usage)


def _with_pods(usage: Usage, spec: PodSpec, count: int) -> Usage:
    added = rules.usage(spec) * count
    return {quota: used + added if rules.applies(quota, spec) else used for quota, used in usage.items()}


def tightest(spec: PodSpec, usage: Usage) -> Limit | None:
    needs = rules.usage(spec)
    limits = (
        Limit(max(quota.hard[entry] - used.get(entry, 0), 0) // needs[entry], quota, entry)
        for quota, used in usage.items()
        if rules.applies(quota, spec)
        for entry in sorted(quota.hard.keys() & needs.keys())
    )
    return min(limits, key=lambda limit: limit.pods, default=None)


def _describe(limit: Limit, spec: PodSpec) -> str:
    """Leaves out what is in use, or every pod that starts would rewrite every waiting report."""
    hard, need = (show(limit.entry, values[limit.entry]) for values in (limit.quota.hard, rules.usage(spec)))
    return f"each needs {need} of its {hard} {limit.entry}"


def _unspecified(group: Group, usage: Usage) -> Iterator[Problem]:
    spec = group.shape.spec
    for quota in usage if group.shape.template else ():
        for container, entry in rules.unspecified(quota, spec) if rules.applies(quota, spec) else ():
            message = f"{label(container)} must set {entry} for ResourceQuota {quota.key.name}"
            yield Problem(Reason.QuotaNeedsResources, message, "Rejected")


def blocked_rollout(view: View, usage: Usage, allowed: int | None = None) -> list[Problem]:
    """Whether a rolling update would stall. `usage` includes the `allowed` pods, by default all of them."""
    if view.rollout is None or not usage or not view.groups[0].count:
        return []
    group = view.groups[0]
    spec, count = group.shape.spec, group.count
    floor = max(count - view.rollout.unavailable, 0)
    staying = [pod.spec for pod in group.pods if not pod.terminating]
    pods = len(staying) + (count if allowed is None else allowed) - group.existing
    for leaving, times in Counter(
        pod.spec for pod in view.pods if pod.terminating and not view.rollout.overdue
    ).items():
        usage = _with_pods(usage, leaving, -times)
    old = [each for each in staying if rules.usage(each) != rules.usage(spec)]
    if old:
        limit = _stall(spec, old, pods - len(old), count, floor, usage)
    else:  # where old and new are alike, one swap decides them all
        limit = tightest(spec, _with_pods(usage, spec, -max(pods - floor, 0)))
    if limit is None or limit.pods:
        return []
    quota, need = f"ResourceQuota {limit.quota.key.name}", _describe(limit, spec)
    shortfall = "runs out before all are replaced" if old else "has no room for one more"
    bounds = f"peaks at {view.rollout.peak(count)} pods and may not drop below {floor}"
    problems = [Problem(Reason.RolloutBlocked, f"a rolling update {bounds}, but {quota} {shortfall}: {need}")]
    if view.rollout.under_way and (allowed is None or allowed >= count):  # or else the missing pods say so
        problems.append(Problem(Reason.QuotaExceeded, f"{quota} stalls its rolling update: {need}", "OverQuota"))
    return problems


def _stall(spec: PodSpec, old: list[PodSpec], new: int, count: int, floor: int, usage: Usage) -> Limit | None:
    """Plays the controller: old pods go while `floor` remain, and new ones come while the quotas have room."""
    while new < count:
        kept = max(floor - new, 0)
        for gone, times in Counter(old[kept:]).items():
            usage = _with_pods(usage, gone, -times)
        del old[kept:]
        limit = tightest(spec, usage)
        if limit is None or not limit.pods:
            return limit
        usage, new = _with_pods(usage, spec, limit.pods), new + limit.pods
    return None


class Ledger:
    """A namespace's quota usage. Where a quota has no status, its workloads are let in one by one, oldest first."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        state = cluster.namespace(namespace)
        self._counted = {quota: quota.used or NOTHING for quota in state.quotas if rules.is_counted(quota)}
        self._before: dict[Key, Usage] = {}
        self.total: Usage = dict(self._counted)
        self.topics: set[Topic] = set()
        if uncounted := [quota for quota in state.quotas if quota not in self._counted]:
            self.total |= self._add_up(cluster, list(state.tops), uncounted)

    def before(self, workload: Key) -> Usage:
        """What is used when this workload's missing pods arrive."""
        return self._counted | self._before.get(workload, {})

    def after(self, allowed: Allowance) -> Usage:
        """What is used once this workload, and all that are being added up, have their pods."""
        return self.total | {quota: allowed.usage[quota] for quota in self._counted}

    def _add_up(self, cluster: Cluster, tops: list[Key], quotas: list[Quota]) -> Usage:
        usage = used_by_pods(cluster, tops, quotas)
        for top in sorted(tops, key=lambda key: _age(cluster, key)):
            if view := view_of(cluster, top):
                self._before[top] = usage
                self.topics |= view.topics
                usage = allowance(view, usage).usage
        return usage


def used_by_pods(cluster: Cluster, tops: list[Key], quotas: list[Quota]) -> Usage:
    """What the quota controller would count."""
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


def _age(cluster: Cluster, key: Key) -> tuple[bool, str, tuple[str, ...]]:
    """Manifests tie, and so stay in the order of the input."""
    obj = cluster.get(key)
    is_manifest = obj is not None and not obj.created
    return is_manifest, obj.created if obj else "", () if is_manifest else key
