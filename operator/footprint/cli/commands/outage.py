"""`outage`: who would not recover from the loss of a node, a zone or another failure domain."""

from collections.abc import Sequence
from typing import Any

import click
from msgspec.structs import replace

from footprint.cli import figures, findings, formats, options, planning, terminal
from footprint.cli.options import Request
from footprint.cli.selectors import parse_label
from footprint.planning.casualties import Casualty
from footprint.planning.outage import Outage, domains_of, outages


@click.command("outage", short_help="Lose each node or zone in turn, and list who would not recover.")
@click.option(
    "--by", metavar="LABEL", help="Lose the nodes that share a value of this label. The default is each node."
)
@click.option("--only-down", is_flag=True, help="List only the workloads that would be left with no pod at all.")
@options.files
@options.with_cluster
@options.namespace
@options.all_namespaces
@options.selector
@options.output("table", *formats.DATA)
@options.failing
@options.connection
@options.settings
def command(by: str | None, only_down: bool, output: str, fail_on: str, ignore: frozenset[str], **flags: Any) -> None:
    """Lose each failure domain in turn, and list the workloads that would not get their pods back, and why.

    The lost pods of all namespaces compete for the room that is left; -n and -l only choose whom to list. For
    --fail-on, a stranded workload is an error, and one at risk is a warning.

    \b
      kubectl footprint outage
      kubectl footprint outage --by topology.kubernetes.io/zone
    """
    label = None if by is None else parse_label(by)
    inputs, keys = planning.load(Request(**flags))
    planning.check_domains(inputs.cluster, label)
    chosen = {key[1:] for key in keys}

    def listed(casualties: Sequence[Casualty]) -> tuple[Casualty, ...]:
        wanted = (item for item in casualties if (item.kind, item.namespace, item.name) in chosen)
        return tuple(item for item in wanted if item.reason not in ignore and not (only_down and item.pods_left))

    terminal.progress("Placing the pods that wait")
    found, domains = [], len(domains_of(inputs.cluster, label))
    for number, outage in enumerate(outages(inputs.cluster, inputs.changes, label), 1):
        terminal.progress(f"Lost {outage.domain}: {number:,} of {domains:,}")
        found.append(replace(outage, stranded=listed(outage.stranded), at_risk=listed(outage.at_risk)))
    terminal.progress()
    is_partial = planning.is_partial(inputs)
    if output in formats.DATA:
        formats.write_data({"partial": is_partial, "items": found}, output)
    else:
        _show(found, label.rpartition("/")[2] if label else "node")
    failures = (finding for outage in found for finding in planning.as_findings(outage.stranded, outage.at_risk))
    inputs.finish(findings.exit_status(failures, fail_on))


def _show(found: list[Outage], noun: str) -> None:
    for outage in found:
        size = f"{figures.counted(outage.nodes, 'node')}, " if outage.nodes > 1 else ""
        for title, casualties in (("strands", outage.stranded), ("puts at risk", outage.at_risk)):
            if casualties:
                terminal.line(f"Losing {outage.domain} ({size}{figures.counted(outage.pods, 'pod')}) {title}:")
                terminal.records(planning.rows(casualties), indent=2)
                terminal.line()
    harmful = sum(bool(outage.stranded) for outage in found)
    risky = sum(bool(outage.at_risk and not outage.stranded) for outage in found)
    if harmful or risky:
        more = f", and {risky} would put some at risk" if risky else ""
        terminal.line(
            f"Of {figures.counted(len(found), 'outage')} by {noun}, {harmful or 'none'} would strand pods{more}."
        )
    else:
        terminal.line(f"Every lost pod would come back, in each of {figures.counted(len(found), 'outage')} by {noun}.")
