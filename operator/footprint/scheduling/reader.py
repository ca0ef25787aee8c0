"""Reading PriorityClasses."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.scheduling.records import PriorityClass


def read_priority_class(obj: Field, meta: Meta) -> PriorityClass:
    return PriorityClass(
        **meta,
        global_default=obj["globalDefault"].flag(),
        value=obj["value"].integer(),
        never_preempts=obj["preemptionPolicy"].value == "Never",
    )
