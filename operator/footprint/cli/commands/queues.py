"""`queues`: Kueue's cohort trees, beside what the nodes really have."""

import sys
from typing import Any, get_args

import click

from footprint.cli import formats, options, terminal
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.core.resources import approximate, as_quantity
from footprint.kueue.overview import FlavorSupply, Queue, QueueOverview, QuotaUse, overview
from footprint.kueue.results import Outlook

_BAR, _SHORTEST_BAR = 12, 4


@click.command("queues", short_help="Draw Kueue's quotas, with what is used, borrowed and waiting.")
@click.argument("names", nargs=-1, metavar="[NAME]...")
@options.files
@options.output("table", *formats.DATA)
@options.connection
@options.settings
@click.option("-n", "--namespace", hidden=True, expose_value=False)  # as for `kubectl get clusterqueues`
@click.option("-A", "--all-namespaces", is_flag=True, hidden=True, expose_value=False)
def command(names: tuple[str, ...], output: str, **flags: Any) -> None:
    """Draw each cohort and ClusterQueue by flavor and resource, and then what the flavors' nodes really have.

    It also names quota that is held for pods that do not run, quota above what a flavor's nodes can give, and flavors
    that match no node. Name cohorts or ClusterQueues to see only those.

    \b
      kubectl footprint queues
      kubectl footprint queues research -o json
    """
    inputs = Inputs.load(Request(**flags, all_namespaces=True))
    result = overview(inputs.cluster)
    trees = _chosen(result, [name.rpartition("/")[2] for name in names])
    used = {quota.flavor for tree in trees for quota in tree.quotas}
    flavors = [item for item in result.flavors if item.flavor in used]
    if output in formats.DATA:
        findings = [
            {"reason": item.reason.name, "severity": item.reason.value.severity, "message": item.message}
            for item in result.problems
        ]
        data = {
            "items": list(map(_queue_data, trees)),
            "flavors": list(map(_supply_data, flavors)),
            "findings": findings,
        }
        formats.write_data({"partial": bool(result.doubts), **data}, output)
    else:
        _show(trees, flavors, result)
    for doubt in result.doubts:
        terminal.note(f"these figures are partial: {doubt.message}")
    inputs.finish()


def _chosen(result: QueueOverview, names: list[str]) -> list[Queue]:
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


def _queue_data(queue: Queue) -> dict[str, Any]:
    return {
        "kind": queue.kind,
        "name": queue.name,
        "admitted": queue.admitted,
        "waiting": {outlook: queue.waiting[outlook] for outlook in get_args(Outlook)},
        "quotas": [_amounts(item, "nominal", "used", "borrowed", "waiting", "idle") for item in queue.quotas],
        "children": list(map(_queue_data, queue.children)),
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
    queues = [queue for tree in trees for _, queue in tree.walk() if queue.kind == "ClusterQueue"]
    terminal.records([_counts(queue) for queue in queues])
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
