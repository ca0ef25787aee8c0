"""Fixtures for a cluster with real kubelets, on which the operator is already installed."""

import secrets
import subprocess

import pytest

from footprint.sandbox import kubectl
from tests.e2e.live import LiveCluster
from tests.support import builders as b
from tests.support.credentials import NAME
from tests.support.waiting import eventually


def pytest_addoption(parser):
    add = parser.getgroup("e2e").addoption
    add("--kubeconfig", help="the file that describes the cluster; required")
    add("--context", help="the cluster's context in that file; required")
    add("--pod-image", default="busybox:1.37", help="any image with cat and sleep (default: %(default)s)")
    add("--host-network", action="store_true", help="run the test pods on the node's network")


@pytest.fixture(scope="session")
def kubeconfig(pytestconfig, tmp_path_factory):
    """A private file that holds only the context that was named."""
    path, context = pytestconfig.getoption("kubeconfig"), pytestconfig.getoption("context")
    if not (path and context):
        pytest.exit("name a test cluster with both --kubeconfig=FILE and --context=NAME", pytest.ExitCode.USAGE_ERROR)
    view = [kubectl(), f"--kubeconfig={path}", f"--context={context}", "config", "view", "--minify", "--flatten"]
    result = subprocess.run(view, capture_output=True, text=True)
    if result.returncode:
        pytest.exit(result.stderr.strip(), pytest.ExitCode.USAGE_ERROR)
    private = tmp_path_factory.mktemp("cluster") / "kubeconfig"
    private.write_text(result.stdout)
    yield private
    private.unlink()


@pytest.fixture(scope="session")
def operator_pods(kubeconfig):
    """Waits for the operator, in whichever namespace it is installed."""
    cluster, selector = LiveCluster(kubeconfig), f"app.kubernetes.io/name={NAME}"
    deployments = cluster.list("Deployment", labels=selector)
    if not deployments:
        pytest.exit("install kube-footprint on the cluster first", pytest.ExitCode.USAGE_ERROR)
    home = LiveCluster(kubeconfig, deployments[0]["metadata"]["namespace"])
    home.kubectl("rollout", "status", f"deployment/{NAME}", "--timeout=5m")
    return home.list("Pod", labels=selector, fields="status.phase=Running")


@pytest.fixture
def live(kubeconfig, operator_pods, pytestconfig):
    """The cluster, seen from a namespace that lasts for one test."""
    name = f"kube-footprint-e2e-{secrets.token_hex(4)}"
    cluster = LiveCluster(kubeconfig, name, pytestconfig.getoption("pod_image"), pytestconfig.getoption("host_network"))
    cluster.create(b.namespace(name))
    try:
        eventually(lambda: cluster.exists("ServiceAccount", "default"))
        yield cluster
    finally:
        cluster.delete("Namespace", name)
        eventually(lambda: not cluster.list("Pod"), timeout=120)  # or they would take the next test's room
