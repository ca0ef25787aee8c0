"""`explain`: the working behind one workload's figures."""

from collections.abc import Iterator
from typing import Any

import click
import msgspec

from footprint.api.reasons import Reason
from footprint.api.workload import ContainerReport, Downward, FootprintStatus, PodResources, PodSetReport
from footprint.cli import choosing, completion, figures, findings, fixes, formats, lineup, options, terminal
from footprint.cli.commands.fit import show_node_groups
from footprint.cli.inputs import Inputs
from footprint.cli.options import Request
from footprint.cli.selectors import parse_names
from footprint.core.model import Container, Key, PodSpec
from footprint.core.resources import is_pod_level, show
from footprint.core.rules import totals
from footprint.kueue.mismatches import has_kueue
from footprint.planning import capacity
from footprint.quota.shortfalls import SHORT_OF_QUOTA, shortfalls
from footprint.workloads.grouping import view_of
from footprint.workloads.view import Group

_TYPES = {"Container": "", "InitContainer": " (init)", "Sidecar": " (sidecar)"}
_SOURCES = {"Spec": "as written", "Limit": "its limit", "Containers": "the containers"}
_DOWNWARD_SOURCES = {
    "Container": "the container",
    "PodLimit": "the pod-level limit",
    "NodeAllocatable": "node allocatable",
    "Unset": "nothing: it is not set",
}


@click.command("explain", short_help="Show how one workload's figures come about.")
@click.argument("names", nargs=-1, metavar="KIND/NAME", shell_complete=completion.workloads)
@options.files
@options.with_cluster
@options.namespace
@options.output("text", *formats.DATA)
@options.connection
@options.settings
def command(names: tuple[str, ...], output: str, **flags: Any) -> None:
    """Show what was written, what was filled in and by what, how it adds up, and how to fix each finding.

    \b
      kubectl footprint explain deploy/web
      kubectl footprint explain job/train -f manifests/
    """
    chosen = parse_names(names)
    inputs = Inputs.load(Request(**flags))
    key, report = choosing.one_workload(inputs, chosen)
    found = fixes.fixes_of(inputs, key, report.status)
    if output in formats.DATA:
        data = msgspec.to_builtins(report) | ({"fixes": list(map(fixes.as_data, found))} if found else {})
        formats.write_data(data, output)
        return inputs.finish()
    status, view = report.status, capacity.view_to_fit(inputs.cluster, key)
    with_kueue = bool(status.kueue) or has_kueue(inputs.cluster)
    terminal.line(f"{key}: {status.verdict}", label=terminal.coloured(status.verdict))
    if status.message:
        terminal.line(status.message, indent=2)
    for pod_set, group in zip(status.pod_sets, view.groups if view else (), strict=False):
        _show_pod_set(pod_set, group, with_kueue=with_kueue)
        if view and inputs.cluster.nodes and pod_set.placeable is not None and pod_set.placeable < pod_set.count:
            terminal.heading("  What rules out the nodes")
            with inputs.predicting() as prediction, prediction.settlement.before_pods_of(key):
                show_node_groups(capacity.of_group(inputs.cluster, view, group, {}).nodes)
    _show_whole(status, with_kueue=with_kueue)
    _show_queue(status)
    if status.kueue and status.kueue.outlook == "Later":
        lineup.show_turn(inputs.cluster, key, status.kueue)
    _show_findings(status, is_fixed=bool(found))
    _show_quotas(inputs, key, status)
    fixes.show(inputs, key, found)
    return inputs.finish()


def _show_pod_set(pod_set: PodSetReport, group: Group, *, with_kueue: bool) -> None:
    facts = [figures.counted(pod_set.count, "pod"), pod_set.qos_class]
    for text, count in (("quota allows", pod_set.quota_allows), ("the nodes can take", pod_set.placeable)):
        if count is not None and count < pod_set.count:
            facts.append(f"{text} {count}")
    terminal.heading(f"Pod set {pod_set.name}: {', '.join(facts)}")
    parts: list[tuple[str, ContainerReport | PodResources]] = [
        (container.name + _TYPES[container.type], container) for container in pod_set.containers
    ]
    parts += [("(pod-level)", pod_set.pod_resources)] if pod_set.pod_resources else []
    written = _SOURCES if group.shape.template else _SOURCES | {"Spec": "the stored pod"}
    rows = [row for name, part in parts for row in _values(name, part, written)]
    terminal.table([("CONTAINER", "FIELD", "VALUE", "FROM"), *rows], indent=2)

    if names := figures.in_order([*pod_set.reserved, *pod_set.requests, *pod_set.limits, *pod_set.unbounded]):
        terminal.heading("  Each pod")
        terminal.records([_totals(pod_set, group, name, with_kueue=with_kueue) for name in names], indent=2)
    if pod_set.downward:
        terminal.heading("  Downward API")
        terminal.table([("WHERE", "SELECTS", "VALUE", "FROM"), *map(_downward, pod_set.downward)], indent=2)


def _totals(pod_set: PodSetReport, group: Group, name: str, *, with_kueue: bool) -> terminal.Row:
    row: terminal.Row = {"RESOURCE": name}
    row |= {"KUEUE": figures.exact(pod_set.requests, name, "-")} if with_kueue else {}
    return row | {
        "LIMIT": "none" if name in pod_set.unbounded else figures.exact(pod_set.limits, name, "-"),
        "RESERVED": figures.exact(pod_set.reserved, name, "-"),
        "MADE OF": _sum(group, name),
    }


