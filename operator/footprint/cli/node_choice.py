"""What users type to choose nodes, or to say what new ones are like."""

import re
from collections.abc import Sequence
from difflib import get_close_matches
from itertools import cycle, islice
from pathlib import Path

from footprint.autoscaling.nodes.members import by_size
from footprint.autoscaling.nodes.new_nodes import NodeTemplate, template_of
from footprint.autoscaling.nodes.pools import PoolSupply
from footprint.cli import terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.selectors import parse_selector
from footprint.core.model import Node
from footprint.core.model.node_labels import pool_of
from footprint.core.resources import PODS
from footprint.planning.nodes_needed import MAX_NODES


def named(inputs: Inputs, texts: Sequence[str]) -> list[str]:
    """Returns the names of the nodes that the user chose.

    Each text is a label selector, or names with commas between them.
    """
    known, names = inputs.cluster.nodes, list[str]()
    for text in texts:
        if _is_selector(text):
            matching = sorted(known.names(known.matching(parse_selector(text))))
        else:
            matching = [name.rpartition("/")[2] for name in text.split(",")]
        if not matching or not known.keys() >= set(matching):
            raise Failure(f"no node is known as {next((name for name in matching if name not in known), text)}")
        names += matching
    return list(dict.fromkeys(names))


def like(inputs: Inputs, text: str) -> list[NodeTemplate]:
    """Returns the node templates that a name, a pool, a selector or a file stands for, one for each zone."""
    sizes = _sizes(inputs, text)
    if len(sizes) > 1:
        terminal.note(f"{text} has nodes of several sizes, so the largest is taken, like {sizes[0][0].node.key.name}")
    if not sizes[0][0].node.allocatable.get(PODS):
        raise Failure(f"{text} has no pod slots; give status.allocatable with cpu, memory and pods")
    return sizes[0]


def several_like(inputs: Inputs, text: str) -> list[NodeTemplate]:
    """Parses LIKE or LIKE:COUNT into a template for each new node. A pool's zones take turns."""
    counted = re.fullmatch(r"(.+):([0-9]+)", text)
    model, count = (counted[1], int(counted[2][:9])) if counted else (text, 1)
    if not 0 < count <= MAX_NODES:
        raise Failure(f"the count in {text} must be from 1 to {MAX_NODES:,}")
    return list(islice(cycle(like(inputs, model)), count))


def _sizes(inputs: Inputs, text: str) -> list[list[NodeTemplate]]:
    nodes, supply = inputs.cluster.nodes, PoolSupply(inputs.cluster)
    pools = {pool.key.name: pool for pool in supply.pools}
    if (name := text.removeprefix("node/")) in nodes:
        members = [nodes[name]]
    elif (name := text.removeprefix("pool/").removeprefix("nodepool/")) in pools:
        if sizes := supply.known_sizes(pools[name]):
            return sizes
        raise Failure(f"pool {name} has no node to take a size from; give a Node file, or its allocatable in --config")
    else:
        members = [node for node in nodes.values() if name and pool_of(node) == name] or _others(inputs, text, [*pools])
    return [list(map(template_of, size)) for size in by_size(members)]


def _others(inputs: Inputs, text: str, pools: list[str]) -> list[Node]:
    nodes = inputs.cluster.nodes
    if text == "-" or text.endswith((".yaml", ".yml", ".json")) or (text and Path(text).exists()):
        found = [item.record for item in inputs.read_files((text,)).values() if isinstance(item.record, Node)]
        if len(found) != 1:
            inputs.show_faults()
            raise Failure(f"{text} must hold one Node, not {len(found)}")
        return found
    if _is_selector(text):
        return [nodes[name] for name in named(inputs, [text])]
    close = get_close_matches(text, {*nodes, *pools, *map(pool_of, nodes.values())}, 1)
    raise Failure(f"there is no node, pool or file called {text!r}" + (f"; did you mean {close[0]}?" if close else ""))


def _is_selector(text: str) -> bool:
    return any(sign in text for sign in "=(!")
