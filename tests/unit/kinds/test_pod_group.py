from typing import Any

import pytest

from footprint.core.manifest.field import Field
from footprint.core.model import PodGroupRole
from footprint.kinds.pod_group import read_group
from tests.support import Json
from tests.support.builders import container, pod
from tests.unit.kinds.support import counts, reports, status, stored, with_metadata

NAME = "kueue.x-k8s.io/pod-group-name"
SIZE = "kueue.x-k8s.io/pod-group-total-count"
ROLE = "kueue.x-k8s.io/role-hash"


def member(name: str, *containers: Json, size: str = "3", role: str = "", **fields: Any) -> Json:
    annotations = {SIZE: size, ROLE: role} if role else {SIZE: size}
    return with_metadata(pod(name, *containers, labels={NAME: "team"}, **fields), annotations=annotations)


def in_phase(obj: Json, phase: str) -> Json:
    return stored(obj) | {"status": {"phase": phase}}


def role_of(obj: Json) -> str:
    group = read_group(Field(obj))
    assert group
    return group[1].name


def test_the_hash_is_the_one_in_kueues_own_tests() -> None:
    assert read_group(Field(stored(member("a", requests={"cpu": 1})))) == ("team", PodGroupRole("dc85db45", 3))


def test_a_manifest_hashes_as_the_pod_that_the_api_server_makes_of_it() -> None:
    written = member("a", container(limits={"cpu": "0.5", "memory": "2048Mi"}, ports=[{"containerPort": 80}]))
    tolerations = [
        {"effect": "NoExecute", "key": f"node.kubernetes.io/{name}", "operator": "Exists", "tolerationSeconds": 300}
        for name in ("not-ready", "unreachable")
    ]
    admitted = container(requests={"cpu": "500m", "memory": "2Gi"}, ports=[{"containerPort": 80, "protocol": "TCP"}])
    assert role_of(written) == role_of(stored(member("a", admitted, priority=0, tolerations=tolerations)))


def test_the_name_in_an_annotation_wins() -> None:
    named = with_metadata(member("a"), annotations={NAME: "long", SIZE: "2", ROLE: "Driver"})
    assert read_group(Field(named)) == ("long", PodGroupRole("driver", 2))


@pytest.mark.parametrize("obj", [pod("a"), member("a", size="0"), member("a", size="many"), member("a", size="")])
def test_a_group_needs_a_name_and_a_size(obj: Json) -> None:
    assert read_group(Field(obj)) is None


def test_pods_of_one_shape_share_a_pod_set() -> None:
    driver = member("driver", requests={"cpu": 1})
    workers = [member(f"w{index}", container(f"c{index}", requests={"cpu": 4})) for index in range(2)]
    (report,) = reports(driver, *workers)
    assert report["spec"]["workloadRef"]["name"] == "team"
    assert counts(report["status"]) == {role_of(driver): 1, role_of(workers[0]): 2}
    assert report["status"]["requests"] == {"cpu": "9"}


def test_succeeded_pods_are_given_back_and_failed_pods_are_replaced() -> None:
    phases = ("Running", "Succeeded", "Failed", "Pending")
    pods = [in_phase(member(phase.lower(), role="worker", requests={"cpu": 2}), phase) for phase in phases]
    report = status(*pods)
    assert (counts(report), report["requests"], report["live"]["pods"]) == ({"worker": 2}, {"cpu": "4"}, 2)


def test_a_group_that_lacks_pods_is_unknown() -> None:
    assert status(member("only", requests={"cpu": 1}))["verdict"] == "Unknown"