def _values(name: str, part: ContainerReport | PodResources, sources: dict[str, str]) -> Iterator[list[str]]:
    if not (part.requests or part.limits):
        yield [name, "(none)", "", ""]
    for side, values in (("requests", part.requests), ("limits", part.limits)):
        for resource in figures.in_order(values):
            source = part.sources[f"{side}.{resource}"]
            yield [name, f"{side}.{resource}", figures.exact(values, resource), sources.get(source, source)]
            name = ""


def _sum(group: Group, name: str) -> str:
    spec = group.shape.spec
    if spec.pod_level and name in spec.pod_level.requests and is_pod_level(name):
        terms = [("pod-level", spec.pod_level.requests[name])]
    else:
        terms = [(item.name, item.requests.get(name, 0)) for item in _at_peak(spec, name)]
    terms.append(("overhead", spec.overhead.get(name, 0)))
    text = " + ".join(f"{show(name, amount)} {part}" for part, amount in terms if amount)
    resizing = group.shape.held.reserved.get(name, 0) != totals.requests(spec).to_units().get(name, 0)
    return f"{text} is asked for, but a resize is unfinished" if resizing else text


def _at_peak(spec: PodSpec, name: str) -> list[Container]:
    """The containers that run together when the pod needs the most."""
    lasting = [item for item in spec.containers if item.type != "InitContainer"]
    if sum(item.requests.get(name, 0) for item in lasting) >= totals.container_requests(spec).get(name, 0):
        return lasting
    peak = totals.peak_init_container(spec, name)
    return [*(item for item in spec.containers[: spec.containers.index(peak)] if item.type == "Sidecar"), peak]


def _downward(entry: Downward) -> tuple[str, ...]:
    where = f"{entry.env} in {entry.container}" if entry.env else f"{entry.volume}/{entry.path}"
    value = entry.value or (f"{entry.min} to {entry.max}" if entry.min else "unknown")
    stale = f"; a restart gives {entry.after_restart}" if entry.after_restart else ""
    return where, entry.resource, value, _DOWNWARD_SOURCES[entry.source] + stale


def _show_queue(status: FootprintStatus) -> None:
    if not (status.kueue and status.kueue.outlook and status.kueue.cluster_queue):
        return
    terminal.heading(figures.outlook(status.kueue))
    for item in status.kueue.assignments:
        flavors = ", ".join(f"{resource} on flavor {flavor}" for resource, flavor in item.flavors.items())
        terminal.line(
            f"{item.pod_set}: {figures.counted(item.count, 'pod')}, with {flavors or 'no quota'}", indent=2, hang=2
        )


def _show_whole(status: FootprintStatus, *, with_kueue: bool) -> None:
    if status.count is None:
        return
    terminal.heading(f"In all: {figures.counted(status.count, 'pod')}")
    lines = {"the scheduler reserves": status.reserved} | ({"Kueue charges": status.requests} if with_kueue else {})
    if status.kueue and status.kueue.booked is not None:
        lines[f"Kueue has booked in {status.kueue.queue}"] = status.kueue.booked
    if status.live.pods:
        lines[f"live, in {figures.counted(status.live.pods, 'pod')}"] = status.live.reserved
    if status.rollout:
        lines[f"at a rollout's peak of {status.rollout.peak_pods} pods"] = status.rollout.peak
    if scaling := status.autoscaling:
        lines[f"at its autoscaler's minimum of {scaling.min_replicas}"] = scaling.reserved_at_min
        lines[f"at its autoscaler's maximum of {scaling.max_replicas}"] = scaling.reserved_at_max
    widest = max(map(len, lines))
    for text, values in lines.items():
        terminal.line(f"{text:{widest}}   {figures.listed(values)}", indent=2, hang=widest + 3)
    if status.devices:
        terminal.line(f"{'it claims':{widest}}   {figures.listed_devices(status.devices)}", indent=2, hang=widest + 3)
    if status.resize:
        terminal.heading("Unfinished resizes")
        for pod in status.resize.pods:
            sides = {"desired": pod.desired, "allocated": pod.allocated, "actual": pod.actual, "reserved": pod.reserved}
            terminal.line(f"{pod.pod}: {pod.state}" + (pod.since and f" since {pod.since}"), indent=2)
            for side, values in sides.items():
                terminal.line(f"{side:9}   {figures.listed(values)}", indent=4, hang=12)
    if status.truncated:
        terminal.note(f"these lists were cut, though the totals cover everything: {', '.join(status.truncated)}")


def _show_findings(status: FootprintStatus, *, is_fixed: bool) -> None:
    if status.findings:
        terminal.heading("Findings")
    for finding, following in zip(status.findings, [*status.findings[1:], None], strict=False):
        findings.show(finding, indent=2)
        has_fix = is_fixed and finding.reason == status.findings[0].reason and status.verdict != "Ok"
        if not has_fix and (following is None or following.reason != finding.reason):
            terminal.line(f"Fix: {findings.advice(finding)}", indent=4, hang=5)


def _show_quotas(inputs: Inputs, key: Key, status: FootprintStatus) -> None:
    if any(Reason[finding.reason] in SHORT_OF_QUOTA for finding in status.findings):
        with inputs.predicting() as prediction, prediction.settlement.before_pods_of(key):
            view = view_of(inputs.cluster, key)
            for short in shortfalls(inputs.cluster, view) if view else ():
                terminal.line(str(short), indent=2, hang=2)
