"""The Grafana dashboard. Every replica reports the same figures about the cluster, so queries combine them by `max`."""

import json
from collections.abc import Iterator
from typing import Any, NamedTuple

PATH = "manifests/chart/generated/dashboard.json"
DATASOURCE = {"type": "prometheus", "uid": "${datasource}"}
GRID_WIDTH = 24


class Panel(NamedTuple):
    title: str
    description: str
    queries: dict[str, str]  # legend to PromQL
    type: str = "timeseries"
    unit: str = "short"
    alarm: dict[str, Any] | None = None  # a stat's colours, by threshold


def _steps(below_one: str, from_one: str) -> dict[str, Any]:
    return {"mode": "absolute", "steps": [{"color": below_one, "value": None}, {"color": from_one, "value": 1}]}


def _by_namespace(metric: str, resource: str = "$resource") -> str:
    return f'max by (namespace) (kube_footprint_namespace_{metric}{{resource="{resource}"}})'


def _capacity(title: str, resource: str, unit: str = "short") -> Panel:
    queries = {
        "allocatable": f'max(kube_footprint_allocatable{{resource="{resource}"}})',
        "held on nodes": f"sum({_by_namespace('held', resource)})",
        "reserved, with waiting pods": f"sum({_by_namespace('reserved', resource)})",
    }
    return Panel(title, "What the nodes offer, what pods hold on them, and what all pods ask for.", queries, unit=unit)


def _workloads(title: str, verdicts: str, description: str, colour: str) -> Panel:
    query = f'sum(max by (verdict) (kube_footprint_workloads{{verdict=~"{verdicts}"}}))'
    return Panel(title, description, {title: query}, "stat", alarm=_steps("green", colour))


_HELD, _RESERVED = _by_namespace("held"), _by_namespace("reserved")

# Each section is a list of rows, and the panels of a row share its width.
SECTIONS = {
    "Will it run": [
        [
            _workloads("Cannot run", "Rejected|OverQuota|NoNodeFits", "Rejected, OverQuota or NoNodeFits.", "red"),
            _workloads("Waiting for room", "NoRoom", "Some node could take the pod, but not now.", "orange"),
            _workloads("Not judged", "Unknown", "Something that the verdict depends on is not known.", "orange"),
            Panel(
                "Replicas writing",
                "Replicas that are ready and lead. With none, reports are going stale.",
                {"writing": "sum(kube_footprint_leader * kube_footprint_ready) or vector(0)"},
                "stat",
                alarm=_steps("red", "green"),
            ),
        ],
        [
            Panel(
                "Workloads by verdict",
                "List them with kubectl get footprints -A --field-selector status.verdict!=Ok",
                {"{{verdict}}": "max by (verdict) (kube_footprint_workloads)"},
            ),
            Panel(
                "Workloads by finding",
                "Errors and warnings.",
                {"{{reason}}": 'max by (reason) (kube_footprint_findings{severity!="info"}) > 0'},
            ),
        ],
    ],
    "Capacity": [
        [_capacity("CPU", "cpu"), _capacity("Memory", "memory", "bytes"), _capacity("$resource", "$resource")],
        [
            Panel(
                "$resource held on nodes, by namespace",
                "The ten namespaces that hold the most.",
                {"{{namespace}}": f"topk(10, {_HELD})"},
            ),
            Panel(
                "$resource waiting for a node, by namespace",
                "What pods that have no node ask for, in the ten namespaces where that is most.",
                {"{{namespace}}": f"topk(10, ({_RESERVED} - {_HELD}) > 0)"},
            ),
        ],
    ],
    "The operator": [
        [
            Panel(
                "Writes a second",
                "The log has the API server's answer to those that were refused or failed.",
                {"{{kind}} {{result}}": "sum by (kind, result) (rate(kube_footprint_writes_total[$__rate_interval]))"},
                unit="reqps",
            ),
            Panel(
                "Queued work on the leader",
                "A backlog that lasts calls for a higher --qps.",
                {
                    "{{queue}}": "max by (queue) "
                    "(kube_footprint_queue_depth and ignoring (queue) kube_footprint_leader == 1)"
                },
            ),
            Panel(
                "Time since the API server answered",
                "For the five kinds where it is longest. A quiet watch is heard from about once a minute.",
                {"{{resource}}": "topk(5, max by (resource) (kube_footprint_watch_age_seconds))"},
                unit="s",
            ),
        ],
        [
            Panel(
                "Memory in use",
                "Resident memory of each replica.",
                {"{{instance}}": "process_resident_memory_bytes and on (job, instance) kube_footprint_ready"},
                unit="bytes",
            ),
            Panel(
                "CPU in use",
                "Cores used by each replica.",
                {
                    "{{instance}}": "rate(process_cpu_seconds_total[$__rate_interval]) "
                    "and on (job, instance) kube_footprint_ready"
                },
            ),
            Panel(
                "Event loop lag, 99th percentile",
                "How long other work keeps a change waiting.",
                {
                    "{{instance}}": "histogram_quantile(0.99, sum by (instance, le) "
                    "(rate(kube_footprint_event_loop_lag_seconds_bucket[$__rate_interval])))"
                },
                unit="s",
            ),
        ],
    ],
}

VARIABLES = [
    {"name": "datasource", "label": "Data source", "type": "datasource", "query": "prometheus"},
    {
        "name": "resource",
        "label": "Resource",
        "type": "query",
        "datasource": DATASOURCE,
        "query": "label_values(kube_footprint_allocatable, resource)",
        "current": {"text": "nvidia.com/gpu", "value": "nvidia.com/gpu"},
        "refresh": 2,  # when the time range changes
        "sort": 1,
    },
]


def files() -> dict[str, str]:
    dashboard = {
        "uid": "kube-footprint",
        "title": "kube-footprint",
        "description": "What workloads reserve, and whether they will run.",
        "tags": ["kubernetes"],
        "schemaVersion": 39,
        "graphTooltip": 1,
        "refresh": "1m",
        "time": {"from": "now-6h", "to": "now"},
        "templating": {"list": VARIABLES},
        "panels": [{"id": number} | panel for number, panel in enumerate(_laid_out(), 1)],
    }
    return {PATH: json.dumps(dashboard, indent=2) + "\n"}


def _laid_out() -> Iterator[dict[str, Any]]:
    top = 0
    for title, rows in SECTIONS.items():
        yield {"type": "row", "title": title, "gridPos": {"x": 0, "y": top, "w": GRID_WIDTH, "h": 1}}
        top += 1
        for row in rows:
            width, height = GRID_WIDTH // len(row), 4 if row[0].type == "stat" else 8
            for column, panel in enumerate(row):
                yield _panel(panel) | {"gridPos": {"x": column * width, "y": top, "w": width, "h": height}}
            top += height


def _panel(panel: Panel) -> dict[str, Any]:
    # A stat asks for the present only, or it would go on showing the last value of an operator that is gone.
    targets = [
        {"refId": chr(ord("A") + index), "expr": query, "legendFormat": legend, "instant": panel.type == "stat"}
        for index, (legend, query) in enumerate(panel.queries.items())
    ]
    defaults = {"unit": panel.unit, "min": 0} | ({"thresholds": panel.alarm} if panel.alarm else {})
    return {
        "type": panel.type,
        "title": panel.title,
        "description": panel.description,
        "datasource": DATASOURCE,
        "targets": targets,
        "fieldConfig": {"defaults": defaults, "overrides": []},
    }
