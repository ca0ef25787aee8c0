"""Reading PodDisruptionBudgets."""

import re

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import Meta
from footprint.core.manifest.placement import read_selector
from footprint.disruption.records import Budget


def read_budget(obj: Field, meta: Meta) -> Budget:
    spec, allowed = obj["spec"], obj["status"]["disruptionsAllowed"]
    return Budget(
        **meta,
        selector=read_selector(spec["selector"]),
        min_available=_count_or_percentage(spec["minAvailable"]),
        max_unavailable=_count_or_percentage(spec["maxUnavailable"]),
        disruptions_allowed=allowed.integer() if allowed else None,
        disrupted_pods=tuple(obj["status"]["disruptedPods"].mapping()),
        always_allows_unready=spec["unhealthyPodEvictionPolicy"].value == "AlwaysAllow",
    )


def _count_or_percentage(bound: Field) -> int | str | None:
    if not isinstance(bound.value, str):
        return bound.count() if bound else None
    if not re.fullmatch(r"[0-9]{1,3}%", bound.value):
        raise bound.error("must be a whole number or a percentage, such as 1 or 25%")
    return bound.value
