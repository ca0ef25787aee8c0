"""The real `footprint-operator` command, pointed at a sandbox."""

import sysconfig
from pathlib import Path

from footprint.sandbox.control_plane import ControlPlane
from footprint.sandbox.loopback import answers, opener
from footprint.sandbox.process import Process, environment


class OperatorProcess(Process):
    """The operator as a child process.

    It is ready once `/readyz` says so, and ends with the control plane, if not before.
    """

    def __init__(self, plane: ControlPlane, *args: str, kubeconfig: Path) -> None:
        port = plane.reserve_port()
        self.url = f"http://{port.address}"
        self.http = opener()
        super().__init__(
            [Path(sysconfig.get_path("scripts")) / "footprint-operator", "--listen", port.address, *args],
            log=plane.directory / f"footprint-operator-{port.number}.log",
            env=environment(plane.directory, KUBECONFIG=str(kubeconfig), PYTHONUNBUFFERED="1"),
            ready=lambda: answers(f"{self.url}/readyz", self.http),
        )
        plane.adopt(self)
