"""`inspect`: the reports that the operator would write."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from footprint.api.common import Finding
from footprint.api.workload import Footprint
from footprint.cli import choosing, completion, figures, findings, formats, group_by, options, terminal, totals
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.reports import reports_of
from footprint.cli.selectors import parse_names, short_name
from footprint.core.documents.document import Place
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE
from footprint.core.resources import CPU, MEMORY
from footprint.kueue.mismatches import has_kueue
from footprint.planning.groups import GroupTotals, totals_by_label
from footprint.planning.sums import sums_of
from footprint.planning.totals import totals_of
from footprint.report.reporter import Report
from footprint.simulate.apply import without_outdated

_CSV_FINDING = ("severity", "reason", "message", "file", "line")
_CSV_FIGURES = ("pods", "cpu_cores", "memory_bytes", "gpus", "kueue_cpu_cores", "kueue_memory_bytes")


class _Entry(NamedTuple):
    key: Key
    report: Report


@click.command("inspect", short_help="List workloads with their figures, verdicts and findings.")
@click.argument("names", nargs=-1, metavar="[KIND/NAME]...", shell_complete=completion.workloads)
@options.group_by
@options.files
@options.with_cluster
@options.alone
@options.namespace
@options.all_namespaces
@options.selector
@click.option("--problems", is_flag=True, help="List only what has a warning or an error.")
@options.output("table", "wide", *formats.DATA, "csv", "github")
@options.failing
@options.connection
@options.settings
def command(
    names: tuple[str, ...], problems: bool, output: str, fail_on: str, ignore: frozenset[str], **flags: Any
) -> None:
    """List workloads with what they reserve, whether they will run, and what is wrong with them.

    It reads the cluster, or with -f only the files. Stored objects among them are then the cluster, and manifests are
    applied to it. Workloads that would lose pods by that are listed too, wherever they are.

    \b
      kubectl footprint inspect -A
      kubectl footprint inspect -A --problems
      kubectl footprint inspect -A --group-by team
      kubectl footprint inspect -f manifests/ --against cluster.json
      kubectl footprint inspect -k overlays/prod --cluster
      helm template . | kubectl footprint inspect -f - --cluster
    """
    chosen = parse_names(names)
    inputs = Inputs.load(Request(**flags))
    keys, label = choosing.workloads(inputs, chosen), inputs.request.group_by
    is_whole = not (chosen or inputs.request.selector)
    ends_with_totals = is_whole and not label and (output == "wide" or (output == "table" and inputs.request.files))
    with without_outdated(inputs.cluster, inputs.changes):
        groups = totals_by_label(inputs.cluster, keys, inputs.group_values) if label else []
        needed = totals_of(inputs.cluster, keys) if ends_with_totals else None
    reports = reports_of(inputs, keys, with_context=is_whole, ignore=ignore)
    entries = [_Entry(*pair) for pair in (_with_problems(reports) if problems else reports).items()]
    footprints = {key: report for key, report in reports.items() if isinstance(report, Footprint)}
    if not footprints:
        terminal.note(f"no unfinished workloads were found{choosing.where(inputs)}")
    elif not entries:
        terminal.note(f"no problem was found in {figures.counted(len(footprints), 'workload')}")
    if output in formats.DATA:
        listed = {"apiVersion": "v1", "kind": "List", "items": [report for _, report in entries]}
        formats.write_data(listed | ({"groups": groups} if label else {}), output)
    elif output == "csv":
        formats.write_csv(group_by.csv_rows(groups) if label else _csv_rows(inputs, entries))
    elif output == "github":
        for key, finding, place in _findings(inputs, entries):
            formats.write_github(str(key), finding, place)
    else:
        _show(inputs, entries, groups, wide=output == "wide")
        if needed and footprints:
            totals.show(sums_of(inputs.reporter, footprints), list(footprints.values()), needed)
    inputs.finish(findings.exit_status((found for _, report in entries for found in report.status.findings), fail_on))


def _with_problems(reports: Mapping[Key, Report]) -> dict[Key, Report]:
    """Returns the reports that have a warning or an error, without their other findings."""
    return {
        key: replace(report, status=replace(report.status, findings=notable))
        for key, report in reports.items()
        if (notable := tuple(filter(findings.is_notable, report.status.findings)))
    }


def _findings(inputs: Inputs, entries: Sequence[_Entry]) -> Iterator[tuple[Key, Finding, Place | None]]:
    for key, report in entries:
        yield from ((key, finding, _place(inputs, key, finding)) for finding in report.status.findings)


def _place(inputs: Inputs, key: Key, finding: Finding | None) -> Place | None:
    """Returns the file and line that a finding is about.

    An owner that is not in the files is found by what it owns, and a namespace by the rule that is to blame.
    """
    culprit = inputs.culprits.get((key, finding)) if finding else None
    if key[:2] == NAMESPACE.id:
        candidates = [Key("", culprit.rule[0], key.name, culprit.rule[1])] if culprit and culprit.rule else []
    else:
        candidates = [key, *(obj.key for obj in inputs.cluster.ownership.children(key))]
    manifests = (inputs.manifests.get(other) or inputs.present.get(other) for other in candidates)
    return next((manifest.place(culprit) for manifest in manifests if manifest), None)


def _show(inputs: Inputs, entries: Sequence[_Entry], groups: Sequence[GroupTotals], *, wide: bool) -> None:
    footprints = [(key, report) for key, report in entries if isinstance(report, Footprint)]
    qualified = inputs.request.all_namespaces or len({key.namespace for key, _ in footprints}) > 1
    if inputs.request.group_by:
        group_by.show(groups, inputs.request.group_by)
    elif footprints:
        rows = [_row(key, report, qualified=qualified, wide=wide) for key, report in footprints]
        if not (has_kueue(inputs.cluster) or any(report.status.kueue for _, report in footprints)):
            rows = [{title: cell for title, cell in row.items() if not title.startswith("KUEUE")} for row in rows]
        terminal.records(rows, cut=True)
    told = {key: report.status.message for key, report in footprints}
    # One note has said what may not be listed, and each row says where that decides.
    found = (
        (key, finding, place)
        for key, finding, place in _findings(inputs, entries)
        if not (findings.is_about_access(finding) and told.get(key))
    )
    for number, (key, finding, place) in enumerate(found):
        if footprints and not number:
            terminal.line()
        subject = short_name(key) + (f" in {key.namespace}" if qualified and key.namespace else "")
        findings.show(finding, place=str(place or ""), subject=subject)


def _row(key: Key, report: Footprint, *, qualified: bool, wide: bool) -> terminal.Row:
    status = report.status
    row: terminal.Row = {"NAMESPACE": key.namespace} if qualified else {}
    row |= {
        "NAME": short_name(key),
        "PODS": "" if status.count is None else str(status.count),
        "CPU": figures.cell(status.reserved, CPU),
        "MEMORY": figures.cell(status.reserved, MEMORY),
        "GPU": status.gpu,
    }
    if wide:
        row |= {
            "KUEUE-CPU": figures.cell(status.requests, CPU),
            "KUEUE-MEMORY": figures.cell(status.requests, MEMORY),
            "LIVE": str(status.live.pods),
            "QOS": ",".join(dict.fromkeys(item.qos_class for item in status.pod_sets)),
        }
    return row | {"VERDICT": terminal.coloured(status.verdict), "WHY": status.message}


def _csv_rows(inputs: Inputs, entries: Sequence[_Entry]) -> Iterator[Sequence[object]]:
    """Yields the CSV header, and a row for each finding.

    A workload's figures are on its first row only, so that a column adds up.
    """
    yield "namespace", "kind", "name", "verdict", *_CSV_FIGURES, *_CSV_FINDING
    for key, report in entries:
        verdict, amounts = "", [""] * len(_CSV_FIGURES)
        if isinstance(report, Footprint):
            status = report.status
            count = "" if status.count is None else str(status.count)
            verdict, amounts = (
                status.verdict,
                [
                    count,
                    *figures.plain_numbers(status.reserved),
                    figures.gpu_number(status.gpu),
                    *figures.plain_numbers(status.requests),
                ],
            )
        for finding in report.status.findings or ([None] if verdict else []):
            about = (finding.severity, finding.reason, finding.message) if finding else ("", "", "")
            place = _place(inputs, key, finding)
            yield key.namespace, key.kind, key.name, verdict, *amounts, *about, *(place or ("", ""))
            amounts = [""] * len(_CSV_FIGURES)
