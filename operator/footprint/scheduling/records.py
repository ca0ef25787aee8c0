"""A PriorityClass."""

from footprint.core.model import Object
from footprint.core.model.kind import ApiResource


class PriorityClass(Object, frozen=True, kw_only=True):
    global_default: bool
    value: int
    never_preempts: bool = False


PRIORITY_CLASS = ApiResource(
    group="scheduling.k8s.io",
    kind="PriorityClass",
    plural="priorityclasses",
    short_names=("pc",),
    namespaced=False,
    builtin=True,
)
