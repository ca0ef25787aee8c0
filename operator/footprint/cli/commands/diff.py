"""`diff`: what a change to a set of manifests does to its footprint."""

import dataclasses
from collections import Counter
from contextlib import suppress
from typing import Any

import click
from msgspec.structs import replace

from footprint.api.workload import Footprint
from footprint.cli import before_after, figures, findings, formats, markdown, options, terminal
from footprint.cli.errors import Failure, NoObjects
from footprint.cli.files.reading import ToBuild
from footprint.cli.inputs import Inputs
from footprint.cli.manifests import Manifest
from footprint.cli.options import Request
from footprint.core import quantity
from footprint.core.model import Key
from footprint.core.model.kind import NODE
from footprint.core.resources import approximate
from footprint.planning.diff import Difference, differences
from footprint.planning.prediction import forget_explained_failures
from footprint.planning.sums import Sums, sums_of
from footprint.simulate.apply import delete

# With these, the longest names and messages still fit GitHub's limit of 65,536 characters for a comment.
_MAX_COMMENT_ROWS, _MAX_COMMENT_FINDINGS = 60, 30


_SIDE = click.Path(allow_dash=True, readable=False)


@click.command("diff", short_help="Compare two sets of manifests: workloads, verdicts and totals.")
@click.argument("old", type=_SIDE)
@click.argument("new", type=_SIDE)
@options.against
@options.file_option("-f", "--filename", "files", help="The same as --against. With --cluster, applied with each side.")
@click.option("-k", "--kustomize", is_flag=True, help="Build OLD and NEW as kustomizations, remote bases and all.")
@options.folders
@click.option("--cluster", is_flag=True, help="Judge each side against the cluster, as if it were applied.")
@options.namespace
@options.selector
@options.output("table", "markdown", *formats.DATA)
@options.failing
@options.connection
@options.settings
def command(
    old: str, new: str, kustomize: bool, output: str, fail_on: str, ignore: frozenset[str], **flags: Any
) -> None:
    """List the workloads that are added, deleted, or changed in their figures, verdict or findings, with the totals.

    OLD and NEW are each a file, a folder, a kustomization or - (standard input).
    Only findings that are new count for --fail-on.

    \b
      kubectl footprint diff main/manifests/ manifests/
      kubectl footprint diff <(helm template main/chart) <(helm template chart) --cluster -o markdown
    """
    request = Request(**flags)
    if [old, new, *request.files, *request.against].count("-") > 1:
        raise Failure("standard input can be read only once")
    before, after = _judge_both(request, *map(ToBuild if kustomize else str, (old, new)))
    found = differences(before.reports, {key: _without(each, ignore) for key, each in after.reports.items()})
    totals = before.sums, after.sums
    if output in formats.DATA:
        formats.write_data({"items": found, "totals": {"before": totals[0], "after": totals[1]}}, output)
    elif output == "markdown":
        print(_as_markdown(found, *totals))
    else:
        _show(found, *totals)
    after.inputs.finish(findings.exit_status((finding for item in found for finding in item.new_findings), fail_on))


def _without(report: Footprint, reasons: frozenset[str]) -> Footprint:
    return replace(report, status=replace(report.status, findings=findings.without(report.status.findings, reasons)))


@dataclasses.dataclass
class _Side:
    inputs: Inputs
    manifests: dict[Key, Manifest] = dataclasses.field(default_factory=dict)
    reports: dict[Key, Footprint] = dataclasses.field(default_factory=dict)
    sums: Sums = dataclasses.field(init=False)


def _judge_both(request: Request, old: str, new: str) -> tuple[_Side, _Side]:
    """Evaluates the old and the new manifests.

    OLD is read apart, so that a fault there, which NEW may be fixing, does not fail the command.
    """
    if not (request.cluster or request.against):
        request = dataclasses.replace(request, against=request.files, files=())
    inputs = Inputs(dataclasses.replace(request, files=(*request.files, new)))
    before, after = _Side(Inputs(dataclasses.replace(inputs.request, namespace=inputs.namespace))), _Side(inputs)
    shared = inputs.read_files(request.files) | inputs.others
    inputs.others = {}
    with suppress(NoObjects):  # as in the pull request that adds the manifests
        before.manifests = before.inputs.read_files((old,)) | before.inputs.others
    try:
        after.manifests = inputs.read_files((new,)) | inputs.others
    except NoObjects:  # more often a render that failed than a wish to delete everything
        raise Failure(f"{new} holds no object") from None
    everything = shared | before.manifests | after.manifests
    inputs.read_present(sorted({key.namespace for key in everything} - {""}) or [inputs.namespace], everything)
    cluster, harmed = inputs.cluster, list[Key]()
    for side in (after, before):
        with cluster.fork():
            forget_explained_failures(cluster)
            dropped = sorted(
                everything.keys()
                - side.manifests.keys()
                - shared.keys()
                - {each for each in everything if each[:2] == NODE.id}
            )
            changes = [change for key in dropped for change in delete(cluster, key)]
            inputs.manifests = shared | side.manifests
            changes += inputs.apply(inputs.manifests)
            chosen = (
                key for key in side.manifests if key in cluster.ownership.members and side.inputs.is_selected(key)
            )
            tops = dict.fromkeys(map(cluster.ownership.top, chosen))
            with inputs.predicting(changes) as prediction:
                harmed = harmed if side is before else [key for key in prediction.harmed if key not in everything]
                own = prediction.footprints(tops)
                side.sums, side.reports = sums_of(inputs.reporter, own), own | prediction.footprints(harmed)
    return before, after


