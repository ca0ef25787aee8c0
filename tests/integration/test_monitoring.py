"""The chart's dashboard and alert rules, against a real Prometheus that scrapes two replicas of the operator."""

import json
import math
import re

import pytest
import yaml

from tests.support import builders as b
from tests.support.chart import IMAGE, only, rendered
from tests.support.credentials import operator_kubeconfig
from tests.support.observing import FAST, restrict
from tests.support.operator import Operator
from tests.support.prometheus import Prometheus
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())


@pytest.fixture(scope="module")
def chart():
    return rendered(IMAGE | {name: {"enabled": True} for name in ("serviceMonitor", "prometheusRule", "dashboard")})


@pytest.fixture(scope="module")
def dashboard(chart):
    return json.loads(only(chart, "ConfigMap")["data"]["kube-footprint.json"])


@pytest.fixture(scope="module")
def rules(chart):
    return only(chart, "PrometheusRule")["spec"]


@pytest.fixture(scope="module")
def operators(cluster):
    """On a cluster with something for every panel to show, and for most alerts to fire on."""
    team, waiting = cluster.new_namespace("team"), cluster.new_namespace("waiting")
    for node in ("gpu-1", "gpu-2"):
        team.create(b.pod(node, limits={"cpu": 2, "memory": "1Gi", b.GPU: 6}, nodeName=node))
    waiting.create(b.pod("no-room", limits={"cpu": 1, b.GPU: 4}))
    waiting.create(b.job("too-big", requests={"cpu": 1000}))
    deferred = {"type": "PodResizePending", "status": "True", "reason": "Deferred"}
    team.patch("Pod", "gpu-1", {"status": {"phase": "Running", "conditions": [deferred]}}, subresource="status")

    kubeconfig = operator_kubeconfig(cluster)
    restrict(cluster, "cronjobs")
    restrict(cluster, "pods/status")
    flags = (*FAST, "--leader-elect", "--max-reports=3")
    with (
        Operator(cluster, *flags, kubeconfig=kubeconfig) as one,
        Operator(cluster, *flags, kubeconfig=kubeconfig) as two,
    ):
        yield [one, two]


@pytest.fixture(scope="module")
def prometheus(cluster, operators, chart, rules):
    path = cluster.plane.directory / "rules.yaml"
    path.write_text(yaml.safe_dump(rules))
    (endpoint,) = only(chart, "ServiceMonitor")["spec"]["endpoints"]
    started = Prometheus(cluster.plane, operators, endpoint, path)
    started.start()
    eventually(lambda: started.query("sum(up)"), [({}, 2)])
    return started


def panel_values(prometheus, panel):
    """Legend to value, as Grafana would show them."""
    values = {}
    for target in panel["targets"]:
        query = target["expr"].replace("$resource", b.GPU).replace("$__rate_interval", "1m")
        for labels, value in prometheus.query(query):
            legend = re.sub(r"\{\{(\w+)}}", lambda match, labels=labels: labels[match[1]], target["legendFormat"])
            assert legend not in values and math.isfinite(value), legend
            values[legend] = value
        assert prometheus.query(query), query
    return values


def test_every_query_of_the_dashboard_has_data(prometheus, dashboard):
    panels = {panel["title"]: panel for panel in dashboard["panels"] if panel["type"] != "row"}

    shown = {title: eventually(lambda p=panel: panel_values(prometheus, p)) for title, panel in panels.items()}

    assert shown["Cannot run"] == {"Cannot run": 1}, "two replicas do not count it twice"
    assert shown["Waiting for room"] == {"Waiting for room": 1}
    assert shown["Replicas writing"] == {"writing": 1}
    assert shown["CPU"] == {"allocatable": 160, "held on nodes": 4, "reserved, with waiting pods": 5}
    assert shown["Memory"]["held on nodes"] == 2 << 30
    assert shown["$resource"] == {"allocatable": 16, "held on nodes": 12, "reserved, with waiting pods": 16}
    assert shown["$resource held on nodes, by namespace"] == {"team": 12, "waiting": 0}
    assert shown["$resource waiting for a node, by namespace"] == {"waiting": 4}
    assert len(shown["Memory in use"]) == 2

    _, resource = dashboard["templating"]["list"]
    metric, label = re.fullmatch(r"label_values\((\w+), (\w+)\)", resource["query"]).groups()
    assert {"cpu", "memory", b.GPU} <= set(prometheus.api(f"label/{label}/values", **{"match[]": metric}))


def test_every_alert_rule_selects_series_that_have_the_labels_of_its_text(prometheus, rules):
    for rule in (rule for group in rules["groups"] for rule in group["rules"]):
        without_threshold = re.sub(r"^absent| > \d+$", "", rule["expr"])
        for labels, _ in eventually(lambda query=without_threshold: prometheus.query(query)):
            assert set(re.findall(r"\$labels\.(\w+)", str(rule))) <= labels.keys(), rule["alert"]
        for label, choices in re.findall(r'(verdict|reason)=~"(.*?)"', rule["expr"]):
            assert set(choices.split("|")) <= set(prometheus.api(f"label/{label}/values")), rule["alert"]


def test_alerts_start_for_what_is_wrong_and_for_nothing_else(prometheus, operators):
    def summaries():
        return {
            alert["labels"]["alertname"]: alert["annotations"]["summary"]
            for alert in prometheus.api("alerts")["alerts"]
        }

    expected = {
        "KubeFootprintWatchForbidden": "cronjobs.batch",
        "KubeFootprintWritesFailing": "kind Pod",
        "KubeFootprintReportCapReached": "1 workloads have no Footprint",
        "WorkloadsCannotRun": "1 workloads are NoNodeFits",
        "WorkloadResizeStuck": "1 workloads have the finding ResizeDeferred",
    }
    eventually(lambda: summaries().keys(), expected.keys())
    for name, summary in summaries().items():
        assert expected[name] in summary

    for operator in operators:
        operator.kill()

    eventually(lambda: "KubeFootprintNotWriting" in summaries())
    assert {rule["health"] for group in prometheus.api("rules")["groups"] for rule in group["rules"]} == {"ok"}
