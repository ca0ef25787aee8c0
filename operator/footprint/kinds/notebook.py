"""Kubeflow's Notebook, whose controller keeps one pod running through a StatefulSet."""

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_template
from footprint.core.model import Labels, Plan, PodSet
from footprint.core.model.kind import MAIN, Kind


def _read(obj: Field) -> Plan:
    metadata = obj["metadata"]
    # The pod gets the Notebook's own labels, and not those of its template.
    labels = dict.fromkeys(("statefulset", "notebook-name"), metadata["name"].text()) | metadata["labels"].labels()
    template = replace(read_template(obj["spec"]["template"]), labels=Labels(labels))
    is_stopped = "kubeflow-resource-stopped" in metadata["annotations"].mapping()
    return Plan((PodSet(MAIN, 0 if is_stopped else 1, template),), pod_replacement="WhenGone")


KINDS = (
    Kind(
        group="kubeflow.org",
        kind="Notebook",
        plural="notebooks",
        versions=("v1", "v1beta1"),
        read=_read,
        charged_from_pods=True,
    ),
)
