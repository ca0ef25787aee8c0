"""`what-if`: who a change would affect."""

from collections.abc import Callable, Sequence
from typing import Any

import click
from msgspec.structs import replace

from footprint import quantity
from footprint.api.common import Quantities
from footprint.cli import completion, figures, findings, formats, options, terminal
from footprint.cli.errors import Failure
from footprint.cli.options import Request
from footprint.cli.scene import EVERYWHERE, Scene, proposals_of
from footprint.cli.selectors import parse_selector, selects
from footprint.model import Key
from footprint.preview.forecast import Forecast
from footprint.preview.what_if import Change, Outcome, changes
from footprint.resources import CPU, MEMORY, gpus, is_gpu
from footprint.simulate.namesakes import Namesakes
from footprint.state.catalog import NAMESPACE

_ARROW = " -> "


@click.command("what-if", short_help="List the workloads that a proposed change would affect.")
@options.file_option("-f", "--filename", "proposal", help="The proposed objects: a file, a folder or -.")
@click.option(
    "--remove-node",
    "removed",
    multiple=True,
    metavar="NAME",
    shell_complete=completion.nodes,
    help="Propose to remove this node, or those that a selector such as pool=old matches. Repeatable.",
)
@options.file_option("--against", "files", help="Take the present from these files, and not from the cluster.")
@options.recursive
@click.option("--cluster", is_flag=True, hidden=True, expose_value=False)  # the habit from `inspect`, and the default
@options.namespace
@options.all_namespaces
@options.selector
@options.output("table", *formats.DATA)
@options.failing
@options.connection
@options.settings
def command(
    proposal: tuple[str, ...], removed: tuple[str, ...], output: str, fail_on: str, ignore: frozenset[str], **flags: Any
) -> None:
    """List the workloads whose figures or verdicts would change, first those that could not restart.

    Propose LimitRanges, ResourceQuotas, RuntimeClasses, workloads and Nodes with -f; each replaces its namesake. It
    looks in the namespaces of what is proposed, or, whatever -n says, in all of them for nodes and classes. Only
    findings that are new count for --fail-on.

    \b
      kubectl footprint what-if -f limitrange.yaml
      kubectl footprint what-if --remove-node gpu-2
      kubectl footprint what-if -f quota.yaml --against manifests/
    """
    if not (proposal or removed):
        raise Failure("propose something: -f FILE, or --remove-node NAME")
    scene = Scene(Request(**flags))
    proposed = scene.read_files(proposal)
    namespaces = sorted({key.namespace for key in proposed if key[:2] != NAMESPACE.id})
    if removed or scene.request.all_namespaces or "" in namespaces:
        namespaces = list(EVERYWHERE)
    elif not namespaces:
        raise Failure("nothing in the proposal bears on any footprint")
    namesakes = Namesakes(scene.cluster, proposed)
    if scene.request.is_live:
        scene.read_cluster(namespaces, namesakes)
    else:
        for manifest in scene.read_files(scene.request.files).values():
            scene.cluster.put(manifest.record)
            namesakes.offer(manifest.record, manifest.field)

    nodes, proposals = _nodes(scene, removed), proposals_of(proposed.values(), namesakes)

    def propose(future: Forecast) -> None:
        future.remove_nodes(nodes)
        future.apply(proposals)

    def is_in_question(key: Key) -> bool:
        return ("" in namespaces or key.namespace in namespaces) and scene.is_selected(key)

    found = changes(scene.forecast, propose, is_in_question)
    found = [replace(change, new_findings=findings.without(change.new_findings, ignore)) for change in found]
    if output in formats.DATA:
        formats.write_data({"items": found}, output)
    else:
        _show(found)
    scene.finish(findings.exit_status((finding for change in found for finding in change.new_findings), fail_on))


def _nodes(scene: Scene, removed: Sequence[str]) -> list[str]:
    known, names = scene.cluster.nodes, list[str]()
    for text in removed:
        if any(sign in text for sign in "=(!"):
            selector = parse_selector(text)
            matching = [name for name, node in known.items() if selects(selector, node.labels)]
        else:
            matching = [name.rpartition("/")[2] for name in text.split(",")]
        if not matching or not known.keys() >= set(matching):
            raise Failure(f"no node is known as {next((name for name in matching if name not in known), text)}")
        names += matching
    if known and known.keys() <= set(names):
        raise Failure("that would remove every node")
    return list(dict.fromkeys(names))


def _show(found: list[Change]) -> None:
    if not found:
        terminal.line("No workload's figures or verdict would change.")
        return
    qualified = len({change.namespace for change in found}) > 1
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
        moving = [title for title in _FIGURES if any(_ARROW in _shift(change, title) for change in changed)]
        rows: list[terminal.Row] = [
            _named(change, qualified)
            | {title: _shift(change, title) for title in moving}
            | {"VERDICT": _verdict(change), "WHY": _why(change)}
            for change in changed
        ]
        terminal.records(rows, indent=2)


def _named(change: Change, qualified: bool) -> terminal.Row:
    name: terminal.Row = {"NAME": f"{change.workload_ref.kind.lower()}/{change.workload_ref.name}"}
    return {"NAMESPACE": change.namespace, **name} if qualified else name


def _gpus(values: Quantities) -> str:
    return str(gpus({name: quantity.parse(text) for name, text in values.items()}) or "")


_FIGURES: dict[str, Callable[[Outcome], str]] = {
    "PODS": lambda outcome: str(outcome.count or ""),
    "CPU": lambda outcome: figures.cell(outcome.reserved, CPU),
    "MEMORY": lambda outcome: figures.cell(outcome.reserved, MEMORY),
    "GPU": lambda outcome: _gpus(outcome.reserved),
}


def _differs(change: Change) -> bool:
    return bool(change.before and change.after and change.before.reserved != change.after.reserved)


def _shift(change: Change, title: str) -> str:
    before, after = (_FIGURES[title](outcome) if outcome else "" for outcome in (change.before, change.after))
    return before if before == after else f"{before or 0}{_ARROW}{after or 0}"


def _verdict(change: Change) -> terminal.Cell:
    before, after = change.before.verdict if change.before else "new", change.after.verdict if change.after else "gone"
    return terminal.coloured(after)._replace(text=after if before == after else f"{before} -> {after}")


def _why(change: Change) -> str:
    before, after = change.before, change.after
    if after is None:
        return "nothing makes its pods again"
    notable = next((finding.message for finding in change.new_findings if finding.severity != "info"), "")
    if after.message or notable or before is None:
        is_old_news = before is not None and before.message == after.message
        return notable if notable and (is_old_news or not after.message) else after.message
    # What the columns do not show.
    sides = {"reserved": (before.reserved, after.reserved), "limit": (before.limits, after.limits)}
    sides |= {"for Kueue": (before.requests, after.requests)} if before.reserved == after.reserved else {}
    return ", ".join(
        f"{name} {side} {old.get(name, 'none')} -> {new.get(name, 'none')}"
        for side, (old, new) in sides.items()
        for name in figures.in_order([*old, *new])
        if old.get(name) != new.get(name) and not (side == "reserved" and (name in (CPU, MEMORY) or is_gpu(name)))
    )
