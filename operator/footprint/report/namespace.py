"""A namespace's NamespaceFootprint."""

from collections import Counter
from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from footprint.admission import limit_range
from footprint.admission.findings import describe_conflict
from footprint.admission.index import limit_ranges_in
from footprint.admission.provenance import LIMIT_RANGE as LIMIT_RANGE_SOURCE
from footprint.admission.records import LIMIT_RANGE, LimitRange
from footprint.admission.template import suspicious
from footprint.api import API_VERSION
from footprint.api.common import Live, Metadata, Verdict
from footprint.api.namespace import (
    Bounds,
    Defaults,
    NamespaceFootprint,
    NamespaceFootprintStatus,
    NamespaceSummary,
    Portion,
    QuotaReport,
)
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Key, Owner, Requirement
from footprint.core.model.kind import NAMESPACE
from footprint.core.quantity import exact
from footprint.core.resources import CPU, MEMORY, NOTHING, Resources, Sum, approximate, gpus, show
from footprint.core.state.cluster import Cluster
from footprint.devices import workload_counts
from footprint.quota import rules as quota_rules
from footprint.quota.findings import Ledger, Usage
from footprint.quota.index import quotas_in
from footprint.quota.object_findings import refused_objects
from footprint.quota.records import QUOTA, Quota
from footprint.report.findings import to_findings
from footprint.report.workload import WorkloadTotals, owned_by
from footprint.workloads.gaps import doubts_about
from footprint.workloads.versions import newer_than_rules

MAX_QUOTAS = 32
BLOCKED: tuple[Verdict, ...] = ("Rejected", "OverQuota", "NoNodeFits", "NoRoom")


class Contribution(NamedTuple):
    """What one workload adds to its namespace."""

    verdict: str  # or Waiting
    totals: WorkloadTotals
    reasons: tuple[tuple[str, str], ...]  # reason, severity
    outlook: str  # empty where it does not use Kueue
    queued: WorkloadTotals | None
    claimed: workload_counts.Claimed


class NamespaceSum:
    """The running sum of a namespace's workloads."""

    def __init__(self) -> None:
        self.verdicts: Counter[str] = Counter()
        self.reasons: Counter[tuple[str, str]] = Counter()
        self.sums = (Sum(), Sum(), Sum())
        self.using_kueue = 0
        self.queued: Counter[str] = Counter()  # by outlook
        self.queued_sums = (Sum(), Sum(), Sum())
        self.devices = workload_counts.DeviceSum()
        self.devices_by_state = {"queued": workload_counts.DeviceSum(), "running": workload_counts.DeviceSum()}

    def add(self, share: Contribution, sign: int) -> None:
        self.verdicts[share.verdict] += sign
        self.devices.add(share.claimed, sign)
        self.devices_by_state["queued" if share.queued else "running"].add(share.claimed, sign)
        self.reasons.update(dict.fromkeys(share.reasons, sign))
        for running, values in zip(self.sums, share.totals, strict=True):
            running.add(values, sign)
        self.using_kueue += sign * bool(share.outlook)
        if share.queued:
            self.queued[share.outlook] += sign
            for running, values in zip(self.queued_sums, share.queued, strict=True):
                running.add(values, sign)

    def split(self) -> dict[str, WorkloadTotals]:
        """The totals of what is `queued`, and of the rest, which is `running`."""
        queued = WorkloadTotals(*map(Resources, self.queued_sums))
        running = ((Resources(whole) - part).nonzero() for whole, part in zip(self.sums, queued, strict=True))
        return {"queued": queued, "running": WorkloadTotals(*running)}


def evaluate(cluster: Cluster, name: str, tally: NamespaceSum, ledger: Ledger) -> NamespaceFootprint | None:
    state, obj = cluster.namespace(name), cluster.get(Key(*NAMESPACE.id, "", name))
    problems = problems_of(cluster, name, ledger)
    has_unreadable_rule = any(problem.reason is Reason.Unreadable for problem in problems)
    if not (
        tally.verdicts.total() or limit_ranges_in(cluster, name) or quotas_in(cluster, name) or has_unreadable_rule
    ):
        return None
    if obj and obj.terminating:
        return None
    requests, reserved, limits = map(Resources, tally.sums)
    devices = tally.devices.total
    offered = limit_range.offers(limit_ranges_in(cluster, name))
    status = NamespaceFootprintStatus(
        workloads=tally.verdicts.total(),
        blocked=sum(tally.verdicts[verdict] for verdict in BLOCKED),
        not_counted=tally.reasons[Reason.NotCounted.name, Reason.NotCounted.value.severity],
        requests=requests.to_text(),
        reserved=reserved.to_text(),
        limits=limits.to_text(),
        gpu=str(gpus(reserved) + devices.gpus or ""),
        devices=dict(sorted(devices.by_class.items())) or None,
        queued=_portion(tally, "queued", tally.queued.total()),
        running=_portion(tally, "running", tally.verdicts.total() - tally.queued.total()),
        live=Live(state.live_pods, Resources(state.live_reserved).to_text()),
        defaults=_defaults(limit_range.largest(offered)) if offered else None,
        bounds=tuple(filter(None, (_bounds(kind, limit_ranges_in(cluster, name)) for kind in ("Container", "Pod")))),
        quotas=tuple(_quota(quota, ledger.total[quota]) for quota in quotas_in(cluster, name)[:MAX_QUOTAS]),
        tightest_quota=_tightest(ledger.total),
        summary=_summary(tally),
        findings=to_findings(problems),
        truncated=("quotas",) if len(quotas_in(cluster, name)) > MAX_QUOTAS else (),
    )
    owners = owned_by(Owner(obj.key, obj.api_version, obj.uid)) if obj else ()
    return NamespaceFootprint(API_VERSION, "NamespaceFootprint", Metadata(name, name, owners), status)


