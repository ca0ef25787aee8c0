"""Manifest to pod sets: one file for each family of workloads, and the registry of them all.

Watches, RBAC and command-line names all follow from `REGISTRY`.
"""

from footprint.kinds import apps, batch
from footprint.kinds.base import Kind

REGISTRY: tuple[Kind, ...] = (
    *apps.KINDS,
    *batch.KINDS,
)
