"""`queues`: Kueue's cohort trees, beside what the nodes really have."""

import sys
from typing import Any, get_args

import click

from footprint.cli import formats, lineup, options, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.core.resources import approximate, as_quantity
from footprint.core.state.cluster import Cluster
from footprint.kueue.lineup import LocalUse, local_queues
from footprint.kueue.overview import FlavorSupply, Queue, QueueOverview, QuotaUse, overview
from footprint.kueue.records import CLUSTER_QUEUE, KUEUE_WORKLOAD, LOCAL_QUEUE
from footprint.kueue.results import Outlook
from footprint.workloads.gaps import doubts_about

_BAR, _SHORTEST_BAR = 12, 4
_NEEDS_RIGHTS = (
    "to see the quotas, ask for `list` on clusterqueues, cohorts and resourceflavors of kueue.x-k8s.io; to see who is "
    "ahead, on its workloads and localqueues in all namespaces too"
)


@click.command("queues", short_help="Draw Kueue's quotas, with what is used, borrowed and waiting.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@options.files
@options.output("table", *formats.DATA)
@options.connection
@options.settings
@click.option("-n", "--namespace", help="Show this namespace's LocalQueues, and only the cohorts that they lead to.")
@click.option("-A", "--all-namespaces", is_flag=True, hidden=True, expose_value=False)
def command(names: tuple[str, ...], output: str, **flags: Any) -> None:
    """Draw each cohort and ClusterQueue by flavor and resource, and then what the flavors' nodes really have.

    It also names quota that is held for pods that do not run, quota above what a flavor's nodes can give, and flavors
    that match no node. Name cohorts or ClusterQueues to see only those, with who holds their quota and who waits.

    \b
      kubectl footprint queues
      kubectl footprint queues research -o json
      kubectl footprint queues -n my-team
    """
    inputs = Inputs.load(Request(**flags).everywhere_by_default())
    cluster, namespace = inputs.cluster, inputs.request.namespace
    result = overview(cluster)
    own = _local_queues(cluster, namespace) if namespace else []
    trees = _chosen(result, [name.rpartition("/")[2] for name in names], own)
    listed = [queue.name for queue in _cluster_queues(trees)] if names else []
    used = {quota.flavor for tree in trees for quota in tree.quotas}
    flavors = [item for item in result.flavors if item.flavor in used]
    if output in formats.DATA:
        findings = [
            {"reason": item.reason.name, "severity": item.reason.value.severity, "message": item.message}
            for item in result.problems
        ]
        data = {
            "items": [_queue_data(tree, cluster if names else None) for tree in trees],
            **({"localQueues": list(map(lineup.local_data, own))} if namespace else {}),
            "flavors": list(map(_supply_data, flavors)),
            "findings": findings,
        }
        formats.write_data({"partial": bool(result.doubts), **data}, output)
    else:
        if own:
            lineup.show_local_queues(own, spaced=bool(trees))
        if trees:
            _show(trees, flavors, result)
        for name in listed:
            lineup.show_cluster_queue(cluster, name)
    if cluster.unlisted(CLUSTER_QUEUE):
        terminal.note(_NEEDS_RIGHTS)
    for doubt in result.doubts if trees else doubts_about(cluster, KUEUE_WORKLOAD, namespace or ""):
        terminal.note(f"these figures are partial: {doubt.message}")
    inputs.finish()


def _local_queues(cluster: Cluster, namespace: str) -> list[LocalUse]:
    if found := local_queues(cluster, namespace):
        return found
    why = "".join(f": {doubt.message}" for doubt in doubts_about(cluster, LOCAL_QUEUE, namespace)[:1])
    raise Failure(f"no LocalQueue is known in namespace {namespace}{why}")


def _cluster_queues(trees: list[Queue]) -> list[Queue]:
    return [queue for tree in trees for _, queue in tree.walk() if queue.kind == CLUSTER_QUEUE.kind]


def _chosen(result: QueueOverview, names: list[str], own: list[LocalUse]) -> list[Queue]:
    if own and not names:
        reached = {local.cluster_queue for local in own}
        return [tree for tree in result.trees if any(queue.name in reached for queue in _cluster_queues([tree]))]
    if not result.trees:
        raise Failure("no ClusterQueue is known" + "".join(f": {doubt.message}" for doubt in result.doubts[:1]))
    everything = [queue for tree in result.trees for _, queue in tree.walk()]
    for name in names:
        if all(queue.name != name for queue in everything):
            raise Failure(f"no cohort or ClusterQueue is called {name}")
    return [queue for queue in everything if queue.name in names] or result.trees


def _amounts(item: QuotaUse | FlavorSupply, *names: str) -> dict[str, str]:
    values = {name: getattr(item, name) for name in names}
    shown = {name: as_quantity(item.resource, value) for name, value in values.items() if value is not None}
    return {"flavor": item.flavor, "resource": item.resource} | shown


def _queue_data(queue: Queue, cluster: Cluster | None) -> dict[str, Any]:
    """With a cluster, it also lists each ClusterQueue's workloads."""
    return {
        "kind": queue.kind,
        "name": queue.name,
        "admitted": queue.admitted,
        "waiting": {outlook: queue.waiting[outlook] for outlook in get_args(Outlook)},
        "quotas": [_amounts(item, "nominal", "used", "borrowed", "waiting", "idle") for item in queue.quotas],
        "children": [_queue_data(child, cluster) for child in queue.children],
        **(lineup.cluster_queue_data(cluster, queue.name) if cluster and queue.kind == CLUSTER_QUEUE.kind else {}),
    }


def _supply_data(item: FlavorSupply) -> dict[str, Any]:
    nodes = {} if item.nodes is None else {"nodes": item.nodes}
    return _amounts(item, "nominal", "used", "allocatable", "free") | nodes


def _show(trees: list[Queue], flavors: list[FlavorSupply], result: QueueOverview) -> None:
    used, borrowed, waiting, unused = marks = "█▓▒░" if sys.stdout.isatty() else "#+~."
    rows = [["NAME", "FLAVOR", "RESOURCE", "USED", "BORROWED", "WAITING"]]
    quotas: list[QuotaUse | None] = []
    for depth, queue in (pair for tree in trees for pair in tree.walk()):
        name = "  " * depth + queue.name + ("" if queue.kind == "ClusterQueue" else "/")
        own = [[name if not index else "", *_cells(item)] for index, item in enumerate(queue.quotas)]
        rows += own or [[name, *[""] * 5]]
        quotas += queue.quotas or [None]
    room = terminal.width() - sum(max(map(len, column)) + 2 for column in zip(*rows, strict=True))
    length = max(min(room // 2, _BAR), _SHORTEST_BAR)
    bars = (_bar(item, marks, length) if item else "" for item in quotas)
    terminal.table([[*row, bar] for row, bar in zip(rows, ["QUOTA", *bars], strict=True)])
    terminal.line(f"{used} used   {borrowed} borrowed   {waiting} waiting   {unused} unused")
    print()
    terminal.records([_counts(queue) for queue in _cluster_queues(trees)])
    if flavors:
        print()
        terminal.records([_supply_row(item) for item in flavors])
    if result.problems:
        print()
    for problem in result.problems:
        severity = problem.reason.value.severity
        terminal.line(f"{severity}: {problem.message}", hang=2, label=terminal.coloured(severity))


def _cells(item: QuotaUse) -> list[str]:
    used, nominal, borrowed, waiting = (
        approximate(item.resource, value) for value in (item.used, item.nominal, item.borrowed, item.waiting)
    )
    figures = (f"{used}/{nominal}", borrowed if item.borrowed else "", waiting if item.waiting else "")
    return [item.flavor, item.resource, *figures]


def _bar(item: QuotaUse, marks: str, full: int) -> terminal.Cell:
    """Draws a bar of a quota's use.

    The nominal quota is `full` marks long. What is borrowed or waiting may run on for as far again.
    """
    scale = item.nominal or item.used or item.waiting

    def length(amount: int) -> int:
        return max(round(full * amount / scale), 1) if amount > 0 else 0

    own = min(length(item.used - item.borrowed), full - (item.used < item.nominal))
    bar = marks[0] * own + marks[1] * min(length(item.borrowed), full) + marks[2] * min(length(item.waiting), 2 * full)
    bar = (bar if len(bar) <= 2 * full else bar[: 2 * full - 1] + ">").ljust(full if item.nominal else 0, marks[3])
    return terminal.Cell(bar, "yellow" if item.borrowed else None)


def _counts(queue: Queue) -> terminal.Row:
    starting = queue.waiting["Now"] + queue.waiting["ByPreemption"]
    counts = {
        "ADMITTED": queue.admitted,
        "STARTING": starting,
        "LATER": queue.waiting["Later"],
        "NEVER": queue.waiting["Never"],
    }
    return {"CLUSTERQUEUE": queue.name, **{title: str(count) for title, count in counts.items()}}


def _supply_row(item: FlavorSupply) -> terminal.Row:
    amounts = {"NOMINAL": item.nominal, "USED": item.used, "ALLOCATABLE": item.allocatable, "FREE": item.free}
    return {
        "FLAVOR": item.flavor,
        "NODES": "" if item.nodes is None else str(item.nodes),
        "RESOURCE": item.resource,
        **{title: "" if value is None else approximate(item.resource, value) for title, value in amounts.items()},
    }
