"""Works out Kueue's version from what the cluster shows, for when it is not given."""

from footprint.model import Key, LimitRange, Object, Pod, Workload
from footprint.model.kueue import ClusterQueue, KueueWorkload
from footprint.model.kueue_versions import LAST_LIMITRANGE_FIRST, KueueVersion
from footprint.rules import kueue, limit_range
from footprint.rules.kueue import Defaulting

_ORDERS: tuple[Defaulting, ...] = ("limits-first", "limitrange-first")
_LAST_WITHOUT_V1BETA2: KueueVersion = (0, 14, 0)


class KueueEvidence:
    def __init__(self) -> None:
        self._images: dict[Key, KueueVersion] = {}
        self._newest_charge: tuple[str, Key, Defaulting] | None = None  # kept after its Workload has gone
        self._serves_only_v1beta1 = False

    @property
    def version(self) -> KueueVersion | None:
        """Kueue's version, or None for the newest.

        The best evidence is its image, then what it has charged, and then the API that it serves.
        """
        if self._images:
            return max(self._images.values())
        if self._newest_charge:
            return LAST_LIMITRANGE_FIRST if self._newest_charge[2] == "limitrange-first" else None
        return _LAST_WITHOUT_V1BETA2 if self._serves_only_v1beta1 else None

    def observe(self, key: Key, obj: Object | None, limit_ranges: tuple[LimitRange, ...]) -> None:
        self._images.pop(key, None)
        if isinstance(obj, Workload | Pod) and obj.kueue_version:
            self._images[key] = obj.kueue_version
        elif isinstance(obj, ClusterQueue) and obj.uid:
            self._serves_only_v1beta1 = obj.api_version.endswith("/v1beta1")
        elif isinstance(obj, KueueWorkload) and limit_ranges and (order := _order_shown(obj, limit_ranges)):
            seen = (obj.created, key, order)
            self._newest_charge = max(seen, self._newest_charge or seen)


def _order_shown(kueue_workload: KueueWorkload, limit_ranges: tuple[LimitRange, ...]) -> Defaulting | None:
    """The order of defaults that alone explains a Workload's charge. Only Kueue writes that, in the status."""
    if any(
        item.created > kueue_workload.created > "" or (kueue_workload.uid and not item.uid) for item in limit_ranges
    ):
        return None  # Kueue charged it under other defaults
    defaults = limit_range.as_requirements(limit_range.largest(limit_range.offers(limit_ranges)))
    charges = {item.name: item.charge for item in kueue_workload.asked} | {
        item.name: item.charge for item in kueue_workload.pod_sets
    }
    for item in kueue_workload.asked:
        if (template := item.template) and (charge := charges[item.name]) and not template.runtime_class:
            first, second = (kueue.template_requests(template, defaults, template.overhead, order) for order in _ORDERS)
            telling = [name for name in charge if first.get(name) != second.get(name)]
            for order, estimate in zip(_ORDERS, (first.to_units(), second.to_units()), strict=True):
                if telling and all(charge[name] == estimate.get(name) for name in telling):
                    return order
    return None
