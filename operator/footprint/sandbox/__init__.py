"""A real Kubernetes control plane on loopback, for the demo and the tests. Linux only."""

from footprint.sandbox.binaries import DEFAULT_VERSION, VERSIONS, helm, kubectl
from footprint.sandbox.control_plane import ControlPlane
from footprint.sandbox.operator_process import OperatorProcess
from footprint.sandbox.process import Process, SandboxError

__all__ = [
    "DEFAULT_VERSION",
    "VERSIONS",
    "ControlPlane",
    "OperatorProcess",
    "Process",
    "SandboxError",
    "helm",
    "kubectl",
]
