"""`what-if`: who a change would affect."""

from typing import Any

import click
from msgspec.structs import replace

from footprint.api.common import Finding
from footprint.api.reasons import Reason
from footprint.cli import before_after, completion, findings, formats, node_choice, options, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import EVERYWHERE, Inputs
from footprint.cli.options import Request
from footprint.cli.selectors import parse_names, spellings
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.planning.sums import added as total_of
from footprint.planning.upgrade import rolling_upgrade
from footprint.planning.what_if import Effect, Question, Summary, effects, refused_among
from footprint.report.findings import to_findings
from footprint.simulate.apply import delete
from footprint.simulate.changes import AddNodes, Change, Drain

_DRAIN = {
    reason.name
    for reason in (
        Reason.DrainBlocked,
        Reason.DrainDelayed,
        Reason.BarePodLost,
        Reason.JobWouldFail,
        Reason.LocalDataLost,
    )
}


@click.command("what-if", short_help="List the workloads that a proposed change would affect.")
@options.files
@click.option(
    "--remove-node",
    "removed",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.nodes,
    help="Propose to remove this node, or those that a selector such as pool=old matches. Repeatable.",
)
@click.option(
    "--add-node",
    "added",
    multiple=True,
    metavar="LIKE[:COUNT]",
    shell_complete=completion.nodes,
    help="Propose more nodes like this node, pool or Node file, such as gpu-1:3. Repeatable.",
)
@click.option(
    "--delete", "deleted", multiple=True, metavar="KIND/NAME", help="Propose to delete this object. Repeatable."
)
@click.option("--rolling", is_flag=True, help="Replace the removed nodes one at a time, as a node upgrade does.")
@click.option(
    "--surge", type=click.IntRange(0), metavar="N", help="How many new nodes --rolling adds first. The default is 1."
)
@click.option(
    "--cluster", is_flag=True, hidden=True, callback=lambda *_: True
)  # the habit from `inspect`, and the default
@options.dry_run
@options.namespace
@options.all_namespaces
@options.selector
@options.output("table", *formats.DATA)
@options.failing
@options.connection
@options.settings
def command(
    removed: tuple[str, ...],
    added: tuple[str, ...],
    deleted: tuple[str, ...],
    rolling: bool,
    surge: int | None,
    output: str,
    fail_on: str,
    ignore: frozenset[str],
    **flags: Any,
) -> None:
    """List the workloads whose figures or verdicts would change, first those that could not restart.

    Propose any objects with -f; each replaces its namesake. For nodes that are removed, it also says what would hold
    up their drain, and what would be lost. It looks in the namespaces of what is proposed or, whatever -n says, in all
    of them for nodes, classes and deletions. Workloads that would lose pods are listed wherever they are. Only
    findings that are new count for --fail-on.

    \b
      kubectl footprint what-if -f limitrange.yaml
      kubectl footprint what-if --remove-node gpu-2
      kubectl footprint what-if --remove-node pool=old --add-node new-node.yaml:6
      kubectl footprint what-if --remove-node pool=general --rolling --surge 2
      kubectl footprint what-if --delete job/train -n research
      kubectl footprint what-if -f quota.yaml --against manifests/
    """
    if not (flags["files"] or removed or added or deleted):
        raise Failure("propose something: -f FILE, --remove-node NAME, --add-node LIKE or --delete KIND/NAME")
    if (rolling and not removed) or (surge is not None and not rolling):
        raise Failure("--surge needs --rolling, and that needs --remove-node")
    inputs = Inputs(Request(**flags))
    inputs.manifests = inputs.read_files(inputs.request.files)
    proposed = inputs.manifests | inputs.others
    namespaces = sorted({key.name if key[:2] == NAMESPACE.id else key.namespace for key in proposed})
    if removed or added or deleted or inputs.request.all_namespaces or "" in namespaces:
        namespaces = list(EVERYWHERE)
    elif not namespaces:
        raise Failure("nothing in the proposal bears on any footprint")
    inputs.read_present(namespaces, proposed)
    gone = [_object(inputs, text) for text in deleted]
    nodes = node_choice.named(inputs, [*removed, *(key.name for key in gone if key[:2] == NODE.id)])
    new_nodes = [template for text in added for template in node_choice.several_like(inputs, text)]
    if (
        nodes
        and len(nodes) == len(inputs.cluster.nodes)
        and not (rolling or new_nodes or any(key[:2] == NODE.id for key in proposed))
    ):
        raise Failure("that would remove every node; add their successors with --add-node or -f")

    refused: list[Finding] = []  # objects that are no workloads, and that a quota has no room for

    def propose() -> list[Change]:
        changes = [change for key in gone if key[:2] != NODE.id for change in delete(inputs.cluster, key)]
        changes += inputs.apply(proposed)
        refused.extend(to_findings(refused_among(inputs.cluster, proposed)))
        if rolling:
            return [*changes, *rolling_upgrade(inputs.cluster, nodes, new_nodes, 1 if surge is None else surge)]
        first: list[Change] = [AddNodes(tuple(new_nodes))] if new_nodes else []
        return [*first, *changes, Drain(tuple(nodes))] if nodes else [*first, *changes]

    def is_in_question(key: Key) -> bool:
        return ("" in namespaces or key.namespace in namespaces) and inputs.is_selected(key)

    question = Question(propose, is_in_question, [*proposed, *gone])
    found = effects(inputs.cluster, inputs.changes, question, inputs.known)
    found = [kept for change in found if (kept := _less_noise(change, ignore, is_drain=bool(nodes)))]
    refusals = findings.without(tuple(refused), ignore)
    if output in formats.DATA:
        formats.write_data({"items": found} | ({"findings": refusals} if refusals else {}), output)
    else:
        _show(found)
        for finding in refusals:
            findings.show(finding)
    new_findings = (finding for change in found for finding in change.new_findings)
    inputs.finish(findings.exit_status((*new_findings, *refusals), fail_on))


