"""`report`: one HTML page about the whole cluster."""

import sys
from typing import Any

import click

from footprint.cli import choosing, findings, formats, options, terminal
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.reports import reports_of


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
def command(pool_label: str | None, output: str, fail_on: str, ignore: frozenset[str], **flags: Any) -> None:
    """Write a self-contained HTML page to standard output, with what needs attention first.

    It covers every namespace unless you give -n. The page fetches nothing, so it can be mailed or kept as a build
    artifact. It is written whatever the exit status, which is that of `inspect`.

    \b
      kubectl footprint report > footprint.html
      kubectl footprint report --group-by team --fail-on never > footprint.html
    """
    from footprint.cli.page.content import Content
    from footprint.cli.page.render import render

    request = Request(**flags)
    inputs = Inputs.load(request if request.files else request.everywhere_by_default())
    reports = reports_of(inputs, choosing.workloads(inputs), with_context=True, ignore=ignore)
    content = Content(inputs, reports, pool_label)
    if output in formats.DATA:
        formats.write_data({"items": list(reports.values()), "gpus": content.gpus, "groups": content.groups}, output)
    else:
        print(render(content))
        if sys.stdout.isatty():
            terminal.note("to look at this page, add `> footprint.html` and open that file in a browser")
    found = (finding for report in reports.values() for finding in report.status.findings)
    inputs.finish(findings.exit_status(found, fail_on))
