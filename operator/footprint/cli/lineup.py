"""Who holds a Kueue queue's quota and who waits for it, as tables and as data."""

from collections.abc import Sequence
from typing import Any

from footprint.api.workload import KueueReport
from footprint.cli import terminal
from footprint.core.model import Key
from footprint.core.resources import Resources
from footprint.core.state.cluster import Cluster
from footprint.core.times import timestamp_of
from footprint.kueue.lineup import LocalUse, QuotaHolder, Waiter, holders, in_the_way, waiters
from footprint.kueue.records import Usage
from footprint.kueue.tree import by_resource

_MAX_EXPLAINED = 10  # rows of each table in `explain`


def show_local_queues(own: Sequence[LocalUse], *, spaced: bool) -> None:
    rows = [
        (local.name, local.cluster_queue, str(local.admitted), str(local.waiting), str(_amounts(local.usage)))
        for local in own
    ]
    terminal.table([("LOCALQUEUE", "CLUSTERQUEUE", "ADMITTED", "WAITING", "HOLDS"), *rows])
    if spaced:
        print()


def show_cluster_queue(cluster: Cluster, name: str) -> None:
    if holding := holders(cluster, name):
        terminal.heading(f"Holding quota in {name}")
        terminal.records(list(map(_holder_row, holding)), indent=2)
    if waiting := waiters(cluster, name):
        terminal.heading(f"Waiting in {name}")
        terminal.records(list(map(_waiter_row, waiting)), indent=2)


def show_turn(cluster: Cluster, key: Key, kueue: KueueReport) -> None:
    """Shows when a waiting workload starts, what is ahead of it, and who holds the quota that it needs."""
    if kueue.position:
        terminal.line(f"it is number {kueue.position} in line", indent=2)
    if kueue.starts_by:
        promise = f"it starts by {kueue.starts_by}, if every job uses all of its time limit and nothing else arrives"
        terminal.line(promise, indent=2, hang=2)
    else:
        terminal.line("the time limits that are known give no time by which it starts", indent=2, hang=2)
    ahead, holding = in_the_way(cluster, key)
    _show_some("Ahead of it", list(map(_waiter_row, ahead)), kueue.cluster_queue)
    rows = [_holder_row(item) | {"CLUSTERQUEUE": item.cluster_queue} for item in holding]
    _show_some("Holding the quota", rows, kueue.cluster_queue)


def _show_some(title: str, rows: Sequence[terminal.Row], cluster_queue: str) -> None:
    if rows:
        terminal.heading(f"  {title}")
        terminal.records(rows[:_MAX_EXPLAINED], indent=2)
    if (more := len(rows) - _MAX_EXPLAINED) > 0:
        terminal.line(f"and {more} more; see `kubectl footprint queues {cluster_queue}`", indent=2)


def _holder_row(item: QuotaHolder) -> terminal.Row:
    figures = {"PRIORITY": str(item.priority), "HOLDS": str(_amounts(item.usage)), "ENDS BY": _time(item.ends_by)}
    return {**_names(item.workload), **figures}


def _waiter_row(item: Waiter) -> terminal.Row:
    return {
        "POSITION": str(item.position or ""),
        **_names(item.workload),
        "PRIORITY": str(item.priority),
        "NEEDS": str(item.needs),
        "OUTLOOK": item.outlook or "Unknown",
        "STARTS BY": _time(item.starts_by),
    }


def _names(key: Key) -> dict[str, str]:
    return {"NAMESPACE": key.namespace, "NAME": f"{key.kind.lower()}/{key.name}"}


def local_data(local: LocalUse) -> dict[str, Any]:
    counts = {"admitted": local.admitted, "waiting": local.waiting}
    return {"name": local.name, "clusterQueue": local.cluster_queue, **counts, "holds": _amounts(local.usage).to_text()}


def cluster_queue_data(cluster: Cluster, name: str) -> dict[str, Any]:
    holding = [
        _data(item, holds=_amounts(item.usage).to_text(), endsBy=_time(item.ends_by)) for item in holders(cluster, name)
    ]
    line = [
        _data(
            item,
            needs=item.needs.to_text(),
            outlook=item.outlook,
            position=item.position,
            startsBy=_time(item.starts_by),
        )
        for item in waiters(cluster, name)
    ]
    return {"holders": holding, "line": line}


def _data(item: QuotaHolder | Waiter, **fields: object) -> dict[str, object]:
    key, known = item.workload, {name: value for name, value in fields.items() if value}
    return {"kind": key.kind, "namespace": key.namespace, "name": key.name, "priority": item.priority, **known}


def _amounts(usage: Usage) -> Resources:
    return Resources(by_resource(usage))


def _time(seconds: float | None) -> str:
    return "" if seconds is None else timestamp_of(seconds)
