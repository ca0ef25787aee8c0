"""Prints a plan as the commands that carry it out. They are only printed: the plugin never evicts."""

import shlex
from collections.abc import Sequence
from itertools import groupby

from footprint.cli import figures, terminal
from footprint.cli.inputs import Inputs
from footprint.connection.flags import ConnectionFlags
from footprint.core.model import Key, Pod, Workload
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.planning.moves import Eviction, Staying

_NODES_A_LINE, _NODES_NAMED = 6, 3
# kubectl has no command that evicts one pod, and `kubectl delete` would pass over its budget.
_EVICT = """\
evict() {
  printf '{"apiVersion":"policy/v1","kind":"Eviction","metadata":{"name":"%s"}}' "$2" |
    kubectl create --raw "/api/v1/namespaces/$1/pods/$2/eviction" -f - &&
    kubectl wait -n "$1" --timeout=10m --for=delete "pod/$2" && sleep 3 &&
    kubectl wait -n "$1" --timeout=10m --for=condition=Ready pod -l "$3" \\
      --field-selector 'status.phase!=Succeeded,status.phase!=Failed'
}"""


def show(cordon: Sequence[str], evict: Sequence[Eviction], inputs: Inputs) -> None:
    """Prints the steps that both plans begin with."""
    terminal.heading("Cordon:")
    node_commands("cordon", cordon, inputs.request.connection)
    if not evict:
        return
    terminal.heading("Evict in this order. Each pod goes once the one before is back, and a failure stops the rest:")
    for line in _EVICT.splitlines():
        _command(line.replace("kubectl", kubectl(inputs.request.connection)))
    for number, each in enumerate(evict, 1):
        selector = _siblings(inputs.cluster, Key(*POD.id, each.namespace, each.name))
        _command(shlex.join(("evict", each.namespace, each.name, selector)) + " &&" * (number < len(evict)))


def _siblings(cluster: Cluster, key: Key) -> str:
    """A label selector for a pod's replacement, and the other pods of its workload."""
    pod, workload = cluster.get(key), cluster.get(cluster.ownership.top(key))
    assert isinstance(pod, Pod)
    selected = {rule.key for rule in workload.selector or ()} if isinstance(workload, Workload) else set()
    names = selected & pod.labels.keys() or {name for name in pod.labels if not name.endswith("-hash")}
    return ",".join(f"{name}={pod.labels[name]}" for name in sorted(names))


def node_commands(verb: str, nodes: Sequence[str], connection: ConnectionFlags) -> None:
    for start in range(0, len(nodes), _NODES_A_LINE):
        names = nodes[start : start + _NODES_A_LINE]
        end_of_flags = ["--"] if any(name.startswith("-") for name in names) else []
        _command(f"{kubectl(connection)} {shlex.join((verb, *end_of_flags, *names))}")


def staying(title: str, nodes: Sequence[Staying]) -> None:
    """Prints why nodes cannot be cleared, in one row for all that have the same reason."""
    rows: list[terminal.Row] = []
    for message, alike in groupby(sorted(nodes, key=lambda each: each.message), lambda each: each.message):
        names = [each.node for each in alike]
        shown = ", ".join(names) if len(names) <= _NODES_NAMED else figures.counted(len(names), "node")
        rows.append({"NODE": shown, "WHY": message})
    if rows:
        terminal.heading(title)
        terminal.records(sorted(rows, key=lambda row: row["NODE"]), indent=2)


def kubectl(connection: ConnectionFlags) -> str:
    """The start of a command for the cluster that was read, and not whichever is current."""
    flags = {"kubeconfig": connection.kubeconfig, "context": connection.context, "server": connection.server}
    return shlex.join(("kubectl", *(f"--{name}={value}" for name, value in flags.items() if value)))


def _command(text: str) -> None:
    print(f"  {terminal.safe(text)}")  # never wrapped, so that it can be pasted
