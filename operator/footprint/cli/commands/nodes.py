"""`nodes`: what is reserved and what is left."""

import sys
from collections import defaultdict
from typing import Any

import click

from footprint.cli import completion, formats, options, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.core.model import Node
from footprint.core.model.kind import NODE
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, PODS, approximate
from footprint.devices.findings import node_doubts
from footprint.devices.node_counts import on_node
from footprint.planning.headroom import Headroom
from footprint.workloads.fit import unseen_pods
from footprint.workloads.gaps import doubts_about

_UNLABELLED = "(none)"
_SHORTEST_BAR, _LONGEST_BAR, _PIPED_BAR = 4, 20, 10


@click.command("nodes", short_help="Draw what is reserved and what is free on each node.")
@click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=completion.nodes)
@click.option("--group-by", metavar="LABEL", help="Add up the nodes that share a value of this label.")
@options.selector
@options.files
@options.output("table", "wide", *formats.DATA)
@options.connection
@click.option("-n", "--namespace", hidden=True, expose_value=False)  # as for `kubectl get nodes`
@click.option("-A", "--all-namespaces", is_flag=True, hidden=True, expose_value=False)
def command(names: tuple[str, ...], group_by: str | None, output: str, **flags: Any) -> None:
    """Draw what is reserved against what is allocatable, with free GPUs and the largest pod that still fits.

    The largest pod is what is free on the one node with the most free GPUs, then cpu. It has to tolerate that node's
    taints. A node that is cordoned or not ready offers nothing.

    \b
      kubectl footprint nodes
      kubectl footprint nodes --group-by node.kubernetes.io/instance-type
    """
    request = Request(**flags)
    if request.is_live:
        inputs = Inputs(request)
        inputs.read_cluster(())
    else:
        inputs = Inputs.load(request)
    groups: defaultdict[str, list[Node]] = defaultdict(list)
    for node in _chosen(inputs, [name.rpartition("/")[2] for name in names]):
        groups[node.labels.get(group_by, _UNLABELLED) if group_by else node.key.name].append(node)
    rows = [Headroom(name, nodes, inputs.cluster) for name, nodes in sorted(groups.items())]
    doubts = [*unseen_pods(inputs.cluster), *doubts_about(inputs.cluster, NODE)]
    doubts += dict.fromkeys(
        doubt
        for nodes in groups.values()
        for node in nodes
        for doubt in node_doubts(inputs.cluster, node.key.name, on_node(inputs.cluster, node))
    )
    if output in formats.DATA:
        formats.write_data({"partial": bool(doubts), "items": [_as_data(row) for row in rows]}, output)
    else:
        _show(rows, grouped=bool(group_by), wide=output == "wide")
    for doubt in doubts:
        terminal.note(f"these figures are partial: {doubt.message}")
    inputs.finish()


def _chosen(inputs: Inputs, names: list[str]) -> list[Node]:
    known = inputs.cluster.nodes
    for name in names:
        if name not in known:
            raise Failure(f"node {name} was not found")
    nodes = [known[name] for name in dict.fromkeys(names or known) if inputs.is_selected(known[name].key)]
    if not nodes:
        raise Failure("no node has those labels" if known else "no Node is known")
    return nodes


def _as_data(row: Headroom) -> dict[str, Any]:
    amounts = {
        "allocatable": row.allocatable,
        "reserved": row.reserved,
        "free": row.free,
        "largestPod": row.largest_pod,
    }
    data = {"name": row.name, "nodes": row.nodes, "cordoned": row.cordoned, "notReady": row.not_ready}
    data |= {name: values.to_text() for name, values in amounts.items()}
    if row.devices:
        data["devices"] = [{"deviceClass": name} | supply._asdict() for name, supply in sorted(row.devices.items())]
        data["gpus"] = row.gpus._asdict()
    return data


def _show(rows: list[Headroom], *, grouped: bool, wide: bool) -> None:
    has_gpus = any(row.gpus.allocatable for row in rows)

    def cells(bar: int) -> list[list[terminal.Cell]]:
        columns = [_columns(row, bar, grouped=grouped, has_gpus=has_gpus, wide=wide) for row in rows]
        return [list(map(terminal.Cell, columns[0])), *(list(row.values()) for row in columns)]

    shortest = cells(_SHORTEST_BAR)
    needed = sum(max(len(cell.text) for cell in column) + 2 for column in zip(*shortest, strict=True)) - 2
    spare = max(terminal.width() - needed, 0) // (3 if has_gpus else 2)
    terminal.table(cells(min(_SHORTEST_BAR + spare, _LONGEST_BAR) if sys.stdout.isatty() else _PIPED_BAR))


def _columns(row: Headroom, bar: int, *, grouped: bool, has_gpus: bool, wide: bool) -> dict[str, terminal.Cell]:
    closed = [f"{count} {state}" for state, count in _closed(row).items()]
    count = f"{row.nodes} ({', '.join(closed)})" if closed else str(row.nodes)
    columns = {"GROUP": row.name, "NODES": count} if grouped else {"NAME": row.name}
    cells = {title: terminal.Cell(text) for title, text in columns.items()}
    for name in (CPU, MEMORY):
        reserved, offered = row.reserved.get(name, 0), row.allocatable.get(name, 0)
        figure = f"{reserved * 100 // offered:3}%" if offered else ""
        figure += f" {approximate(name, reserved)}/{approximate(name, offered)}" if wide else ""
        cells[name.upper()] = _bar(reserved, offered, bar, figure)
    if has_gpus:
        cells["GPU"] = _bar(row.gpus.reserved, row.gpus.allocatable, bar, f"{row.gpus.free} free")
    if wide:
        cells["PODS"] = terminal.Cell(f"{row.reserved.get(PODS, 0) // UNIT}/{row.allocatable.get(PODS, 0) // UNIT}")
    return cells | {"LARGEST POD": terminal.Cell(_largest(row))}


def _bar(reserved: int, offered: int, length: int, figure: str) -> terminal.Cell:
    """Draws a bar of what is reserved. Empty and full are drawn only when they are true."""
    if offered <= 0:
        return terminal.Cell("")
    filled = length if reserved >= offered else min(max(round(length * reserved / offered), reserved > 0), length - 1)
    full, empty = "█░" if sys.stdout.isatty() else "#."
    colour = "red" if reserved > offered else "yellow" if reserved * 10 >= offered * 9 else None
    return terminal.Cell(f"{full * filled}{empty * (length - filled)} {figure}", colour)


def _closed(row: Headroom) -> dict[str, int]:
    return {state: count for state, count in (("not ready", row.not_ready), ("cordoned", row.cordoned)) if count}


def _largest(row: Headroom) -> str:
    if not row.largest_pod:
        return "no pod slot" if row.open else ", ".join(_closed(row))
    cpu, memory = (approximate(name, row.largest_pod.get(name, 0)) for name in (CPU, MEMORY))
    return f"{cpu} cpu, {memory}" + (f", {count} GPU" if (count := row.largest_pod_gpus) else "")
