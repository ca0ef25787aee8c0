"""The reports that a command shows: those of the chosen workloads, and of the nodes and namespaces around them."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from footprint.cli import findings
from footprint.cli.inputs import Inputs
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.quota.findings import ledger_of
from footprint.report.findings import culprits_of
from footprint.report.namespace import problems_of
from footprint.report.reporter import Report


def reports_of(inputs: Inputs, keys: Sequence[Key], *, with_context: bool, ignore: frozenset[str]) -> dict[Key, Report]:
    """Returns the reports to show, without the findings whose reasons are in `ignore`."""
    reports: dict[Key, Report] = {**inputs.footprints(keys, with_harmed=True)}
    if with_context:
        reports.update(_context(inputs))
    return {key: _without(report, ignore) for key, report in reports.items()}


def _context(inputs: Inputs) -> Iterator[tuple[Key, Report]]:
    """The reports on the nodes and namespaces that were read in full."""
    request, cluster = inputs.request, inputs.cluster
    known = [*cluster.unreadable, *(Key(*NAMESPACE.id, name, "") for name in cluster.namespaces)]
    if request.files and (
        request.is_live or request.against
    ):  # the totals would be of the files alone, so only with something to say
        for name in sorted({key.namespace for key in inputs.manifests | inputs.others} - {""}):
            if ledger_of(cluster, name).objects.refused and (found := _namespace(inputs, name)):
                yield Key(*NAMESPACE.id, "", name), found
        return
    if request.all_namespaces or request.files:
        nodes = {*cluster.nodes, *(key.name for key in known if key[:2] == NODE.id)}
        yield from ((Key(*NODE.id, "", name), node) for name in sorted(nodes) if (node := inputs.reporter.node(name)))
        namespaces = sorted({key.namespace for key in known} - {""})
    else:
        namespaces = [inputs.namespace]
    for name in namespaces:
        if report := _namespace(inputs, name):
            yield Key(*NAMESPACE.id, "", name), report


def _namespace(inputs: Inputs, name: str) -> Report | None:
    """The report of a namespace, which sums the workloads that have been judged."""
    problems = problems_of(inputs.cluster, name, ledger_of(inputs.cluster, name))
    key = Key(*NAMESPACE.id, "", name)
    inputs.culprits |= {(key, finding): culprit for finding, culprit in culprits_of(problems).items() if any(culprit)}
    return inputs.reporter.namespace(name)


def _without(report: Report, reasons: frozenset[str]) -> Report:
    if not reasons:
        return report
    return replace(report, status=replace(report.status, findings=findings.without(report.status.findings, reasons)))
