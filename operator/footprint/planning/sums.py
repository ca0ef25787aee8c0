"""The sum of some workloads' reports."""

from collections.abc import Iterable, Mapping

from footprint.api.common import Quantities, Type
from footprint.api.reasons import Reason
from footprint.api.workload import Footprint
from footprint.core import quantity
from footprint.core.model import Key
from footprint.core.resources import Resources, total
from footprint.devices import workload_counts
from footprint.report.reporter import Reporter


class Sums(Type, frozen=True):
    workloads: int
    pods: int
    reserved: Quantities
    partial: bool  # some workloads could not be counted
    devices: dict[str, int] | None = None  # claimed, by DeviceClass


def sums_of(reporter: Reporter, reports: Mapping[Key, Footprint]) -> Sums:
    """Adds up reports that `reporter` has made."""
    statuses = [report.status for report in reports.values()]
    claimed = workload_counts.of_workloads((key, reporter.shares[key].claimed) for key in reports)
    return Sums(
        workloads=len(statuses),
        pods=sum(status.count or 0 for status in statuses),
        reserved=added(status.reserved for status in statuses).to_text(),
        partial=any(map(has_uncounted_pods, reports.values())),
        devices=dict(sorted(claimed.by_class.items())) or None,
    )


def added(amounts: Iterable[Quantities]) -> Resources:
    return total(Resources({name: quantity.parse(text) for name, text in each.items()}) for each in amounts)


def has_uncounted_pods(report: Footprint) -> bool:
    """Whether some of a workload's pods are in none of its figures."""
    status = report.status
    return status.count is None or any(finding.reason == Reason.NotCounted.name for finding in status.findings)
