"""What Kueue charges for one pod."""

from typing import Literal

from msgspec.structs import replace

from footprint.model import Container, PodSpec, Record, Requirements
from footprint.quantity import UNIT, divide_up
from footprint.resources import Resources
from footprint.rules import totals

Defaulting = Literal["limits-first", "limitrange-first"]


class Transformation(Record, frozen=True):
    input: str
    outputs: Resources
    retain: bool = True
    multiply_by: str = ""


class KueueSettings(Record, frozen=True, kw_only=True):
    defaulting: Defaulting = "limits-first"
    excluded_prefixes: tuple[str, ...] = ()
    transformations: tuple[Transformation, ...] = ()


def template_requests(template: PodSpec, defaults: Requirements, overhead: Resources, order: Defaulting) -> Resources:
    """Kueue's own estimate of a pod that does not exist yet."""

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
    inputs = requests.only(lambda name: not name.startswith(settings.excluded_prefixes))
    applied = [rule for rule in settings.transformations if rule.input in inputs]
    generated: dict[str, int] = {}
    for rule in applied:
        amount = inputs[rule.input] * inputs.get(rule.multiply_by, UNIT)
        for name, factor in rule.outputs.items():
            generated[name] = generated.get(name, 0) + amount * factor
    replaced = {rule.input for rule in applied if not rule.retain}
    outputs = {name: max(divide_up(value, UNIT * UNIT), 0) for name, value in generated.items()}
    result = inputs.only(lambda name: name not in replaced) + outputs
    return result.at_least(dict.fromkeys(result, 0)).to_units()
