"""The sandbox and the harness do what the other tests rely on."""

import os
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
import requests
import yaml
from pykube.exceptions import HTTPError

from footprint.sandbox import VERSIONS, ControlPlane, Process, SandboxError, kubectl
from footprint.sandbox.binaries import HELM
from footprint.sandbox.loopback import HOST
from tests.support import builders as b
from tests.support.credentials import NAME, issue_token, operator_kubeconfig
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True, nodes=b.standard_nodes(), crds=())


def alive(pid):
    try:
        return "State:\tZ" not in Path(f"/proc/{pid}/status").read_text()
    except (FileNotFoundError, ProcessLookupError):
        return False


def test_a_deployment_rolls_out_and_is_collected(ns):
    def web(cpu):
        init = [b.container("setup"), b.sidecar()]
        return b.deployment("web", replicas=2, limits={"cpu": cpu, b.GPU: 1}, initContainers=init)

    def allocated():
        return [pod["status"]["containerStatuses"][0]["allocatedResources"]["cpu"] for pod in ns.list("Pod")]

    ns.apply(web(1))
    eventually(allocated, ["1", "1"])
    ns.apply(web(2))
    eventually(allocated, ["2", "2"])
    assert "successfully rolled out" in ns.kubectl("rollout", "status", "deployment/web")
    for pod in ns.list("Pod"):
        assert pod["spec"]["nodeName"].startswith("gpu-")
        states = [list(status["state"]) for status in pod["status"]["initContainerStatuses"]]
        assert states == [["terminated"], ["running"]]

    ns.delete("Deployment", "web")
    eventually(lambda: ns.list("Pod"), [])


def test_every_workload_builder_gets_its_pods(ns):
    ns.apply(
        b.job("job", parallelism=2), b.stateful_set("sts"), b.daemon_set("ds"), b.replica_set("rs"), b.cron_job("c")
    )

    def owners():
        running = ns.list("Pod", fields="status.phase=Running")
        return sorted(pod["metadata"]["ownerReferences"][0]["name"] for pod in running)

    eventually(owners, ["ds"] * 4 + ["job"] * 2 + ["rs", "sts"])
    assert {"Node", "CronJob", "Pod"} <= {obj["kind"] for obj in ns.dump()}

    ns.delete("Namespace", ns.namespace)
    eventually(lambda: not ns.exists("Namespace", ns.namespace))


def test_admission_defaults_and_refuses(ns):
    ns.apply(
        b.limit_range(default={"cpu": 1}),
        b.quota(hard={"requests.cpu": 2}),
        b.runtime_class("vm", overhead={"cpu": "250m"}),
        b.priority_class("high"),
    )
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"])

    spec = ns.create(b.pod("small", runtimeClassName="vm", priorityClassName="high"), dry_run=True)["spec"]
    assert (spec["containers"][0]["resources"]["requests"], spec["overhead"]) == ({"cpu": "1"}, {"cpu": "250m"})
    assert not ns.exists("Pod", "small")
    with pytest.raises(HTTPError, match="exceeded quota"):
        ns.create(b.pod("large", limits={"cpu": 3}))
    with pytest.raises(HTTPError, match="unknown field"):
        ns.create(b.pod("typo", nodename="cpu-1"))


def test_the_fake_kubelet_leaves_a_running_pod_to_the_test(ns):
    ns.create(b.pod("app", requests={"cpu": 1}, nodeName="no-such-node"))
    eventually(lambda: ns.get("Pod", "app")["status"]["phase"], "Running")

    resize = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "2"}}}]}}
    ns.patch("Pod", "app", resize, subresource="resize", type="strategic")
    consistently(lambda: ns.get("Pod", "app")["status"]["containerStatuses"][0]["allocatedResources"], {"cpu": "1"})


def test_the_operator_identity_has_only_the_rbac_of_its_manifests(cluster, tmp_path):
    rbac = "rbac.authorization.k8s.io/v1"
    objects = [
        b.namespace(NAME),
        b.manifest("v1", "ServiceAccount", NAME),
        b.manifest(rbac, "ClusterRole", NAME, rules=[{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]),
        b.manifest(
            rbac,
            "ClusterRoleBinding",
            NAME,
            roleRef={"kind": "ClusterRole", "name": NAME},
            subjects=[{"kind": "ServiceAccount", "name": NAME}],
        ),
        b.deployment(NAME),
    ]
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all(objects))
    (tmp_path / "kustomization.yaml").write_text(yaml.safe_dump({"namespace": NAME, "resources": ["all.yaml"]}))

    identity = f"--kubeconfig={operator_kubeconfig(cluster, tmp_path)}"
    assert "gpu-1" in cluster.kubectl(identity, "get", "nodes")
    with pytest.raises(SandboxError, match=f"system:serviceaccount:{NAME}:{NAME}.* cannot list"):
        cluster.kubectl(identity, "get", "pods")
    assert not cluster.exists("Deployment", NAME, NAME)
    assert issue_token(cluster).read_text() != issue_token(cluster).read_text()


