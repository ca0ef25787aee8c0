"""Manifest to pod sets: one file for each family of workloads, and the registry of them all.

Watches, RBAC and command-line names all follow from `REGISTRY`.
"""

from footprint.core.model.kind import Kind
from footprint.kinds import (
    apps,
    appwrapper,
    argo,
    batch,
    jobset,
    keda,
    kubeflow,
    lws,
    notebook,
    ray,
    spark,
    trainer,
    volcano,
)

_WRAPPABLE = (
    *apps.KINDS,
    *batch.KINDS,
    *jobset.KINDS,
    *kubeflow.KINDS,
    *lws.KINDS,
    *ray.KINDS,
    *spark.KINDS,
    *trainer.KINDS,
)
# Config files from before these were built in may describe them, and then that description is used.
REPLACEABLE = (*argo.KINDS, *keda.KINDS, *notebook.KINDS, *volcano.KINDS)
REGISTRY: tuple[Kind, ...] = (*_WRAPPABLE, appwrapper.kind(_WRAPPABLE), *REPLACEABLE)
