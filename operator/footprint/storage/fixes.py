"""Fixes for a claim that cannot be found or bound."""

from collections.abc import Iterator

from footprint.core.fixing import Cost, Edit, Step, Trouble, closest
from footprint.core.manifest.field import Field
from footprint.core.model import Key
from footprint.storage.claims import backing_of, default_class
from footprint.storage.records import CLAIM, STORAGE_CLASS, StorageClass

_SELECTED_NODE = ("metadata", "annotations", "volume.kubernetes.io/selected-node")


def propose(trouble: Trouble) -> Iterator[Step]:
    if not trouble.lacks_nodes:
        return
    cluster, key = trouble.cluster, trouble.view.key
    for spec in trouble.pod_specs():
        for volume in spec["volumes"]:
            yield from trouble.respell(volume["persistentVolumeClaim"]["claimName"], CLAIM)
            yield from _other_class(trouble, key, volume["ephemeral"]["volumeClaimTemplate"])
    for template in trouble.workload["spec"]["volumeClaimTemplates"]:
        yield from _other_class(trouble, key, template)
    volumes = (each for group in trouble.view.groups if group.pod_set for each in group.pod_set.template.volumes)
    for claim in (found.claim for each in volumes if (found := backing_of(cluster, key.namespace, each))):
        if claim and not claim.stored:  # a stored claim's class cannot be changed
            yield from _other_class(trouble, claim.key, trouble.document(claim.key))
        if claim and not claim.bound and claim.selected_node and claim.selected_node not in cluster.nodes:
            message = f"remove the selected-node annotation of claim {claim.key.name}"
            yield Step(message, Cost.CORRECTION, (Edit(claim.key, _SELECTED_NODE, None),))


def _other_class(trouble: Trouble, key: Key, claim: Field) -> Iterator[Step]:
    """For a class that does not exist, proposes the one that was meant, or else the default, or else the only one."""
    field = claim["spec"]["storageClassName"]
    names = [each.key.name for each in trouble.cluster.objects(StorageClass, STORAGE_CLASS)]
    default = default_class(trouble.cluster)
    if claim and field.value not in (*names, "") and (field or not default):
        for name in closest(field.text(), names) or ([default] if default else names * (len(names) == 1)):
            message = f"set the storageClassName of claim {claim['metadata']['name'].text('template')} to {name}"
            yield Step(message, Cost.CORRECTION, (Edit(key, field.path, name),))
