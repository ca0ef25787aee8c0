"""A snapshot gives the answers of the objects that it was made from, and none of their secrets."""

import json
from itertools import islice

import pytest

import footprint
from footprint.cli.snapshots import Scrubber
from footprint.core.manifest.field import Field
from footprint.subjects import default_catalog
from tests.support import ROOT
from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import plugin, saved

CASES = ROOT / "tests/conformance/cases"


def scrubbed(objects):
    catalog = default_catalog()
    scrubber = Scrubber(catalog)
    known = ((obj, resource) for obj in objects if (resource := catalog.resource_of(Field(obj))))
    return [scrubber.scrubbed(obj, catalog.key_of(Field(obj), resource, "default")) for obj, resource in known]


@pytest.mark.parametrize("name", ["kinds", "resized", "downward", "volumes", "devices", "queueing"])
def test_the_reports_stay_the_same(name):
    with (CASES / f"{name}.jsonl").open() as lines:
        for case in map(json.loads, islice(lines, 0, 24, 4)):
            assert footprint.inspect(scrubbed(case["objects"])) == footprint.inspect(case["objects"]), case["name"]


def test_what_no_command_reads_is_left_out():
    probe = {"httpGet": {"port": 1, "httpHeaders": [{"name": "a", "value": "SECRET"}]}}
    main = b.container(env=[{"name": "A", "value": "SECRET"}], args=["SECRET"], livenessProbe=probe)
    web = b.deployment("web", main)
    web["spec"]["template"]["metadata"]["annotations"] = {"checksum": "SECRET"}
    applied = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(web), "note": "SECRET"}
    head = {"rayStartParams": {"redis-password": "SECRET"}, "template": {"spec": b.pod_spec(main)}}
    ray = {"entrypoint": "SECRET", "runtimeEnvYAML": "SECRET", "rayClusterSpec": {"headGroupSpec": head}}
    trainer = {"runtimeRef": {"name": "torch"}, "trainer": {"env": main["env"], "command": ["SECRET"]}}
    objects = [
        s.stored(web, annotations=applied),
        s.running("web-1", main),
        s.stored(b.manifest("ray.io/v1", "RayJob", "ray", spec=ray)),
        s.stored(b.manifest("trainer.kubeflow.org/v1alpha1", "TrainJob", "train", spec=trainer)),
        b.storage_class("disk") | {"parameters": {"key": "SECRET"}},
    ]
    kept = scrubbed(objects)
    assert "SECRET" not in json.dumps(kept)
    assert footprint.inspect(kept) == footprint.inspect(objects)


def test_a_dump_is_cut_down_once_and_keeps_its_version(tmp_path):
    web = b.deployment("web", b.container(args=["SECRET"]), resources={"requests": {"cpu": "2"}})
    dump = saved(tmp_path, b.node("a"), *s.replicas(web, "a"))
    (first := tmp_path / "first.json").write_text(plugin("snapshot", "--against", dump, "--kube-version=1.33").out)
    assert "SECRET" not in first.read_text() and plugin("snapshot", "--against", first).json == json.loads(
        first.read_text()
    )
    assert (
        plugin("inspect", "--against", first).lines[1]
        == plugin("inspect", "--against", dump, "--kube-version=1.33").lines[1]
    )
    assert "PodResourcesDropped" in plugin("inspect", "--against", first).out
