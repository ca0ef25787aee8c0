"""Endpoints, metrics, logs, Events, and what a failed start says."""

import json
from datetime import datetime

import pytest

from footprint.sandbox.credentials import write_kubeconfig
from tests.support import builders as b
from tests.support.observing import FAST, SMALL, log_records, populate, run_once, settle, writes
from tests.support.operator import Operator

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())


@pytest.fixture(scope="module")
def operator(cluster):
    with Operator(cluster, *FAST, "--log-level", "debug") as started:
        yield started


def test_health_and_readiness(operator):
    assert operator.get("/healthz") == (200, "ok\n")
    status, text = operator.get("/readyz")
    assert status == 200
    assert {"ok", "pods: watching", "rayjobs.ray.io: absent"} <= set(text.splitlines())


def test_metrics_agree_with_the_reports(cluster, ns, operator):
    populate(ns)
    ns.create(b.job("too-big", requests={"cpu": "1000"}, limits={"cpu": "1000"}))
    settle(cluster, operator)
    statuses = [report["status"] for report in cluster.list("Footprint")]

    for verdict in ("Ok", "NoNodeFits", "Rejected"):
        expected = sum(status["verdict"] == verdict for status in statuses)
        assert operator.metric("kube_footprint_workloads", verdict=verdict) == expected
    reason = ns.get("Footprint", "job-too-big")["status"]["findings"][0]["reason"]
    expected = sum(any(finding["reason"] == reason for finding in status["findings"]) for status in statuses)
    assert operator.metric("kube_footprint_findings", reason=reason, severity="error") == expected
    assert operator.metric("kube_footprint_reports", kind="Footprint") == len(statuses)
    assert operator.metric("kube_footprint_reports", kind="NodeFootprint") == 4
    assert operator.metric("kube_footprint_namespace_reserved", namespace=ns.namespace, resource="cpu") == 0.1
    assert operator.metric("kube_footprint_namespace_reserved", namespace=ns.namespace, resource="memory") == 64 << 20
    assert writes(operator, kind="Pod", verb="patch", result="ok") >= 1
    assert operator.metric("kube_footprint_watch_age_seconds", resource="pods") > 0
    assert operator.metric("kube_footprint_leader") == operator.metric("kube_footprint_ready") == 1


def test_workloads_and_invented_resources_add_no_series(cluster, ns, operator):
    def series():
        samples = (sample for sample in operator.metrics() if sample.name != "kube_footprint_writes_total")
        return {(sample.name, *sample.labels.items()) for sample in samples}

    ns.create(b.pod("first", requests=SMALL))
    settle(cluster, operator)
    before = series()

    for index in range(10):
        ns.create(b.pod(f"pod-{index}", limits={f"example.com/invented-{index}": 1}))
    settle(cluster, operator)

    assert series() == before


def test_logs_are_json_lines(cluster, ns, operator):
    ns.create(b.pod("solo"))
    settle(cluster, operator)

    records = log_records(operator)
    assert all({"time", "level", "logger", "message"} <= record.keys() for record in records)
    assert all(datetime.fromisoformat(record["time"]).tzinfo for record in records)
    assert {record["level"] for record in records} == {"DEBUG", "INFO"}
    assert any(f"{ns.namespace}/pod-solo" in record["object"] for record in log_records(operator, "wrote"))


def test_one_event_for_each_turn_to_a_bad_verdict(cluster, ns, operator):
    def resize(cpu, replicas=1):
        (applied,) = ns.apply(b.deployment("web", replicas=replicas, requests={"cpu": cpu}))
        settle(cluster, operator)
        return applied

    def reasons():
        return [event["reason"] for event in ns.list("Event")]  # their names sort by time

    resize(1)
    assert reasons() == []

    web = resize(1000)
    (event,) = ns.list("Event")
    assert (event["type"], event["reason"]) == ("Warning", "NoNodeFits")
    assert event["message"] == ns.get("Footprint", "deployment-web")["status"]["message"]
    assert event["involvedObject"]["uid"] == web["metadata"]["uid"]

    resize(2000)
    ns.delete("Footprint", "deployment-web")
    settle(cluster, operator)
    ns.patch("Footprint", "deployment-web", {"status": {"verdict": "Ok"}})
    settle(cluster, operator)
    operator.kill()
    ns.patch("Deployment", "web", {"spec": {"replicas": 2}})  # so the new process has to write the report
    operator.start()
    settle(cluster, operator)
    assert reasons() == ["NoNodeFits"]

    resize(1)
    resize(1000)
    resize(60, replicas=3)
    assert reasons() == ["NoNodeFits", "NoNodeFits", "NoRoom"]


def fail_to_start(operator, *args, **env):
    """The one line that it prints."""
    result = run_once(operator, *args, **env)
    assert (result.returncode, result.stdout) == (2, ""), result.stderr
    (line,) = result.stderr.splitlines()
    return line


def test_a_bad_flag_or_config_file_ends_it(operator, tmp_path):
    """tests/unit/controller/test_options.py has the rest of them."""
    (tmp_path / "config.yaml").write_text("kinds: [\n")
    assert "--qps" in fail_to_start(operator, "--qps", "0")
    assert "config.yaml" in fail_to_start(operator, "--config", tmp_path / "config.yaml")


def test_an_address_that_it_cannot_listen_on_ends_it(operator):
    for address in (operator.url.removeprefix("http://"), "a..b:8080"):
        assert json.loads(fail_to_start(operator, "--listen", address))["message"] == "cannot listen"


def test_bad_credentials_end_it(cluster, operator, tmp_path):
    plane = cluster.plane
    wrong_token = write_kubeconfig(tmp_path / "token", plane.url, plane.ca, {"token": "wrong"})
    wrong_name = json.loads(plane.admin_kubeconfig.read_text())
    wrong_name["clusters"][0]["cluster"]["tls-server-name"] = "another.invalid"
    (tmp_path / "name").write_text(json.dumps(wrong_name))

    assert "set KUBECONFIG" in fail_to_start(operator, KUBECONFIG="")
    assert "401" in fail_to_start(operator, KUBECONFIG=wrong_token)
    assert "certificate" in fail_to_start(operator, KUBECONFIG=tmp_path / "name")