def _less_noise(change: Effect, ignore: frozenset[str], *, is_drain: bool) -> Effect | None:
    """Returns an effect without the findings to ignore, or None if it then has nothing to say."""
    kept, before, after = findings.without(change.new_findings, ignore), change.before, change.after
    if before and after and not change.at_restart and not any(map(findings.is_notable, kept)):
        if before == after and any(map(findings.is_notable, change.new_findings)):
            return None
        if is_drain and change.workload_ref.kind == "DaemonSet" and _only_loses_pods(before, after):
            return None
    return replace(change, new_findings=kept)


def _only_loses_pods(before: Summary, after: Summary) -> bool:
    old, new = before.count or 0, after.count or 0
    is_same_size = (total_of([before.reserved]) * new).nonzero() == (total_of([after.reserved]) * old).nonzero()
    return new < old and is_same_size and after.verdict in ("Ok", before.verdict)


def _object(inputs: Inputs, text: str) -> Key:
    """The object that KIND/NAME stands for, of any kind that is read."""
    (name,), cluster = parse_names([text]), inputs.cluster
    kinds = [each for each in cluster.catalog.resources.values() if name.kind in spellings(*each.id, each)]
    if not (kinds and name.name):
        raise Failure(f"{text!r} is not KIND/NAME for a kind that bears on footprints, such as deployment/web")
    for key in (Key(*kind.id, inputs.namespace if kind.namespaced else "", name.name) for kind in kinds):
        if cluster.get(key) or (key[:2] == NAMESPACE.id and key.name in cluster.namespaces):
            return key
    raise Failure(f"{name} was not found" + (f" in namespace {inputs.namespace}" if kinds[0].namespaced else ""))


def _show(found: list[Effect]) -> None:
    qualified = len({change.namespace for change in found}) > 1
    _show_changes([change for change in found if not _is_only_drained(change)], qualified)
    _show_other_findings(found, qualified)
    drained = [(change, finding) for change in found for finding in change.new_findings if finding.reason in _DRAIN]
    if drained:
        terminal.heading("Before you drain:")
        terminal.records(
            [_named(change, qualified) | {"WHY": finding.message} for change, finding in drained], indent=2
        )


def _show_other_findings(found: list[Effect], qualified: bool) -> None:
    """Prints the new warnings and errors that the tables had no place for."""
    rows = [
        _named(change, qualified) | {"WHY": finding.message}
        for change in found
        for shown in [_why(change) + (change.at_restart.message if change.at_restart else "")]
        for finding in change.new_findings
        if finding.severity != "info" and finding.reason not in _DRAIN and finding.message not in shown
    ]
    if rows:
        terminal.heading("Also new:")
        terminal.records(rows, indent=2)


def _is_only_drained(change: Effect) -> bool:
    reasons = {finding.reason for finding in change.new_findings}
    return change.before == change.after and not change.at_restart and bool(reasons) and reasons <= _DRAIN


def _show_changes(found: list[Effect], qualified: bool) -> None:
    if not found:
        terminal.line("No workload's figures or verdict would change.")
        return
    at_risk: list[terminal.Row] = [
        _named(change, qualified)
        | {"PODS": str(change.live_pods), "VERDICT": terminal.coloured(risk.verdict), "WHY": risk.message}
        for change in found
        if (risk := change.at_restart)
    ]
    if at_risk:
        terminal.line("These have pods now, and would not get them all back at their next restart:")
        terminal.records(at_risk, indent=2)
    if changed := [change for change in found if not change.at_restart or _differs(change)]:
        (terminal.heading if at_risk else terminal.line)("These would change:")
        changed_columns = before_after.changed_columns(changed)
        rows: list[terminal.Row] = [
            _named(change, qualified)
            | {title: before_after.cell(change, title) for title in changed_columns}
            | {"VERDICT": before_after.verdict(change), "WHY": _why(change)}
            for change in changed
        ]
        before_after.show(rows, "WHY", indent=2)


def _named(change: Effect, qualified: bool) -> terminal.Row:
    name: terminal.Row = {"NAME": f"{change.workload_ref.kind.lower()}/{change.workload_ref.name}"}
    return {"NAMESPACE": change.namespace, **name} if qualified else name


def _differs(change: Effect) -> bool:
    return bool(change.before and change.after and change.before.reserved != change.after.reserved)


def _why(change: Effect) -> str:
    before, after = change.before, change.after
    if after is None:
        return "nothing makes its pods again"
    news = (finding for finding in change.new_findings if finding.reason not in _DRAIN)
    notable = next((item.message for item in news if item.severity != "info" or item.reason == "WaitsForNewNode"), "")
    if after.message or notable or before is None:
        is_old_news = before is not None and before.verdict == after.verdict
        if notable and before and not (is_old_news or after.message):
            return f"but {notable}"
        return notable if notable and (is_old_news or not after.message) else after.message
    return before_after.other_figures(before, after)
