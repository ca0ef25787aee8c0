"""Stand-ins for Kueue's CRDs, which take any content. They let queues be stored where no Kueue runs."""

import json
from pathlib import Path

from footprint.kueue.records import GROUP
from footprint.subjects import default_catalog

_ANY_CONTENT = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}


def write_kueue_crds(directory: Path, version: str = "v1beta2") -> Path:
    """Writes the CRDs to a file, and returns its path for `ControlPlane.install_crds`."""
    crds = [
        {
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            "metadata": {"name": resource.qualified_name},
            "spec": {
                "group": GROUP,
                "scope": "Namespaced" if resource.namespaced else "Cluster",
                "names": {"kind": resource.kind, "plural": resource.plural},
                "versions": [{"name": version, "served": True, "storage": True, "schema": _ANY_CONTENT}],
            },
        }
        for resource in default_catalog().resources.values()
        if resource.group == GROUP
    ]
    path = directory / "kueue-crds.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": crds}))
    return path
