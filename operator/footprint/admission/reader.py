"""Reading LimitRanges and RuntimeClasses."""

from footprint.admission.records import LimitItem, LimitRange, RuntimeClass
from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_tolerations

_LIMIT_KEYS = ("type", "min", "max", "maxLimitRequestRatio", "default", "defaultRequest")


def read_limit_range(obj: Field, meta: Meta) -> LimitRange:
    items = (_limit_item(item) for item in obj["spec"]["limits"])
    return LimitRange(**meta, items=tuple(item for item in items if item.type in ("Container", "Pod")))


def _limit_item(item: Field) -> LimitItem:
    item.only_keys(*_LIMIT_KEYS)
    kind = item["type"].required().text()
    if "/" not in kind and kind not in ("Container", "Pod", "PersistentVolumeClaim"):
        raise item["type"].error("must be Container, Pod or PersistentVolumeClaim")
    least, most, ratio, default, default_request = (item[key].resources().to_milli() for key in _LIMIT_KEYS[1:])
    if kind == "Container":
        default = default.filled_from(most)
        default_request = default_request.filled_from(default).filled_from(least)
    return LimitItem(kind, least, most, ratio, default, default_request)


def read_runtime_class(obj: Field, meta: Meta) -> RuntimeClass:
    obj["overhead"].only_keys("podFixed")
    return RuntimeClass(
        **meta,
        overhead=obj["overhead"]["podFixed"].resources().to_milli(),
        selector=obj["scheduling"]["nodeSelector"].labels(),
        tolerations=read_tolerations(obj["scheduling"]["tolerations"]),
    )
