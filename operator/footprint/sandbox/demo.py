"""`make demo`: the operator at work on examples/, on a control plane that lasts as long as this command."""

import argparse
import json
import shlex
import signal
import subprocess
import sys
import sysconfig
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from footprint.sandbox import binaries
from footprint.sandbox.control_plane import ControlPlane
from footprint.sandbox.kueue_crds import write_kueue_crds
from footprint.sandbox.operator_process import OperatorProcess
from footprint.sandbox.process import SandboxError, wait_until

CRDS = Path("crds")
EXAMPLES = Path("examples")
DEVICES = Path("docs/examples/devices")
QUEUES = Path("docs/examples/kueue")
PAGE = Path("build/footprint.html")
QUIET_SECONDS = 2


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m footprint.sandbox", description=__doc__)
    parser.add_argument("--keep", action="store_true", help="keep running until Ctrl-C, to explore with kubectl")
    parser.add_argument("--kube-version", choices=binaries.VERSIONS, default=binaries.DEFAULT_VERSION)
    options = parser.parse_args()
    if not (CRDS.is_dir() and EXAMPLES.is_dir()):
        parser.error(f"run this from the top of a checkout, beside {CRDS}/ and {EXAMPLES}/")

    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, _leave)
    try:
        _run(options.kube_version, options.keep)
    except SandboxError as error:
        sys.exit(f"\nThe demo failed: {error}")


def _leave(number: int, _frame: object) -> None:
    # make passes on a signal that we may have had already, and a second one would cut the clean-up short.
    for repeat in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(repeat, signal.SIG_IGN)
    sys.exit(128 + number)


def _run(version: str, keep: bool) -> None:
    with _step(f"Fetching Kubernetes {binaries.VERSIONS[version]} (about 160 MB, the first time only)"):
        binaries.kubernetes(version)
    print("Starting etcd and kube-apiserver on loopback", flush=True)
    with ControlPlane(version) as plane:
        with _step(f"Installing {CRDS}/, and stand-ins for Kueue's CRDs"):
            plane.install_crds(CRDS)
            plane.install_crds(write_kueue_crds(plane.directory))
        with _step("Starting kube-scheduler, kube-controller-manager and a stand-in for the kubelets"):
            for process in (plane.scheduler, plane.controller_manager, plane.fake_kubelet):
                process.start()
        with _step(f"Applying {EXAMPLES}/, {DEVICES}/ and {QUEUES}/"):
            _apply_examples(plane)
        with _step("Starting footprint-operator"):
            operator = OperatorProcess(plane, kubeconfig=plane.admin_kubeconfig)
            operator.start()
        with _step("Waiting for its reports"):
            _settle(plane, "footprints", "nodefootprints", "namespacefootprints", "pods")
        _show(plane)
        _show_plan(plane)
        _write_page(plane)
        if keep:
            _stay(plane, operator)
    print("\nStopped and cleaned up. To look around for yourself: make demo KEEP=1")


@contextmanager
def _step(what: str) -> Iterator[None]:
    print(what, end="", flush=True)
    started = time.monotonic()
    yield
    print(f" ({time.monotonic() - started:.0f} s)", flush=True)


def _apply_examples(plane: ControlPlane) -> None:
    def quotas_counted() -> bool:
        quotas = json.loads(plane.kubectl("get", "resourcequotas", "-A", "-o", "json"))["items"]
        return all(quota["status"].get("hard") for quota in quotas)

    for path in sorted(EXAMPLES.glob("*.yaml")):
        plane.kubectl("apply", "-f", path)
        wait_until(quotas_counted, "the quota controller")  # until then, a quota stops nothing
    if "resource.k8s.io/v1" in plane.kubectl("api-versions").split():  # from 1.34
        plane.kubectl("apply", "-f", DEVICES)
    plane.kubectl("apply", "-f", QUEUES)  # no Kueue runs, so its Jobs stay suspended
    _settle(plane, "replicasets", "pods")


def _settle(plane: ControlPlane, *kinds: str) -> None:
    """Waits until there are objects of every kind, and none of them is changing."""
    previous: list[str] = []

    def quiet() -> bool:
        nonlocal previous
        if previous:
            time.sleep(QUIET_SECONDS)
        template = "jsonpath={.items[*].metadata.resourceVersion}"
        before, previous = previous, [plane.kubectl("get", kind, "-A", "-o", template) for kind in kinds]
        return all(previous) and previous == before

    wait_until(quiet, f"{', '.join(kinds)} to settle")


def _show(plane: ControlPlane) -> None:
    def kubectl(*args: str) -> None:
        print(f"\n$ kubectl {shlex.join(args)}\n{plane.kubectl(*args).rstrip()}")

    kubectl("get", "footprints", "-A")
    kubectl(
        "get", "footprints", "-n", "research", "-o", "custom-columns=NAME:metadata.name,OUTLOOK:status.kueue.outlook"
    )
    kubectl("get", "nodefootprints")
    kubectl("get", "namespacefootprints", "-A")
    kubectl("get", "footprint", "deployment-api", "-o", "jsonpath={.status.findings[*].message}")

    pod = json.loads(plane.kubectl("get", "pods", "-l", "app=api", "-o", "json"))["items"][0]["metadata"]
    print(f"\nAnnotations of pod {pod['name']}:")
    for key, value in pod.get("annotations", {}).items():
        if key.startswith("kube-footprint.io/"):
            print(f"  {key}: {value}")


def _plugin(plane: ControlPlane, *args: str) -> bytes:
    plugin = Path(sysconfig.get_path("scripts")) / "kubectl-footprint"
    command = [str(plugin), *args, "--fail-on=never", f"--kubeconfig={plane.admin_kubeconfig}"]
    done = subprocess.run(command, capture_output=True)
    if done.returncode:
        raise SandboxError(f"kubectl footprint {args[0]}: {done.stderr.decode()}")
    return done.stdout


def _show_plan(plane: ControlPlane) -> None:
    print(f"\n$ kubectl footprint make-room job/train\n{_plugin(plane, 'make-room', 'job/train').decode().rstrip()}")


def _write_page(plane: ControlPlane) -> None:
    PAGE.parent.mkdir(exist_ok=True)
    PAGE.write_bytes(_plugin(plane, "report"))
    print(f"\n`kubectl footprint report` wrote the same as a page. Open it in a browser:\n  {PAGE.resolve().as_uri()}")


def _stay(plane: ControlPlane, operator: OperatorProcess) -> None:
    path = shlex.quote(f"{plane.bin}:{sysconfig.get_path('scripts')}")
    print(
        f"\nRunning until Ctrl-C. In another terminal:\n\n"
        f"  export KUBECONFIG={shlex.quote(str(plane.admin_kubeconfig))}\n"
        f'  export PATH={path}:"$PATH"   # kubectl and its footprint plugin\n'
        f"  kubectl get footprint deployment-web -o yaml\n\n"
        f"Metrics are at {operator.url}/metrics, and the logs in {plane.directory}.",
        flush=True,
    )
    status = operator.wait()
    raise SandboxError(f"footprint-operator exited with status {status}\n{operator.logs}")
