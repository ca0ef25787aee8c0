"""What a Kubernetes workload really costs, and whether it will run.

Only the names here are public. Reports are frozen msgspec Structs; `msgspec.to_builtins` gives their JSON form.
"""

from footprint.api.common import Finding
from footprint.api.namespace import NamespaceFootprint
from footprint.api.node import NodeFootprint
from footprint.api.workload import Footprint
from footprint.core.manifest.field import InputError
from footprint.library import inspect

__all__ = ["Finding", "Footprint", "InputError", "NamespaceFootprint", "NodeFootprint", "inspect"]