def _show(found: list[Difference], before: Sums, after: Sums) -> None:
    if found:
        before_after.show(_rows(found), "ALSO")
        terminal.line()
    notable = [(item, finding) for item in found for finding in item.new_findings if finding.severity != "info"]
    for item, finding in notable:
        findings.show(finding, subject=_name(item, found))
    if notable:
        terminal.line()
    terminal.line(f"{_summary(found).capitalize()}.", hang=2)
    terminal.table(_total_rows(before, after), indent=2)


def _as_markdown(found: list[Difference], before: Sums, after: Sums) -> str:
    titles, *totals = _total_rows(before, after)
    parts = [f"### Footprint: {_summary(found)}"]
    parts.append(
        markdown.table([[title.title() for title in titles], *([markdown.code(name), *rest] for name, *rest in totals)])
    )
    if found:
        rows = [{title: _markdown_cell(title, cell) for title, cell in row.items()} for row in _rows(found)]
        titles = [title if title in ("CPU", "GPU") else title.title() for title in rows[0]]
        parts.append(markdown.table([titles, *(list(row.values()) for row in rows[:_MAX_COMMENT_ROWS])]))
    if len(found) > _MAX_COMMENT_ROWS:
        parts.append(f"And {figures.counted(len(found) - _MAX_COMMENT_ROWS, 'more workload')}.")
    notable = [
        f"- **{severity}** {markdown.code(_name(item, found))}: {markdown.code(finding.message)} ({finding.reason})"
        for severity in ("error", "warning")
        for item in found
        for finding in item.new_findings
        if finding.severity == severity
    ]
    if len(notable) > _MAX_COMMENT_FINDINGS:
        notable[_MAX_COMMENT_FINDINGS:] = [f"- and {len(notable) - _MAX_COMMENT_FINDINGS} more"]
    return "\n\n".join([*parts, *(["New findings:", "\n".join(notable)] if notable else [])])


def _markdown_cell(title: str, cell: str | terminal.Cell) -> str:
    text = cell if isinstance(cell, str) else cell.text
    return markdown.code(text[:320]) if title in ("NAME", "ALSO") else text.replace(before_after.ARROW, " → ")


def _rows(found: list[Difference]) -> list[terminal.Row]:
    changed_columns = before_after.changed_columns(found)
    others = [
        before_after.other_figures(item.before, item.after) if item.before and item.after else "" for item in found
    ]
    return [
        {"NAME": _name(item, found)}
        | {title: _figure(item, title) for title in changed_columns}
        | {"VERDICT": before_after.verdict(item)}
        | ({"ALSO": also} if any(others) else {})
        for item, also in zip(found, others, strict=True)
    ]


def _figure(item: Difference, title: str) -> terminal.Cell:
    if item.before and item.after:
        return before_after.cell(item, title)
    outcome = item.after or item.before
    text = before_after.FIGURES[title](outcome) if outcome else ""
    return terminal.Cell(text and f"{'+' if item.after else '-'}{text}", is_change=bool(text))


def _name(item: Difference, found: list[Difference]) -> str:
    """Returns a workload's name, with its namespace if `found` has several. `found` is sorted by namespace."""
    name = f"{item.workload_ref.kind.lower()}/{item.workload_ref.name}"
    return name if found[0].namespace == found[-1].namespace else f"{item.namespace}/{name}"


def _summary(found: list[Difference]) -> str:
    counts = Counter(item.change for item in found)
    parts = [f"{counts[change]} {change.lower()}" for change in ("Added", "Changed", "Deleted") if counts[change]]
    return ", ".join(parts) or "no workload's figures or verdict change"


def _total_rows(before: Sums, after: Sums) -> list[list[str]]:
    rows = [["PARTIAL TOTAL" if before.partial or after.partial else "TOTAL", "OLD", "NEW", "CHANGE"]]
    rows.append(_count_row("pods", before.pods, after.pods))
    for name in figures.in_order([*before.reserved, *after.reserved]):
        old, new = (quantity.parse(totals.reserved.get(name, "0")) for totals in (before, after))
        change = f"{'+' if new > old else '-'}{approximate(name, abs(new - old))}" if old != new else ""
        rows.append([name, approximate(name, old), approximate(name, new), change])
    old_devices, new_devices = before.devices or {}, after.devices or {}
    for name in sorted(old_devices | new_devices):
        rows.append(_count_row(f"{name} devices", old_devices.get(name, 0), new_devices.get(name, 0)))
    return rows


def _count_row(title: str, old: int, new: int) -> list[str]:
    return [title, str(old), str(new), f"{new - old:+}" if old != new else ""]
