"""What one subject, such as storage or Kueue, adds to the engine."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.model import Object
from footprint.core.model.kind import ApiResource
from footprint.core.state.index import Index

if TYPE_CHECKING:
    from footprint.api.reasons import Problem
    from footprint.core.fixing import Step, Trouble
    from footprint.core.state.cluster import Cluster
    from footprint.scheduling.filter import Filter
    from footprint.workloads.view import View

Reader = Callable[[Field, Meta], Object]


@dataclass(frozen=True, kw_only=True)
class Subject:
    readers: Mapping[ApiResource, Reader] = field(default_factory=dict)  # the kinds to watch, and how to read each
    indexes: tuple[type[Index], ...] = ()
    filters: "tuple[type[Filter], ...]" = ()
    # Findings about a workload that are part of none of its conditions.
    checks: "tuple[Callable[[Cluster, View], Iterable[Problem]], ...]" = ()
    # Changes that may help a workload. Only the plugin asks for them, and it tries each before it offers it.
    fixes: "Callable[[Trouble], Iterable[Step]] | None" = None
