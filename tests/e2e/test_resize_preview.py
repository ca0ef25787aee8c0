"""What `resize` predicts, against what a real kubelet then does."""

from footprint.core import quantity
from tests.support.plugin import plugin
from tests.support.waiting import eventually

MEBIBYTE = 2**20


def assert_predicted(live, kubeconfig, expected, **requests):
    def outcome():
        pod = live.get("Pod", "app")
        status, (container,) = pod["status"], pod["status"]["containerStatuses"]
        assert status["observedGeneration"] == pod["metadata"]["generation"]
        pending = [item["reason"] for item in status["conditions"] if item["type"] == "PodResizePending"]
        assert pending or (container["ready"] and container["resources"] == pod["spec"]["containers"][0]["resources"])
        return next(iter(pending), "Done"), container["restartCount"]

    _, restarts = eventually(outcome)
    flags = [f"--requests={name}={value}" for name, value in requests.items()]
    predicted = plugin("resize", "app", *flags, "--kubeconfig", kubeconfig, "-n", live.namespace, "-o", "json").json
    assert predicted["outcome"] == expected

    live.resize("app", requests=requests)

    eventually(outcome, (expected, restarts + (expected == "Done" and predicted["restarts"] == ["main"])), timeout=120)


def test_each_outcome_and_restart_is_predicted(live, kubeconfig):
    policy = {"resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]}
    node = live.run_pod("app", requests={"cpu": "50m", "memory": "32Mi"}, container=policy)["spec"]["nodeName"]
    live.run_pod("neighbour", requests={"cpu": "10m"}, nodeName=node)
    status = live.get("Node", node)["status"]
    allocatable, capacity = (
        quantity.parse(status[part]["memory"]) // quantity.UNIT for part in ("allocatable", "capacity")
    )

    assert_predicted(live, kubeconfig, "Done", cpu="100m")
    assert_predicted(live, kubeconfig, "Deferred", cpu=status["allocatable"]["cpu"])
    assert_predicted(live, kubeconfig, "Infeasible", cpu="9999")
    assert_predicted(live, kubeconfig, "Done", cpu="100m", memory="48Mi")
    if capacity > allocatable:
        assert_predicted(live, kubeconfig, "Deferred", memory=str(allocatable + 1))
    assert_predicted(live, kubeconfig, "Infeasible", memory=str(capacity + MEBIBYTE))
