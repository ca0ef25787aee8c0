"""A sandbox control plane with an administrator's client."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from footprint.sandbox import DEFAULT_VERSION, ControlPlane
from tests.support import ROOT, Json, builders
from tests.support.client import Client
from tests.support.waiting import eventually


class Cluster(Client):
    """`plane` has the processes to stop and start: `cluster.plane.api_server.kill()`, then `.start()`."""

    def __init__(self, plane: ControlPlane, namespace: str | None = None) -> None:
        super().__init__(plane.admin_kubeconfig, namespace)
        self.plane = plane
        self.admin_kubeconfig = plane.admin_kubeconfig

    def kubectl(self, *args: str | Path, stdin: str = "") -> str:
        scope = [f"--namespace={self.namespace}"] if self.namespace else []
        return self.plane.kubectl(*scope, *args, stdin=stdin)

    def new_namespace(self, name: str = "") -> "Cluster":
        """Create a namespace, and return a view of the cluster that works in it."""
        name = name or f"test-{secrets.token_hex(4)}"
        self.create(builders.namespace(name))
        return Cluster(self.plane, name)

    def install_crds(self, path: Path) -> None:
        """Returns once this client can use them."""
        self.plane.install_crds(path)
        for crd in self.list("CustomResourceDefinition"):
            kind = f"{crd['spec']['names']['kind']}.{crd['spec']['group']}"
            eventually(lambda kind=kind: self._resource(kind))


@contextmanager
def running_cluster(
    *,
    version: str = DEFAULT_VERSION,
    scheduler: bool = False,
    controllers: bool = False,
    fake_kubelet: bool = False,
    nodes: Iterable[Json] = (),
    crds: Iterable[Path] = (ROOT / "crds",),
    api_flags: Mapping[str, str] | None = None,
    feature_gates: str = "",
) -> Iterator[Cluster]:
    with ControlPlane(version, api_flags, feature_gates) as plane:
        cluster = Cluster(plane)
        for path in crds:
            cluster.install_crds(path)
        for node in nodes:
            cluster.create(node)
        if scheduler:
            plane.scheduler.start()
        if fake_kubelet:
            plane.fake_kubelet.start()
        if controllers:
            plane.controller_manager.start()
            eventually(lambda: cluster.exists("ServiceAccount", "default"))  # its first sign of life
        yield cluster
