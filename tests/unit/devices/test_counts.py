"""Devices in the figures of workloads, nodes and namespaces."""

import csv
import json

import pytest

from tests.support import builders as b
from tests.support import devices as d
from tests.support import engine as s
from tests.support.plugin import plugin, saved
from tests.unit.devices.test_verdicts import CLUSTER, holder, wanting

CONFIG = {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config"}


@pytest.fixture
def run(tmp_path):
    def command(objects, *arguments):
        path = tmp_path / "objects.json"
        path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": objects}))
        return plugin(*arguments, "-f", path)

    return command


def test_a_template_counts_for_each_pod_and_a_shared_claim_once():
    claims = d.from_template("work")["resourceClaims"] + d.sharing("common")["resourceClaims"]
    work = b.job("work", parallelism=3, limits={b.GPU: 1}, resourceClaims=claims)
    objects = d.claim("common", d.request(d.option(4))), wanting(d.option(2))[0], work
    status = s.status(*objects)
    assert (status["gpu"], status["devices"], status["podSets"][0]["devices"]) == ("13", {d.DRIVER: 10}, {d.DRIVER: 2})
    namespace = s.namespace_status(*objects, b.job("other", **d.sharing("common")))
    assert (namespace["gpu"], namespace["devices"]) == ("13", {d.DRIVER: 10})


def test_the_totals_of_a_release_and_of_a_diff_count_a_shared_claim_once(tmp_path):
    old = [d.claim("common", d.request(d.option(4))), b.job("one", **d.sharing("common"))]
    new = [*old, b.job("other", **d.sharing("common")), *wanting(d.option(2), pods=3)]
    old, new = saved(tmp_path, *old), saved(tmp_path, *new)
    assert f"In all: 3 workloads, 5 pods, 10 {d.DRIVER} devices" in plugin("inspect", "-f", new).lines
    assert f"{d.DRIVER} devices 4 10 +6" in plugin("diff", old, new).lines


def test_a_namespace_tells_queued_devices_from_running_ones():
    template, queued = wanting(d.option(2), pods=3)
    queued["metadata"]["labels"] = {"kueue.x-k8s.io/queue-name": "team"}
    status = s.namespace_status(template, queued, b.job("other", **d.from_template("work")))
    assert (status["queued"]["devices"], status["running"]["devices"]) == ({d.DRIVER: 6}, {d.DRIVER: 2})


def test_a_claim_whose_size_depends_on_the_node_counts_as_it_would_be_allocated():
    status = s.status(*CLUSTER, *wanting(d.option(3), d.option(1), pods=2))
    assert status["gpu"] == "4"
    s.assert_finding(status, "DevicesEstimated", "ResourceClaimTemplate work")
    assert s.status(*CLUSTER, *wanting(d.option("All")))["gpu"] == "4"
    assert s.status(*wanting(d.option("All")))["gpu"] == "DRA"


def test_an_allocated_claim_counts_as_allocated():
    template, job = wanting(d.option(4), d.option(1))
    status = s.status(*CLUSTER, template, s.stored(job), *holder("one", "gpu-0", "gpu-1", owner=job))
    assert status["gpu"] == "2" and "DevicesEstimated" not in s.findings(status)


@pytest.mark.parametrize(
    ("name", "driver", "configured", "gpu"),
    [
        ("mig.example.com", "x.example.com", None, "2"),
        ("h100", "gpu.example.com", None, "2"),
        ("migration", "net.example.com", None, None),
        ("tpu", "tpu.example.com", ["tpu"], "2"),
        ("gpu.example.com", "gpu.example.com", [], None),
    ],
)
def test_which_classes_are_gpus(name, driver, configured, gpu):
    config = CONFIG | {"gpuDeviceClasses": configured}
    status = s.status(d.device_class(name, driver=driver), *wanting(d.option(2, of=name)), config=config)
    assert (status.get("gpu"), status["devices"]) == (gpu, {name: 2})


def test_a_node_counts_a_device_in_each_class_and_once_as_a_gpu():
    even = d.device_class("even-gpu", f'device.attributes["{d.DRIVER}"].index % 2 == 0')
    status = s.node_status(*CLUSTER, even, *holder("one", "gpu-1"))
    assert status["summary"]["gpu"] == "1/4"
    assert status["devices"] == [
        {"deviceClass": "even-gpu", "allocatable": 2, "reserved": 0, "free": 2},
        {"deviceClass": d.DRIVER, "allocatable": 4, "reserved": 1, "free": 3},
    ]


def test_a_device_that_serves_an_extended_resource_counts_once_on_its_node():
    pod = s.running("work", requests={b.GPU: 1}, limits={b.GPU: 1})
    claim = s.stored(d.allocated(d.claim("made", d.request(d.option())), "a", "gpu-0"), owner=pod)
    objects = CLUSTER[0], CLUSTER[2], d.device_class(extendedResourceName=b.GPU), pod, claim
    assert s.node_status(*objects)["summary"]["gpu"] == "1/4"
    status = s.status(*objects)
    assert (status["gpu"], status["findings"]) == ("1", [])


def test_a_node_whose_claims_are_not_in_the_input_is_partial():
    assert s.node_status(*CLUSTER, holder("one", "gpu-1")[0])["partial"]


def test_csv_holds_numbers_only(run):
    objects = [*wanting(d.option(2), pods=3), b.job("unknown", **d.from_template("absent"))]
    rows = csv.DictReader(run(objects, "inspect", "-o", "csv").lines)
    assert {row["name"]: row["gpus"] for row in rows if row["verdict"]} == {"work": "6", "unknown": ""}


def test_nodes_fit_and_groups_show_devices(run):
    template, job = wanting(d.option(1), pods=3)
    objects = [*CLUSTER, template, s.stored(job), *holder("one", "gpu-0", owner=job)]
    assert "3 free" in run(objects, "nodes").lines[1]
    (row,) = run(objects, "nodes", "-o", "json").json["items"]
    assert row["gpus"] == {"allocatable": 4, "reserved": 1, "free": 3}
    fit = run(objects, "fit").lines
    assert "3 more pods fit" in fit[0] and "Each claims 1 gpu.example.com device." in " ".join(fit)
    groups = csv.DictReader(run(objects, "inspect", "--group-by", "team", "-o", "csv").lines)
    assert {row["state"]: row["gpus"] for row in groups} == {"running": "1", "waiting": "2"}
