"""`nodes-needed`: how many more nodes it takes to run everything."""

from typing import Any

import click
import msgspec
from msgspec.structs import replace

from footprint.cli import completion, figures, findings, formats, node_choice, options, planning, terminal
from footprint.cli.errors import Failure
from footprint.cli.options import Request
from footprint.core.resources import EPHEMERAL_STORAGE, PODS
from footprint.planning.nodes_needed import MAX_NODES, NodesNeeded, TooManyNodes, Wishes, nodes_needed


@click.command("nodes-needed", short_help="Count the new nodes that would let every wanted pod run.")
@click.option(
    "--like",
    required=True,
    metavar="NODE",
    shell_complete=completion.nodes,
    help="What the new nodes are like: a node, a pool, a selector such as pool=gpu, or a file with one Node.",
)
@click.option("--at-max-replicas", is_flag=True, help="Count each autoscaled workload at its autoscaler's maximum.")
@click.option("--include-queued", is_flag=True, help="Also count workloads that are suspended or wait in a queue.")
@options.files
@options.with_cluster
@options.namespace
@options.all_namespaces
@options.selector
@options.output("table", *formats.DATA)
@options.failing
@options.connection
@options.settings
def command(
    like: str,
    at_max_replicas: bool,
    include_queued: bool,
    output: str,
    fail_on: str,
    ignore: frozenset[str],
    **flags: Any,
) -> None:
    """Count the new nodes, each with its DaemonSets, that would give every wanted pod a place.

    Pods use the room on today's nodes first. It covers every namespace unless you give -n. For --fail-on, pods that no
    number of such nodes would help are an error.

    \b
      kubectl footprint nodes-needed --like gpu-1
      kubectl footprint nodes-needed --like pool=general --at-max-replicas
      kubectl footprint nodes-needed --like new-node.yaml -f release/ --cluster
    """
    inputs, keys = planning.load(Request(**flags))
    templates = node_choice.like(inputs, like)
    wishes = Wishes(keys, include_queued, at_max_replicas)
    try:
        needed, held = nodes_needed(
            inputs.cluster, inputs.changes, wishes, templates, lambda count: terminal.progress(f"Adding node {count:,}")
        )
    except TooManyNodes:
        raise Failure(f"it would take more than {MAX_NODES:,} such nodes, the most that Kubernetes supports") from None
    terminal.progress()
    needed = replace(
        needed,
        unhelped=tuple(item for item in needed.unhelped if item.reason not in ignore),
        unsure=tuple(item for item in needed.unsure if item.reason not in ignore),
    )
    if held:
        terminal.note(f"left out: {figures.counted(held, 'suspended or queued workload')}; see --include-queued")
    is_partial = planning.is_partial(inputs)
    if output in formats.DATA:
        formats.write_data(msgspec.to_builtins(needed) | {"partial": is_partial}, output)
    else:
        _show(needed, like)
    inputs.finish(findings.exit_status(planning.as_findings(needed.unhelped, needed.unsure), fail_on))


def _show(needed: NodesNeeded, like: str) -> None:
    pods = figures.counted(needed.pods, "waiting pod")
    if needed.nodes:
        terminal.line(f"{figures.counted(needed.nodes, 'more node')} like {like} would let {pods} run.")
        size = {
            name: text
            for name, text in needed.allocatable.items()
            if name not in (PODS, EPHEMERAL_STORAGE) and text != "0"
        }
        terminal.line(f"Each has {figures.listed(size)}.", indent=2, hang=2)
        terminal.line(f"DaemonSets take {figures.listed(needed.daemon_sets)} of that.", indent=2, hang=2)
        if len(needed.zones) > 1:
            terminal.line(
                f"Zones: {', '.join(f'{count} in {zone}' for zone, count in needed.zones.items())}.", indent=2, hang=2
            )
        if needed.nodes_if_spread > needed.nodes:
            spread = f"That is with tight packing. The scheduler spreads pods, and may need {needed.nodes_if_spread}."
            terminal.line(spread, indent=2, hang=2)
    elif needed.pods:
        terminal.line(f"No more nodes are needed for {pods}.")
    else:
        terminal.line(f"No pod waits for a node like {like}.")
    for title, casualties in (
        ("No number of such nodes would help these:", needed.unhelped),
        ("These are counted as if the following did not matter:", needed.unsure),
    ):
        if casualties:
            terminal.heading(title)
            terminal.records(planning.rows(casualties), indent=2)
