"""`report`: one HTML page about the whole cluster."""

import sys
from typing import Any

import click

from footprint.api.namespace import NamespaceFootprint
from footprint.cli import choosing, findings, formats, options, terminal
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.reports import reports_of
from footprint.core.model import Key
from footprint.report.reporter import Report

_TEAM = "team"  # the label that names a team, unless --group-by gives another


@click.command("report", short_help="Write one HTML page about workloads, nodes, GPUs, quotas and queues.")
@options.group_by
@click.option("--pool-label", metavar="LABEL", help="The label that names a node's pool, if it is not a usual one.")
@options.files
@options.with_cluster
@options.namespace
@options.all_namespaces
@options.selector
@options.output("html", *formats.DATA)
@options.failing
@options.connection
@options.settings
def command(
    group_by: str | None, pool_label: str | None, output: str, fail_on: str, ignore: frozenset[str], **flags: Any
) -> None:
    """Write a self-contained HTML page to standard output, with what needs attention first.

    It covers every namespace unless you give -n or -l, which also goes by a namespace's labels. The page fetches
    nothing, so it can be mailed or kept as a build artifact. It is written whatever the exit status, which is that of
    `inspect`.

    \b
      kubectl footprint report > footprint.html
      kubectl footprint report -l team=retail --fail-on never > footprint.html
    """
    from footprint.cli.page.content import Content
    from footprint.cli.page.render import render

    request = Request(**flags, group_by=group_by or _TEAM)
    inputs = Inputs.load(request if request.files else request.everywhere_by_default())
    reports = _reports(inputs, ignore)
    content = Content(inputs, reports, pool_label, ignore)
    if output in formats.DATA:
        groups = content.groups if group_by else []
        formats.write_data({"items": list(reports.values()), "gpus": content.fragmentation, "groups": groups}, output)
    else:
        print(render(content))
        if sys.stdout.isatty():
            terminal.note("to look at this page, add `> footprint.html` and open that file in a browser")
    found = (finding for report in reports.values() for finding in report.status.findings)
    inputs.finish(findings.exit_status(found, fail_on))


def _reports(inputs: Inputs, ignore: frozenset[str]) -> dict[Key, Report]:
    """Returns the reports of the chosen workloads and of the nodes, and of the namespaces that the choice covers."""
    request, keys = inputs.request, choosing.of_team(inputs)
    reports = reports_of(inputs, keys, with_context=True, ignore=ignore)
    with_workloads = {key.namespace for key in keys}

    def is_covered(namespace: Key) -> bool:
        is_named = request.all_namespaces or request.namespace in (None, namespace.name)
        return is_named and (namespace.name in with_workloads or inputs.is_selected(namespace))

    return {key: each for key, each in reports.items() if not isinstance(each, NamespaceFootprint) or is_covered(key)}