def test_the_api_server_comes_back_as_it_was(start_cluster):
    cluster = start_cluster(crds=(), fake_kubelet=True, api_flags={"runtime-config": "batch/v1=false"})
    assert "batch/v1" not in cluster.kubectl("api-versions")
    (before,) = cluster.apply(b.node("kept", gpus=2))
    assert before["status"]["allocatable"][b.GPU] == "2"

    assert cluster.plane.api_server.stop() == 0
    with pytest.raises(requests.ConnectionError):
        cluster.list("Node")
    with socket.socket() as other, pytest.raises(OSError, match="in use"):
        other.bind((HOST, int(cluster.plane.url.rpartition(":")[2])))

    cluster.plane.api_server.start()
    assert cluster.get("Node", "kept") == before
    cluster.create(b.pod("after", nodeName="kept"))
    eventually(lambda: cluster.get("Pod", "after")["status"]["phase"], "Running")


@pytest.mark.parametrize("version", ["1.33", "1.32"])
def test_older_versions_run_workloads(start_cluster, version):
    cluster = start_cluster(
        version=version, scheduler=True, controllers=True, fake_kubelet=True, nodes=[b.node("only")], crds=()
    )
    assert ".".join(cluster.http.version) == version
    cluster.create(b.deployment("web", requests={"cpu": 1}))
    eventually(lambda: cluster.get("Deployment", "web")["status"]["readyReplicas"], 1)


def test_an_unknown_version_names_the_choices():
    with pytest.raises(SandboxError, match=", ".join(VERSIONS)):
        ControlPlane("1.20")


def test_a_failed_start_shows_the_log_and_leaves_nothing():
    plane = ControlPlane(api_flags={"no-such-flag": "1"})
    with pytest.raises(SandboxError, match="unknown flag: --no-such-flag"), plane:
        pass
    assert not plane.etcd.running
    assert not plane.directory.exists()


def test_children_see_nothing_of_the_users_cluster(monkeypatch, tmp_path):
    kubectl()  # any download comes before the proxy is set
    for name in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST", "HTTPS_PROXY"):
        monkeypatch.setenv(name, str(tmp_path))
    with ControlPlane() as plane:
        environ = Path(f"/proc/{plane.api_server.pid}/environ").read_text()
        assert str(tmp_path) not in environ
        assert f"HOME={plane.directory}" in environ.split("\0")
        assert "default" in plane.kubectl("get", "namespaces")


def test_children_die_with_a_killed_parent(tmp_path):
    script = """
import sys, time
from pathlib import Path
from footprint.sandbox import Process
child = Process([sys.executable, "-c", "import time; time.sleep(120)"], Path(sys.argv[1]), {})
child.start()
print(child.pid, flush=True)
time.sleep(120)
"""
    with subprocess.Popen([sys.executable, "-c", script, tmp_path / "log"], stdout=subprocess.PIPE) as parent:
        child = int(parent.stdout.readline())
        assert alive(child)
        os.kill(parent.pid, signal.SIGKILL)
    eventually(lambda: not alive(child), timeout=10)


def test_children_outlive_the_thread_that_started_them(tmp_path):
    child = Process([sys.executable, "-c", "import time; time.sleep(120)"], tmp_path / "log", {})
    thread = threading.Thread(target=child.start)
    thread.start()
    thread.join()
    consistently(lambda: child.running, duration=0.5)
    assert child.stop() == -signal.SIGTERM


def test_two_processes_can_install_at_once(tmp_path):
    command = [sys.executable, "-c", "from footprint.sandbox import helm; print(helm())"]
    env = os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    installers = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) for _ in range(2)]
    (path,) = {installer.communicate()[0].strip() for installer in installers}

    assert [installer.returncode for installer in installers] == [0, 0]
    assert Path(path).is_relative_to(tmp_path)
    assert HELM.rpartition(".")[0] in subprocess.check_output([path, "version"], text=True)


def test_eventually_reports_the_last_value():
    with pytest.raises(AssertionError, match="1 == 2"):
        eventually(lambda: 1, 2, timeout=0.1)
