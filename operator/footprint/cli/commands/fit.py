"""`fit`: how many more of a workload's pods could run."""

from typing import Any

import click

from footprint.api.workload import KueueReport
from footprint.cli import choosing, completion, figures, formats, options, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.selectors import parse_names, short_name
from footprint.core.model import Key
from footprint.planning import capacity
from footprint.planning.capacity import NodeCapacity, NodeGroup
from footprint.planning.prediction import as_it_is, beside_partners
from footprint.quota.findings import ledger_of
from footprint.simulate.apply import without_outdated
from footprint.workloads.gaps import gaps_in


@click.command("fit", short_help="Say how many more of a workload's pods fit, and what limits that.")
@click.argument("names", nargs=-1, metavar="[KIND/NAME]", shell_complete=completion.workloads)
@options.files
@options.with_cluster
@options.namespace
@options.output("text", *formats.DATA)
@options.connection
@options.settings
def command(names: tuple[str, ...], output: str, **flags: Any) -> None:
    """Say how many more pods fit beside those on nodes now, what limits that, and why each group of nodes refuses.

    Each pod set is counted as if it had the room to itself. With files and no name, it takes every workload in them.

    \b
      kubectl footprint fit deploy/web
      kubectl footprint fit -f job.yaml --cluster
    """
    chosen = parse_names(names)
    if not (chosen or flags["files"]):
        raise Failure("name a workload, such as deployment/web, or give a file with -f")
    inputs = Inputs.load(Request(**flags))
    keys = choosing.workloads(inputs, chosen)
    with without_outdated(inputs.cluster, inputs.changes), as_it_is(inputs.cluster, inputs.known) as now:
        reports = now.footprints(keys)  # the question is about the room that there is now
    if not reports:
        raise Failure(f"no unfinished workload was found{choosing.where(inputs)}")
    answers = {key: _capacities(inputs, key) for key in reports}
    if output in formats.DATA:
        items = [
            {"namespace": key.namespace, "kind": key.kind, "name": key.name, "podSets": pod_sets}
            for key, pod_sets in answers.items()
        ]
        formats.write_data({"items": items}, output)
    else:
        for number, (key, item) in enumerate((key, item) for key, items in answers.items() for item in items):
            title = str(key) + (f", pod set {item.name}" if len(answers[key]) > 1 else "")
            (terminal.heading if number else terminal.line)(f"{title}: {_summary(item)}")
            _show(item, reports[key].status.kueue)
    if not inputs.request.is_live and not inputs.cluster.nodes:
        terminal.note("the files hold no Node; add --cluster to use the cluster's")
    inputs.finish()


def _capacities(inputs: Inputs, key: Key) -> list[NodeCapacity]:
    cluster, known = inputs.cluster, inputs.known[key]
    with beside_partners(cluster, inputs.changes, key):
        view = capacity.view_to_fit(cluster, key)
        assert view is not None
        if not view.groups:
            why = "".join(f": {problem.message}" for problem in (*gaps_in(view), *known))
            terminal.note(f"the pods of {short_name(key)} are not known{why}")
        usage = ledger_of(cluster, key.namespace).before(key)
        return [capacity.of_group(cluster, view, group, usage, known) for group in view.groups]


def _summary(item: NodeCapacity) -> str:
    if item.more is None:
        return "how many more pods fit is unknown"
    if not item.more:
        return "no more pods fit"
    amount = "1 more pod fits" if item.more == 1 else f"{item.more} more pods fit"
    if item.at_least:
        return f"{'perhaps ' if item.doubts else ''}at least {amount}"
    return f"at most {amount}" if item.doubts else amount


def _show(item: NodeCapacity, kueue: KueueReport | None) -> None:
    lines = [f"It needs {figures.counted(item.count, 'pod')} and has {item.placed} on nodes."]
    lines[0] += f" Each reserves {figures.listed(item.reserved)}."
    if item.devices:
        lines[0] += f" Each claims {figures.listed_devices(item.devices)}."
    if item.quota:
        room = f"has room for {item.quota.room} more: {item.quota.limited_by}"
        lines.append(f"ResourceQuota {item.quota.name} {room}.")
    if item.limited_by:
        lines.append(f"Limited by {item.limited_by}.")
    if kueue and kueue.outlook:
        lines.append(f"Kueue's quota is not counted here. {figures.outlook(kueue)}.")
    lines += (f"Unsure: {doubt}." for doubt in item.doubts if item.more != 0)
    if item.next_pod and (preempts := item.next_pod.preempts):
        lines.append(f"The next pod would preempt {', '.join(preempts.pods)} on node {preempts.node}.")
    for line in lines:
        terminal.line(line, indent=2)
    if item.nodes:
        terminal.line()
        show_node_groups(item.nodes)


def show_node_groups(groups: tuple[NodeGroup, ...]) -> None:
    terminal.table([("NODES", "ROOM FOR", "LIMITED BY", "NAMES"), *map(_row, groups)], indent=2)


def _row(group: NodeGroup) -> tuple[str, ...]:
    names = (*group.examples, "...") if group.nodes > len(group.examples) else group.examples
    return str(group.nodes), str(group.room), group.limited_by, ", ".join(names)
