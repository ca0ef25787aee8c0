"""How two sets of workloads differ in their figures, verdicts and findings."""

from collections.abc import Mapping
from typing import Literal

from footprint.api.common import Finding, Type
from footprint.api.workload import Footprint, WorkloadRef
from footprint.core.model import Key
from footprint.planning.what_if import Summary, figures_of, findings_added, summary_of


class Difference(Type, frozen=True, kw_only=True):
    namespace: str
    workload_ref: WorkloadRef
    change: Literal["Added", "Changed", "Deleted"]
    before: Summary | None = None
    after: Summary | None = None
    new_findings: tuple[Finding, ...]


def differences(before: Mapping[Key, Footprint], after: Mapping[Key, Footprint]) -> list[Difference]:
    found = []
    for key in sorted({*before, *after}, key=lambda key: (key.namespace, key.kind, key.name)):
        old, new = before.get(key), after.get(key)
        new_findings = tuple(findings_added(old, new))
        if figures_of(old) != figures_of(new) or any(finding.severity != "info" for finding in new_findings):
            difference = Difference(
                namespace=key.namespace,
                workload_ref=(new or before[key]).spec.workload_ref,
                change="Added" if old is None else "Deleted" if new is None else "Changed",
                before=summary_of(old),
                after=summary_of(new),
                new_findings=new_findings,
            )
            found.append(difference)
    return found
