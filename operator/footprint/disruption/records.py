"""A PodDisruptionBudget."""

from footprint.core.model import Object, Selector
from footprint.core.model.kind import ApiResource


class Budget(Object, frozen=True, kw_only=True):
    """A PodDisruptionBudget. Its bounds are a number of pods, or a percentage such as "50%"."""

    selector: Selector | None
    min_available: int | str | None
    max_unavailable: int | str | None
    disruptions_allowed: int | None  # None until the disruption controller has counted
    disrupted_pods: tuple[str, ...] = ()
    always_allows_unready: bool = False  # its `unhealthyPodEvictionPolicy` is AlwaysAllow

    def indexed_by(self) -> tuple[str, ...]:
        """Labels, as key=value, one of which each of its pods has. An empty value stands for any pod."""
        rule = next((rule for rule in self.selector or () if rule.operator == "In"), None)
        return tuple(f"{rule.key}={value}" for value in rule.values) if rule else ("",)


BUDGET = ApiResource(
    group="policy",
    kind="PodDisruptionBudget",
    plural="poddisruptionbudgets",
    short_names=("pdb",),
    builtin=True,
    crosses_namespaces=True,
)