def problems_of(cluster: Cluster, name: str, ledger: Ledger) -> list[Problem]:
    """Finds what is wrong with a namespace's own rules, and the objects that its quotas would refuse."""
    return [
        *doubts_about(cluster, LIMIT_RANGE, name),
        *doubts_about(cluster, QUOTA, name),
        *_surprising_defaults(limit_range.offers(limit_ranges_in(cluster, name))),
        *_slips(cluster, name),
        *newer_than_rules(cluster.settings.version),
        *refused_objects(ledger.objects.refused),
    ]


def _summary(tally: NamespaceSum) -> NamespaceSummary:
    held = tally.split()["running"].reserved
    cpu, memory = (approximate(name, held[name]) if name in held else "" for name in (CPU, MEMORY))
    claimed = tally.devices_by_state["running"].total.gpus
    return NamespaceSummary(cpu=cpu, memory=memory, gpu=str(gpus(held) + claimed or ""))


def _portion(tally: NamespaceSum, state: str, workloads: int) -> Portion | None:
    if not tally.using_kueue:
        return None
    totals, devices = tally.split()[state], tally.devices_by_state[state].total.by_class
    return Portion(
        workloads, totals.requests.to_text(), totals.reserved.to_text(), dict(sorted(devices.items())) or None
    )


def _surprising_defaults(offered: limit_range.Offers) -> Iterator[Problem]:
    for (side, name), choices in limit_range.conflicts(offered).items():
        culprit = Culprit(rule=(LIMIT_RANGE.kind, choices[0].limit_range))
        yield Problem(Reason.AmbiguousDefaults, describe_conflict(side, name, choices), culprit=culprit)
    for (side, name), default in limit_range.largest(offered).items():
        if side == "requests" and default.is_max:
            message = f"a container that sets no {name} requests {show(name, default.value)}"
            culprit = Culprit(rule=(LIMIT_RANGE.kind, default.limit_range))
            yield Problem(
                Reason.DefaultFromMax, f"{message}, the max of LimitRange {default.limit_range}", "Ok", culprit
            )


def _slips(cluster: Cluster, name: str) -> Iterator[Problem]:
    """Finds suspicious quantities in a namespace's quotas and LimitRanges.

    Much cpu is normal in a quota or a maximum.
    """
    items = [(obj.key, item) for obj in limit_ranges_in(cluster, name) for item in obj.items]
    ceilings = [(quota.key, quota.hard) for quota in quotas_in(cluster, name)] + [
        (key, item.max) for key, item in items
    ]
    written = [(key, values.only(lambda name: name != CPU)) for key, values in ceilings]
    written += [(key, values) for key, item in items for values in (item.default, item.default_request)]
    for key, values in written:
        yield from suspicious(f"{key.kind} {key.name}", values, Culprit(rule=(key.kind, key.name)))


def _defaults(defaults: limit_range.Defaults) -> Defaults:
    values = limit_range.as_requirements(defaults)
    sources = {
        f"{side}.{name}": LIMIT_RANGE_SOURCE + default.limit_range for (side, name), default in sorted(defaults.items())
    }
    return Defaults(values.requests.to_text(), values.limits.to_text(), sources)


def _bounds(kind: str, limit_ranges: tuple[LimitRange, ...]) -> Bounds | None:
    least = most = ratio = NOTHING
    for item in (item for obj in limit_ranges for item in obj.items if item.type == kind):
        least, most, ratio = least.at_least(item.min), most.at_most(item.max), ratio.at_most(item.ratio)
    ratios = {name: exact(value) for name, value in sorted(ratio.items())}
    return Bounds(kind, least.to_text(), most.to_text(), ratios) if least or most or ratio else None


def _known_usage(quota: Quota, used: Resources) -> Resources:
    """Returns what is known of a quota's usage.

    An entry for other objects than pods is left out if the quota has not counted it, and we know of none.
    """
    of_pods = {entry: used.get(entry, 0) for entry in quota.hard if quota_rules.counts_pods(entry)}
    return (
        Resources(of_pods).filled_from(used.nonzero()).filled_from(quota.used or NOTHING).only(quota.hard.__contains__)
    )


def _quota(quota: Quota, used: Resources) -> QuotaReport:
    used = _known_usage(quota, used)
    return QuotaReport(
        name=quota.key.name,
        scopes=tuple(map(_scope, quota.scopes)),
        hard=quota.hard.to_text(),
        used=used.to_text(),
        headroom=Resources({entry: max(quota.hard[entry] - amount, 0) for entry, amount in used.items()}).to_text(),
        estimated=not quota_rules.is_counted(quota),
    )


def _scope(scope: Requirement) -> str:
    return scope.key if scope.operator == "Exists" else f"{scope.key} {scope.operator} {','.join(scope.values)}".strip()


def _tightest(usage: Usage) -> str:
    entries = [
        (Fraction(amount, quota.hard[entry]), entry, amount, quota.hard[entry])
        for quota, used in usage.items()
        for entry, amount in _known_usage(quota, used).items()
        if quota.hard[entry] > 0
    ]
    if not entries:
        return ""
    _, entry, amount, hard = max(entries)
    return f"{entry} {approximate(entry, amount)}/{approximate(entry, hard)}"
