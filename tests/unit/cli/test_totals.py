"""The totals with which `inspect` ends: now, and at the peak."""

import json

import pytest

from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s
from tests.support.plugin import plugin

ONE = {"requests": {"cpu": 1}}


@pytest.fixture
def totals(tmp_path):
    def run(*objects):
        path = tmp_path / "objects.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return [" ".join(line.split()) for line in plugin("inspect", "-f", str(path)).out.splitlines()]

    return run


def test_the_peak_has_autoscalers_at_their_maximum_updates_surging_and_cron_jobs_running(totals):
    nightly = b.manifest("batch/v1", "CronJob", "nightly", spec={"jobTemplate": {"spec": b.job("x", **ONE)["spec"]}})
    work = [b.deployment("work", replicas=2, **ONE), b.pod_autoscaler("work", 2, 8), nightly]
    lines = totals(*work, b.quota(hard={"cpu": 10}))
    assert "With every autoscaler at its maximum: 9 cpu" in lines
    assert "At the peak, with every update surging: 11 pods, 11 cpu" in lines
    assert lines[-3:] == ["quota/quota cpu 3 0 10 7 11", "", "warning: quota/quota: cpu is 10, and the peak needs 11"]
    assert totals(*work, b.quota(hard={"cpu": 11}))[-1] == "quota/quota cpu 3 0 11 8 11"


def test_the_peak_of_what_runs_includes_what_is_in_use(totals):
    running = s.replicas(b.deployment("work", replicas=4, **ONE), *"aaaa")
    lines = totals(*running, s.counted(b.quota(hard={"cpu": 6}), {"cpu": "6"}), b.node("a", cpu=8))
    assert {"quota/quota cpu 0 6 6 0 7", "nodes cpu 0 4 8 4 5"} <= set(lines)


def test_claimed_devices_are_in_every_total(totals):
    context = [b.node("a"), d.device_class(), d.resource_slice("a", d.gpus(4))]
    work = [b.deployment("work", **d.from_template("gpu"), **ONE), d.claim_template("gpu", d.request(d.option(2)))]
    lines = totals(*context, *work, b.pod_autoscaler("work", 1, 2))
    assert f"With every autoscaler at its maximum: 2 cpu, 4 {d.DRIVER} devices" in lines
    assert f"nodes {d.DRIVER} devices 2 0 4 2 6" in lines


def test_a_workload_at_zero_surges_at_its_maximum(totals):
    spec = {"scaleTargetRef": {"name": "work"}, "maxReplicaCount": 4, "triggers": [{"type": "kafka"}]}
    scaler = b.manifest("keda.sh/v1alpha1", "ScaledObject", "scaler", spec=spec)
    lines = totals(b.deployment("work", replicas=0, **ONE), scaler)
    assert lines[-1] == "At the peak, with every update surging: 5 pods, 5 cpu"
