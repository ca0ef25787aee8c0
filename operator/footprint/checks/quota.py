"""How many of a workload's pods its namespace's quotas have room for."""

from collections import Counter
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from footprint.api.reasons import Problem, Reason
from footprint.model import Key, PodSpec, Quota
from footprint.resources import NOTHING, Resources, show
from footprint.rules import quota as rules
from footprint.rules.provenance import label
from footprint.simulate.quota import used_by_pods
from footprint.simulate.rollout import play
from footprint.state.changes import quota_usage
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
    """Plays the rollout against the quotas, and returns the entry at which it stalls, if any."""
    limit: Limit | None = None

    def remove(pods: int) -> None:
        nonlocal usage
        for gone, times in Counter(old[-pods:]).items():
            usage = _with_pods(usage, gone, -times)
        del old[-pods:]

    def add(_: int) -> int:
        nonlocal usage, limit
        limit = tightest(spec, usage)
        usage = _with_pods(usage, spec, added := limit.pods if limit else count)
        return added

    return None if play(len(old), new, count, floor, remove, add) else limit


def ledger_of(cluster: Cluster, namespace: str) -> "Ledger":
    if not cluster.namespace(namespace).quotas:
        return Ledger(cluster, namespace)
    return cluster.cached((Ledger, namespace), lambda: Ledger(cluster, namespace))


class Ledger:
    """A namespace's quota usage. Where a quota has no status, its workloads are let in one by one, oldest first."""

    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._namespace, quotas = namespace, cluster.namespace(namespace).quotas
        self._counted = _counted(quotas)
        self._before: dict[Key, Usage] = {}
        self._estimated: Usage = {}
        if quotas:
            cluster.tracker.read(quota_usage(namespace))
        if uncounted := [quota for quota in quotas if quota not in self._counted]:
            self._add_up(cluster, list(cluster.namespace(namespace).tops), uncounted)

    @property
    def total(self) -> Usage:
        return self._counted | self._estimated

    def before(self, workload: Key) -> Usage:
        """What is used when this workload's missing pods arrive."""
        return self._counted | self._before.get(workload, {})

    def after(self, allowed: Allowance) -> Usage:
        """What is used once this workload, and all that are being added up, have their pods."""
        return self._estimated | {quota: allowed.usage[quota] for quota in self._counted}

    def recounted(self, cluster: Cluster) -> "Ledger":
        """The same estimates, with the present usage of the quotas that have a status."""
        ledger = copy(self)
        ledger._counted = _counted(cluster.namespace(self._namespace).quotas)
        return ledger

    def _add_up(self, cluster: Cluster, tops: list[Key], quotas: list[Quota]) -> None:
        usage = used_by_pods(cluster, tops, quotas)
        for top in sorted(tops, key=lambda key: _age(cluster, key)):
            if view := view_of(cluster, top):
                self._before[top] = usage
                usage = allowance(view, usage).usage
        self._estimated = usage


def _counted(quotas: tuple[Quota, ...]) -> Usage:
    return {quota: quota.used or NOTHING for quota in quotas if rules.is_counted(quota)}


def _age(cluster: Cluster, key: Key) -> tuple[bool, str, tuple[str, ...], int]:
    """Stored workloads by age, and then manifests in the order of the input."""
    obj = cluster.get(key)
    is_manifest = obj is not None and not obj.created
    return is_manifest, obj.created if obj else "", () if is_manifest else key, cluster.arrival(key)
