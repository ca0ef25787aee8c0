"""The objects by which the API server defaults, bounds or refuses a pod."""

from footprint.core.model import NO_LABELS, Labels, Object, Record, Toleration
from footprint.core.model.kind import ApiResource
from footprint.core.resources import NOTHING, Resources


class LimitItem(Record, frozen=True):
    """One Container or Pod item, with the defaults that the API server gives it."""

    type: str
    min: Resources
    max: Resources
    ratio: Resources
    default: Resources
    default_request: Resources


class LimitRange(Object, frozen=True, kw_only=True, cache_hash=True):
    items: tuple[LimitItem, ...]


class RuntimeClass(Object, frozen=True, kw_only=True, cache_hash=True):
    overhead: Resources = NOTHING
    selector: Labels = NO_LABELS
    tolerations: tuple[Toleration, ...] = ()


class ServiceAccount(Object, frozen=True, kw_only=True):
    pass


LIMIT_RANGE = ApiResource(group="", kind="LimitRange", plural="limitranges", short_names=("limits",), builtin=True)
RUNTIME_CLASS = ApiResource(
    group="node.k8s.io", kind="RuntimeClass", plural="runtimeclasses", namespaced=False, builtin=True
)
SERVICE_ACCOUNT = ApiResource(
    group="", kind="ServiceAccount", plural="serviceaccounts", short_names=("sa",), builtin=True
)
