"""One pod's figures, worked out once for all pods that are alike."""

from dataclasses import dataclass, replace
from functools import lru_cache

from footprint.admission import limit_range
from footprint.admission.records import LimitRange
from footprint.admission.rules import Admission, AdmissionContext, admit, as_stored
from footprint.core.model import PodSpec
from footprint.core.model.kind import Kind
from footprint.core.model.spec import SHAPES_CACHED
from footprint.core.resources import NOTHING, Resources
from footprint.core.rules import totals
from footprint.core.rules.resize import Held, held_by_spec
from footprint.kueue import charges as kueue_charges


@dataclass(frozen=True, slots=True, eq=False)
class Shape:
    """One kind of pod: what admission makes of it, what the scheduler holds for it and what Kueue charges."""

    template: PodSpec | None  # None for pods that are already stored
    admission: Admission
    held: Held
    estimate: Resources  # Kueue's total, before its exclusions and transformations
    charge: Resources  # and after them
    limit_ranges: tuple[LimitRange, ...] = ()
    limit_range_first: bool = False  # Kueue's order of defaulting

    @property
    def spec(self) -> PodSpec:
        return self.admission.spec


@lru_cache(maxsize=SHAPES_CACHED)
def of_template(
    template: PodSpec,
    charged: PodSpec | None,
    kind: Kind,
    context: AdmissionContext,
    settings: kueue_charges.KueueSettings,
) -> Shape:
    admission = admit(template, context)
    if kind.charged_from_pods:
        estimate = totals.requests(admission.spec)
    else:
        seen = as_stored(charged or template, context.version) if kind.builtin else charged or template
        defaults = limit_range.as_requirements(limit_range.largest(limit_range.offers(context.limit_ranges)))
        overhead = context.runtime_class.overhead if context.runtime_class and seen.runtime_class else NOTHING
        estimate = kueue_charges.template_requests(seen, defaults, overhead, settings.defaulting)
    held, charge = held_by_spec(admission.spec), kueue_charges.charge(estimate, settings)
    return Shape(
        template, admission, held, estimate, charge, context.limit_ranges, settings.defaulting == "limitrange-first"
    )


@lru_cache(maxsize=SHAPES_CACHED)
def with_charge(shape: Shape, charge: Resources) -> Shape:
    return shape if charge == shape.charge else replace(shape, charge=charge)


@lru_cache(maxsize=SHAPES_CACHED)
def of_stored(spec: PodSpec, held: Held, settings: kueue_charges.KueueSettings) -> Shape:
    """Returns the shape of a stored pod. Kueue reads the spec alone, so a resize in flight shows only in `held`."""
    estimate = totals.requests(spec)
    return Shape(None, Admission(spec, {}), held, estimate, kueue_charges.charge(estimate, settings))
