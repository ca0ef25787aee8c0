"""What the engine is told, because the API cannot show it."""

import re
from typing import Literal

from footprint.autoscaling.nodes.records import NodePool
from footprint.core.manifest.field import InputError
from footprint.core.model import Record, Version
from footprint.core.model.kind import Kind
from footprint.kueue.charges import KueueSettings

OLDEST_KNOWN: Version = (1, 32)
NEWEST_VERIFIED: Version = (1, 34)
NEWEST_KNOWN: Version = (1, 37)

ScoringStrategy = Literal["LeastAllocated", "MostAllocated"]


class Settings(Record, frozen=True, kw_only=True):
    version: Version = NEWEST_VERIFIED
    kueue: KueueSettings = KueueSettings()
    kinds: tuple[Kind, ...] = ()  # besides the registry's
    node_pools: tuple[NodePool, ...] = ()  # those that an autoscaler other than Karpenter grows
    ignored_resources: frozenset[str] = frozenset()  # cluster-level resources that the scheduler does not look for
    gpu_device_classes: frozenset[str] | None = None  # None leaves it to the names of each class and its driver
    extended_resource_toleration: bool = False  # the admission plugin of that name is on
    stores_reports: bool = False  # as the operator does, so that each figure that moves costs a write
    scoring_strategy: ScoringStrategy = "LeastAllocated"


def parse_version(text: str) -> Version:
    """Parses a version such as 1.34, v1.34.3 or a provider's v1.34.3-gke.1."""
    match = re.fullmatch(r"v?1\.([0-9]{1,3})(?:[.+-].*)?", text.strip())
    if match is None:
        raise InputError(f"{text!r} is not a Kubernetes version; write it like 1.34")
    return 1, int(match[1])
