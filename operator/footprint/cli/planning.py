"""What the planning commands share: they read the whole cluster, and list workloads that are left short."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from difflib import get_close_matches

from footprint.api.common import Finding
from footprint.cli import figures, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.core.model import Key
from footprint.core.model.kind import NODE
from footprint.core.state.cluster import Cluster
from footprint.planning.casualties import Casualty
from footprint.workloads.fit import unseen_pods
from footprint.workloads.gaps import doubts_about


def load(request: Request) -> tuple[Inputs, list[Key]]:
    """Reads the whole cluster, and returns it with the top-level workloads that -n and -l choose, by default all."""
    inputs = Inputs.load(replace(request, all_namespaces=True))
    ownership, namespace = inputs.cluster.ownership, None if request.all_namespaces else request.namespace
    chosen = (key for key in ownership.members if inputs.is_selected(key) and namespace in (None, key.namespace))
    return inputs, list(dict.fromkeys(map(ownership.top, chosen)))


def check_domains(cluster: Cluster, label: str | None) -> None:
    """Refuses a cluster with no node, and a label of failure domains that no node has."""
    nodes = cluster.nodes
    if not nodes:
        raise Failure("no Node is known")
    if label and not nodes.having(label):
        known = {key for node in nodes.values() for key in node.labels}
        close = sorted(key for key in known if key.endswith(f"/{label}")) or get_close_matches(label, known, 1)
        raise Failure(f"no node has the label {label}" + (f"; did you mean {close[-1]}?" if close else ""))
    if label and (unlabelled := len(nodes) - nodes.having(label).bit_count()):
        terminal.note(f"the label {label} is missing from {figures.counted(unlabelled, 'node')}, which no outage takes")


def is_partial(inputs: Inputs) -> bool:
    """Whether some nodes or pods could not be read. It says so on standard error."""
    doubts = [*unseen_pods(inputs.cluster), *doubts_about(inputs.cluster, NODE)]
    for doubt in doubts:
        terminal.note(f"this answer is partial: {doubt.message}")
    return bool(doubts)


def rows(casualties: Sequence[Casualty]) -> list[terminal.Row]:
    return [
        {
            "NAMESPACE": item.namespace,
            "NAME": f"{item.kind.lower()}/{item.name}",
            "PODS": str(item.pods),
        }
        | (
            {}
            if item.pods_left is None
            else {"LEFT": terminal.Cell(str(item.pods_left or "none"), None if item.pods_left else "red")}
        )
        | {"WHY": item.message}
        for item in casualties
    ]


def as_findings(errors: Iterable[Casualty], warnings: Iterable[Casualty]) -> list[Finding]:
    """Turns the affected workloads into findings, for --fail-on."""
    found = [Finding(item.reason, "error", item.message) for item in errors]
    return found + [Finding(item.reason, "warning", item.message) for item in warnings]
