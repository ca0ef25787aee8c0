"""etcd and kube-apiserver, with a scheduler, controllers and pod statuses for those who start them."""

import secrets
import ssl
import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Self

from footprint.sandbox import binaries
from footprint.sandbox.credentials import write_kubeconfig, write_signing_key
from footprint.sandbox.loopback import HOST, Port, answers, opener
from footprint.sandbox.process import Process, SandboxError, environment

# Not node-lifecycle, taint-eviction or pod-garbage-collector: they remove pods from nodes that have no kubelet.
CONTROLLERS = (
    "clusterrole-aggregation",
    "cronjob",
    "daemonset",
    "deployment",
    "disruption",
    "garbage-collector",
    "job",
    "namespace",
    "replicaset",
    "replicationcontroller",
    "resourceclaim",
    "resourcequota",
    "serviceaccount",
    "statefulset",
    "ttl-after-finished",
)


class ControlPlane:
    """A control plane, as a context manager.

    Entering starts `etcd` and `api_server`; leaving ends every process and removes every file.

    `scheduler`, `controller_manager` and `fake_kubelet` wait for their `start()`. Install CRDs before the controller
    manager: its garbage collector looks for new kinds only twice a minute.

    `api_flags` add to or replace the API server's flags, as in `{"watch-cache": "false"}`. `feature_gates` go to every
    Kubernetes server, as in `InPlacePodVerticalScaling=true`.
    """

    def __init__(
        self,
        version: str = binaries.DEFAULT_VERSION,
        api_flags: Mapping[str, str] | None = None,
        feature_gates: str = "",
    ) -> None:
        self.version = version
        self.bin = binaries.kubernetes(version)
        self._cleanup = ExitStack()
        self.directory = Path(self._cleanup.enter_context(tempfile.TemporaryDirectory(prefix="kube-footprint-")))

        store, peer, api = self.reserve_port(), self.reserve_port(), self.reserve_port()
        self.url = f"https://{api.address}"
        self.etcd_url = f"http://{store.address}"
        self.ca = self.directory / "certs" / "apiserver.crt"  # the API server writes it on its first start
        token = secrets.token_hex()
        self.admin_kubeconfig = write_kubeconfig(self.directory / "kubeconfig", self.url, self.ca, {"token": token})
        self.env = environment(self.directory, KUBECONFIG=str(self.admin_kubeconfig))

        gates = {"feature-gates": feature_gates}
        client = gates | {
            "kubeconfig": self.admin_kubeconfig,
            "leader-elect": "false",
            "secure-port": 0,
            "kube-api-qps": 1000,
            "kube-api-burst": 2000,
        }
        controllers = ",".join(f"{name}-controller" for name in CONTROLLERS)
        self.etcd = self._server("etcd", self._etcd_flags(peer))
        self.api_server = self._server(
            "kube-apiserver", self._api_flags(api, token) | gates | dict(api_flags or {}), self._api_ready
        )
        self.scheduler = self._server("kube-scheduler", client)
        self.controller_manager = self._server("kube-controller-manager", client | {"controllers": controllers})
        self.fake_kubelet = Process(
            [sys.executable, "-m", "footprint.sandbox.fake_kubelet", self.admin_kubeconfig],
            self.directory / "fake-kubelet.log",
            self.env,
        )
        self.adopt(self.fake_kubelet)

    def __enter__(self) -> Self:
        try:
            self.etcd.start()
            self.api_server.start()
        except BaseException:
            self._cleanup.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._cleanup.close()

    def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        """Runs the real kubectl as the administrator, and returns what it prints."""
        result = subprocess.run(
            [self.bin / "kubectl", *args], env=self.env, input=stdin, capture_output=True, text=True
        )
        if result.returncode:
            raise SandboxError(f"kubectl {' '.join(map(str, args))}: {result.stderr.strip()}")
        return result.stdout

    def install_crds(self, path: Path) -> None:
        self.kubectl("apply", "--server-side", "-f", path)
        self.kubectl("wait", "--for=jsonpath={.status.acceptedNames.kind}", "-f", path)  # until then, no conditions
        self.kubectl("wait", "--for=condition=Established", "-f", path)

    def reserve_port(self) -> Port:
        return self._cleanup.enter_context(closing(Port()))

    def adopt(self, process: Process) -> None:
        """Ends the process when the control plane ends. The data is thrown away, so nothing needs a graceful stop."""
        self._cleanup.callback(process.kill)

    def _server(self, name: str, flags: Mapping[str, object], ready: Callable[[], bool] = lambda: True) -> Process:
        argv = [str(self.bin / name), *(f"--{flag}={value}" for flag, value in flags.items())]
        process = Process(argv, self.directory / f"{name}.log", self.env, ready)
        self.adopt(process)
        return process

    def _etcd_flags(self, peer: Port) -> dict[str, object]:
        return {
            "data-dir": self.directory / "etcd",
            "listen-client-urls": self.etcd_url,
            "advertise-client-urls": self.etcd_url,
            "listen-peer-urls": f"http://{peer.address}",
            "initial-advertise-peer-urls": f"http://{peer.address}",
            "initial-cluster": f"default=http://{peer.address}",
            "quota-backend-bytes": 8 << 30,
            "unsafe-no-fsync": "true",
        }

    def _api_flags(self, port: Port, token: str) -> dict[str, object]:
        key, tokens = self.directory / "service-account.key", self.directory / "tokens.csv"
        write_signing_key(key)
        tokens.write_text(f"{token},admin,admin,system:masters\n")
        return {
            "etcd-servers": self.etcd_url,
            "bind-address": HOST,
            "secure-port": port.number,
            "advertise-address": HOST,
            "endpoint-reconciler-type": "none",  # it refuses a loopback address
            # With these two, it dials a webhook's Service at its endpoints, and a cluster IP is on loopback anyway.
            "service-cluster-ip-range": "127.0.96.0/24",
            "enable-aggregator-routing": "true",
            "cert-dir": self.ca.parent,
            "authorization-mode": "RBAC",
            "token-auth-file": tokens,
            "service-account-issuer": self.url,
            "service-account-key-file": key,
            "service-account-signing-key-file": key,
            # Nothing here would lift a new node's not-ready taint, and pods should not wait for a ServiceAccount.
            "disable-admission-plugins": "TaintNodesByCondition,ServiceAccount",
            # Without it, an open watch holds up a graceful stop for a minute.
            "shutdown-watch-termination-grace-period": "1s",
        }

    def _api_ready(self) -> bool:
        try:
            context = ssl.create_default_context(cafile=self.ca)
        except OSError:  # the certificate is not written yet
            return False
        return answers(f"{self.url}/readyz", opener(context))
