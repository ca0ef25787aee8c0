"""`shrink`: the most nodes that can go, and how."""

from typing import Any

import click
import msgspec

from footprint.cli import completion, figures, formats, node_choice, options, planning, steps, terminal
from footprint.cli.errors import FINDINGS
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.selectors import parse_label
from footprint.core.model.node_labels import pool_of
from footprint.planning.shrink import ShrinkPlan, shrink


@click.command("shrink", short_help="Plan the removal of as many nodes as can go.")
@click.argument("nodes", nargs=-1, metavar="[POOL | SELECTOR | NODE]...", shell_complete=completion.nodes)
@click.option(
    "--survive",
    metavar="LABEL",
    help="Keep enough nodes to then lose all that share a value of this label, such as kubernetes.io/hostname.",
)
@options.files
@options.with_cluster
@options.namespace
@options.output("text", *formats.DATA)
@options.fail_on
@options.connection
@options.settings
def command(nodes: tuple[str, ...], survive: str | None, output: str, fail_on: str, **flags: Any) -> None:
    """Find the most nodes that can go with every pod coming back, and say why each other node must stay.

    It only prints the steps. It considers every node unless you name some, and always covers every namespace. For
    --fail-on, it is a warning if no node can go.

    \b
      kubectl footprint shrink
      kubectl footprint shrink pool=general --survive topology.kubernetes.io/zone
    """
    label = None if survive is None else parse_label(survive)
    inputs, _ = planning.load(Request(**flags))
    planning.check_domains(inputs.cluster, label)
    names = _chosen(inputs, nodes)
    plan = shrink(
        inputs.cluster, inputs.changes, names, label, lambda count: terminal.progress(f"Trying without {count:,} nodes")
    )
    terminal.progress()
    is_partial = planning.is_partial(inputs)
    if output in formats.DATA:
        formats.write_data(msgspec.to_builtins(plan) | {"partial": is_partial}, output)
    else:
        _show(plan, len(names), inputs)
    inputs.finish(FINDINGS if fail_on == "warning" and not plan.cordon else 0)


def _chosen(inputs: Inputs, texts: tuple[str, ...]) -> list[str]:
    known, names = inputs.cluster.nodes, set[str]()
    for text in texts:
        pool = text.removeprefix("pool/").removeprefix("nodepool/")
        members = [name for name, node in known.items() if pool and pool_of(node) == pool and text not in known]
        names.update(members or node_choice.named(inputs, [text]))
    return sorted(names or known)


def _show(plan: ShrinkPlan, considered: int, inputs: Inputs) -> None:
    nodes = figures.counted(considered, "node")
    if plan.cordon:
        limit = "No plan frees more." if plan.bound == len(plan.cordon) else f"No plan frees more than {plan.bound}."
        evictions = figures.counted(len(plan.evict), "eviction")
        terminal.line(f"{len(plan.cordon)} of {nodes} can go, with {evictions}. {limit}")
        steps.show(plan.cordon, plan.evict, inputs)
        terminal.heading("Then remove the cordoned nodes, with the tool that made them.")
    else:
        terminal.line(f"None of {nodes} can go.")
    steps.staying("These stay:", plan.stay)
    if plan.stranded:
        terminal.heading("Keeping more nodes would not let these survive every such loss:")
        terminal.records(planning.rows(plan.stranded), indent=2)
