"""What Kubernetes 1.35 to 1.37 add. The expected values are model-derived from the source; none of them was run."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

FEATURE = "RestartAllContainersOnContainerExits"
RESTARTS_ALL = b.container() | {"restartPolicyRules": [{"action": "RestartAllContainers"}]}


@pytest.mark.parametrize(
    ("version", "declared", "verdict"), [("1.35", [], "Unknown"), ("1.36", [], "NoNodeFits"), ("1.36", [FEATURE], "Ok")]
)
def test_a_pod_needs_a_node_that_declares_its_features(version, declared, verdict):
    node = b.node("a")
    node["status"]["declaredFeatures"] = declared
    status = s.status(b.job("work", RESTARTS_ALL), node, kube_version=version)
    assert status["verdict"] == verdict
    assert (FEATURE in status["message"]) == (verdict != "Ok")


@pytest.mark.parametrize(("operator", "verdict"), [("Gt", "Ok"), ("Lt", "NoNodeFits")])
def test_a_stored_toleration_compares_numbers(operator, verdict):
    node = b.node("a")
    node["spec"] = {"taints": [{"key": "sla", "value": "1000", "effect": "NoSchedule"}]}
    work = b.job("work", tolerations=[{"key": "sla", "operator": operator, "value": "950"}])
    assert s.status(s.stored(work), node)["verdict"] == verdict


@pytest.mark.parametrize(
    "work",
    [
        b.job("work", tolerations=[{"key": "sla", "operator": "Gt", "value": "950"}]),
        b.job("work", schedulingGroup={"podGroupName": "all"}),
        b.job("work", workloadRef={"name": "all", "podGroup": "all"}),
        b.job("work", spec={"scheduling": {"policy": {"gang": {}}}}),
        b.stateful_set("work", spec={"updateStrategy": {"type": "Recreate"}}),
    ],
)
def test_a_field_whose_gate_is_off_by_default_is_not_judged(work):
    status = s.status(work, kube_version="1.37")
    assert status["verdict"] == "Unknown" and "feature gate" in status["message"]


def test_a_driver_can_keep_its_volumes_off_nodes_that_lack_it():
    def storage(kind, name, **spec):
        return b.manifest("storage.k8s.io/v1", kind, name, spec=spec)

    claim, volume = s.bound_claim("data")
    volume["spec"]["csi"] = {"driver": "disk", "volumeHandle": "data"}
    driver = storage("CSIDriver", "disk", preventPodSchedulingIfMissing=True)
    objects = [b.job("work", **b.mounting("data")), claim, volume, driver, b.node("a")]
    without, with_driver = (s.stored(storage("CSINode", "a", drivers=each)) for each in ([], [{"name": "disk"}]))
    assert_finding(s.status(*objects, without, kube_version="1.37"), "NoNodeFits", "CSI driver disk is not installed")
    assert s.status(*objects, without, kube_version="1.36")["verdict"] == "Ok"
    assert s.status(*objects, with_driver, kube_version="1.37")["verdict"] == "Ok"
    assert s.status(*objects, kube_version="1.37")["verdict"] == "Unknown"
