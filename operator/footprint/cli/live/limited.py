"""Better answers for someone who may not see the nodes, such as a developer with rights in one namespace."""

from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import quote

import msgspec
from msgspec.structs import replace

from footprint.api import API_VERSION
from footprint.api.workload import Footprint
from footprint.cli import figures, terminal
from footprint.cli.findings import is_about_access
from footprint.cli.live.api import Api, Refusal
from footprint.core.model import Key


def with_operators_reports(api: Api, reports: Mapping[Key, Footprint]) -> dict[Key, Footprint]:
    """Replaces each report that lacks some access with the operator's, if that is of the same pods."""
    lacking = {key: report for key, report in reports.items() if any(map(is_about_access, report.status.findings))}
    written = {name: _written_in(api, name) for name in {key.namespace for key in lacking}}
    taken = {
        key: replace(ours, status=theirs.status)
        for key, ours in lacking.items()
        if (theirs := written[key.namespace].get(ours.metadata.name)) and _is_current(theirs, ours)
    }
    if taken:
        terminal.note(f"the operator's Footprint is shown for {figures.counted(len(taken), 'workload')}")
    return {**reports, **taken}


def with_what_is_known(report: Footprint) -> Footprint:
    """Says in the message what has been checked, where only the nodes could not be."""
    status = report.status
    passed = {condition.type for condition in status.conditions if condition.status == "True"}
    is_unseen = any(is_about_access(finding) and finding.message == status.message for finding in status.findings)
    if not (is_unseen and {"Admissible", "WithinQuota"} <= passed):
        return report
    message = f"admission and quota allow it; room is not judged, as {status.message}"
    return replace(report, status=replace(status, message=message))


def _written_in(api: Api, namespace: str) -> dict[str, Footprint]:
    found = {}
    with suppress(Refusal):  # the operator is not installed, or its reports are not ours to read
        for item in api.get(f"/apis/{API_VERSION}/namespaces/{quote(namespace, safe='')}/footprints")["items"]:
            with suppress(msgspec.ValidationError):  # another version wrote it
                report = msgspec.convert(item, Footprint)
                found[report.metadata.name] = report
    return found


def _is_current(theirs: Footprint, ours: Footprint) -> bool:
    """Whether two reports agree on all that can be seen from inside the namespace."""

    def seen(report: Footprint) -> object:
        pod_sets = [(each.name, each.count, each.containers, each.quota_allows) for each in report.status.pod_sets]
        return report.metadata.owner_references, report.status.live, pod_sets

    return seen(theirs) == seen(ours)
