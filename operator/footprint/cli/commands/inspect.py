"""`inspect`: the reports that the operator would write."""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import click
from msgspec.structs import replace

from footprint import quantity
from footprint.api.common import Finding, Quantities
from footprint.api.workload import Footprint
from footprint.cli import choosing, completion, figures, findings, formats, options, terminal
from footprint.cli.files.document import Place
from footprint.cli.options import Request
from footprint.cli.scene import Scene
from footprint.cli.selectors import parse_names, short_name
from footprint.model import Key
from footprint.report.reporter import Report
from footprint.resources import CPU, MEMORY
from footprint.state.catalog import LIMIT_RANGE, NAMESPACE, NODE, QUOTA

_CSV_FINDING = ("severity", "reason", "message", "file", "line")
_CSV_FIGURES = ("pods", "cpu_cores", "memory_bytes", "gpus", "kueue_cpu_cores", "kueue_memory_bytes")


class _Entry(NamedTuple):
    key: Key
    report: Report


@click.command("inspect", short_help="List workloads with their figures, verdicts and findings.")
@click.argument("names", nargs=-1, metavar="[KIND/NAME]...", shell_complete=completion.workloads)
@options.files
@options.with_cluster
@options.namespace
@options.all_namespaces
@options.selector
@options.output("table", "wide", *formats.DATA, "csv", "github")
@options.failing
@options.connection
@options.settings
def command(names: tuple[str, ...], output: str, fail_on: str, ignore: frozenset[str], **flags: Any) -> None:
    """List workloads with what they reserve, whether they will run, and what is wrong with them.

    It reads the cluster, or with -f only the files: Nodes, LimitRanges, ResourceQuotas, RuntimeClasses and Pods among
    them are then the context.

    \b
      kubectl footprint inspect -A
      kubectl footprint inspect -f manifests/
      helm template . | kubectl footprint inspect -f - --cluster
    """
    chosen = parse_names(names)
    scene = Scene.load(Request(**flags))
    entries = [_Entry(*pair) for pair in scene.footprints(choosing.workloads(scene, chosen)).items()]
    if not entries:
        terminal.note(f"no unfinished workloads were found{choosing.where(scene)}")
    if not (chosen or scene.request.selector):
        entries += _context(scene)
    entries = [_Entry(key, _without(report, ignore)) for key, report in entries]
    if output in formats.DATA:
        formats.write_data({"apiVersion": "v1", "kind": "List", "items": [report for _, report in entries]}, output)
    elif output == "csv":
        formats.write_csv(_csv_rows(scene, entries))
    elif output == "github":
        for key, finding, place in _findings(scene, entries):
            formats.write_github(str(key), finding, place)
    else:
        _show(scene, entries, wide=output == "wide")
    scene.finish(findings.exit_status((found for _, report in entries for found in report.status.findings), fail_on))


def _context(scene: Scene) -> Iterator[_Entry]:
    """The reports on the nodes and namespaces that were read in full."""
    request, cluster, reporter = scene.request, scene.cluster, scene.forecast.reporter
    known = [*cluster.unreadable, *(Key(*NAMESPACE.id, name, "") for name in cluster.namespaces)]
    if request.files and request.is_live:
        return
    if request.all_namespaces or request.files:
        nodes = {*cluster.room.nodes, *(key.name for key in known if key[:2] == NODE.id)}
        yield from (_Entry(Key(*NODE.id, "", name), node) for name in sorted(nodes) if (node := reporter.node(name)))
        namespaces = sorted({key.namespace for key in known} - {""})
    else:
        namespaces = [scene.namespace]
    for name in namespaces:
        if report := reporter.namespace(name):
            yield _Entry(Key(*NAMESPACE.id, "", name), report)


def _without(report: Report, reasons: frozenset[str]) -> Report:
    if not reasons:
        return report
    return replace(report, status=replace(report.status, findings=findings.without(report.status.findings, reasons)))


def _findings(scene: Scene, entries: Sequence[_Entry]) -> Iterator[tuple[Key, Finding, Place | None]]:
    for key, report in entries:
        yield from ((key, finding, _place(scene, key, finding.message)) for finding in report.status.findings)


def _place(scene: Scene, key: Key, message: str = "") -> Place | None:
    """An owner that is not in the files is found by what it owns, and a namespace by the rule that is to blame."""
    if key[:2] == NAMESPACE.id:
        words = message.replace(")", " ").replace(",", " ").split()
        candidates = [Key(*rule.id, key.name, word) for rule in (LIMIT_RANGE, QUOTA) for word in words]
    else:
        candidates = [key] if key in scene.manifests else [obj.key for obj in scene.cluster.ownership.children(key)]
    return next((scene.manifests[other].place(message) for other in candidates if other in scene.manifests), None)


def _show(scene: Scene, entries: Sequence[_Entry], *, wide: bool) -> None:
    footprints = [(key, report) for key, report in entries if isinstance(report, Footprint)]
    qualified = scene.request.all_namespaces or len({key.namespace for key, _ in footprints}) > 1
    if footprints:
        rows = [_row(key, report, qualified=qualified, wide=wide) for key, report in footprints]
        terminal.records(rows, cut=True)
    for number, (key, finding, place) in enumerate(_findings(scene, entries)):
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


def _csv_rows(scene: Scene, entries: Sequence[_Entry]) -> Iterator[Sequence[object]]:
    """A row for each finding. A workload's figures are on its first row only, so that a column adds up."""
    yield "namespace", "kind", "name", "verdict", *_CSV_FIGURES, *_CSV_FINDING
    for key, report in entries:
        verdict, amounts = "", [""] * len(_CSV_FIGURES)
        if isinstance(report, Footprint):
            status = report.status
            count = "" if status.count is None else str(status.count)
            verdict, amounts = (
                status.verdict,
                [count, *_numbers(status.reserved), status.gpu, *_numbers(status.requests)],
            )
        for finding in report.status.findings or ([None] if verdict else []):
            about = (finding.severity, finding.reason, finding.message) if finding else ("", "", "")
            place = _place(scene, key, finding.message if finding else "")
            yield key.namespace, key.kind, key.name, verdict, *amounts, *about, *(place or ("", ""))
            amounts = [""] * len(_CSV_FIGURES)


def _numbers(values: Quantities) -> list[str]:
    amounts = (quantity.parse(values.get(name, "0")) for name in (CPU, MEMORY))
    return [f"{Decimal(amount) / quantity.UNIT:f}" for amount in amounts]
