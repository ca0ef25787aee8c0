"""What Kueue charges for one pod."""

from collections.abc import Iterable
from typing import Literal, get_args

from msgspec.structs import replace

from footprint.core.model import (
    NO_LABELS,
    Container,
    Labels,
    Plan,
    PodSet,
    PodSpec,
    Record,
    Requirement,
    Requirements,
    Selector,
    kueue_versions,
)
from footprint.core.model.context import NAMESPACE_NAME_LABEL
from footprint.core.model.kueue_versions import LAST_LIMITRANGE_FIRST, Change, KueueVersion
from footprint.core.quantity import UNIT, divide_up
from footprint.core.resources import Resources
from footprint.core.rules import totals
from footprint.kueue.records import ResourceFlavor

Defaulting = Literal["limits-first", "limitrange-first"]
FairStrategy = Literal["LessThanOrEqualToFinalShare", "LessThanInitialShare"]
FAIR_STRATEGIES: tuple[FairStrategy, ...] = get_args(FairStrategy)


def all_namespaces_but(own: str) -> Selector:
    """The namespaces that Kueue manages by default: all but kube-system and its own."""
    return (Requirement(NAMESPACE_NAME_LABEL, "NotIn", ("kube-system", own)),)


class Transformation(Record, frozen=True):
    input: str
    outputs: Resources
    retain: bool = True
    multiply_by: str = ""


class KueueSettings(Record, frozen=True, kw_only=True):
    version: KueueVersion | None = None
    stated_defaulting: Defaulting | None = None  # wins over the version
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()
    ignore_undeclared: bool = False  # a resource that the ClusterQueue does not cover is neither checked nor booked
    fair_strategies: tuple[FairStrategy, ...] = ()  # empty without fair sharing
    integrations: frozenset[str] | None = None  # the frameworks that are enabled; None for all
    managed_namespaces: Selector = all_namespaces_but("kueue-system")
    manages_without_queue: bool = False
    device_classes: Labels | None = None  # each mapped DeviceClass, with its quota's name; None with no Configuration
    classes_with_sources: frozenset[str] = frozenset()  # those charged by a counter or a capacity, not by the device

    @property
    def defaulting(self) -> Defaulting:
        return self.stated_defaulting or ("limits-first" if self.has(Change.LimitsFirst) else "limitrange-first")

    def has(self, change: Change) -> bool:
        """Whether the installed Kueue has a change.

        With no version, Kueue is taken to be the newest that has the stated order of defaults.
        """
        version = self.version or (LAST_LIMITRANGE_FIRST if self.stated_defaulting == "limitrange-first" else None)
        return version is None or kueue_versions.has(version, change)


def template_requests(template: PodSpec, defaults: Requirements, overhead: Resources, order: Defaulting) -> Resources:
    """Returns Kueue's own estimate of the requests of a pod that does not exist yet."""

    def adjusted(container: Container) -> Container:
        first, second = container.limits, defaults.requests
        if order == "limitrange-first":
            first, second = second, first
        return replace(container, requests=container.requests.filled_from(first).filled_from(second))

    pod_level = template.pod_level
    return totals.requests(
        replace(
            template,
            containers=tuple(map(adjusted, template.containers)),
            pod_level=pod_level and replace(pod_level, requests=pod_level.requests.filled_from(pod_level.limits)),
            overhead=template.overhead or overhead,
        )
    )


def charge(requests: Resources, settings: KueueSettings) -> Resources:
    """One pod's total, after Kueue's exclusions and transformations."""
    included = requests.only(lambda name: not name.startswith(settings.excluded_prefixes))
    inputs = requests if settings.has(Change.TransformsExcluded) else included
    multipliers = requests if settings.has(Change.MultipliesByExcluded) else included
    applied = [rule for rule in settings.transformations if rule.input in inputs]
    generated: dict[str, int] = {}
    for rule in applied:
        amount = inputs[rule.input] * multipliers.get(rule.multiply_by, UNIT)
        for name, factor in rule.outputs.items():
            generated[name] = generated.get(name, 0) + amount * factor
    replaced = {rule.input for rule in applied if not rule.retain}
    outputs = {name: max(divide_up(value, UNIT * UNIT), 0) for name, value in generated.items()}
    result = included.only(lambda name: name not in replaced) + outputs
    return result.at_least(dict.fromkeys(result, 0)).to_units()


def on_flavors(spec: PodSpec, flavors: Iterable[ResourceFlavor], domain: Labels = NO_LABELS) -> PodSpec:
    """The pod as admission leaves it: with the flavors' node labels in its selector, and their tolerations."""
    selector, tolerations = spec.placement.selector | domain, dict.fromkeys(spec.placement.tolerations)
    for flavor in flavors:
        selector |= flavor.labels
        tolerations |= dict.fromkeys(flavor.tolerations)
    return replace(spec, placement=replace(spec.placement, selector=Labels(selector), tolerations=tuple(tolerations)))


def as_counted(plan: Plan, settings: KueueSettings) -> Plan:
    """The plan, with the counts and charges of the installed Kueue where that is an older one."""
    if not any(item.older for item in plan.pod_sets):
        return plan

    def counted(pod_set: PodSet) -> PodSet:
        older = pod_set.older
        return (
            replace(pod_set, count=older.count, charged=older.charged)
            if older and not settings.has(older.lacking)
            else pod_set
        )

    return replace(plan, pod_sets=tuple(map(counted, plan.pod_sets)))
