"""The image as it is deployed, and a verdict that the cluster bears out."""

from tests.e2e.live import LiveCluster
from tests.support import builders as b
from tests.support.waiting import eventually


def test_the_operator_runs_as_non_root_on_a_read_only_root(kubeconfig, operator_pods):
    assert operator_pods
    for pod in operator_pods:
        home = LiveCluster(kubeconfig, pod["metadata"]["namespace"])
        script = "import os; print(os.getuid() != 0, bool(os.statvfs('/').f_flag & os.ST_RDONLY))"
        assert home.kubectl("exec", pod["metadata"]["name"], "--", "python", "-c", script) == "True True\n"
        assert pod["status"]["containerStatuses"][0]["restartCount"] == 0


def test_a_workload_whose_pods_are_refused_is_rejected(live):
    live.create(b.limit_range(default={"memory": "64Mi"}))
    eventually(lambda: live.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"]["limits"])

    live.create(b.deployment("web", requests={"memory": "128Mi"}))

    eventually(lambda: live.report("deployment-web")["verdict"], "Rejected")
    assert "LimitRange" in live.report("deployment-web")["message"]
    [refusal, *_] = eventually(lambda: live.list("Event", fields="reason=FailedCreate"))
    assert "must be less than or equal to memory limit" in refusal["message"]
    eventually(lambda: len(live.list("Event", fields="involvedObject.name=web,reason=Rejected")), 1)
