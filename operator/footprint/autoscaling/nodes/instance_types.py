"""The instance types that Karpenter may choose from. The cluster does not list them, so each has its evidence."""

from collections.abc import Iterable, Iterator, Mapping
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from footprint.autoscaling.nodes.label_rules import Rules, allow_all, allows, by_label, listed_values, named_numbers
from footprint.autoscaling.nodes.providers import ARCH, GIB, OS, Provider, asks_for_gpus
from footprint.core.model import Labels, Node, Requirement
from footprint.core.model.node_labels import INSTANCE_TYPE
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, Resources, gpus, is_gpu

_UNBOUNDED = {PODS: 1024 * UNIT, EPHEMERAL_STORAGE: 65536 * GIB}  # the NodeClass decides these
_GPU_COUNTS = (1, 2, 4, 8, 16)
_USUAL_DEVICES = 8


class Evidence(IntEnum):
    SEEN = 0  # a node of the cluster is one
    USUAL = 1  # the provider is taken to have one
    POSSIBLE = 2  # nothing rules one out


class InstanceType(NamedTuple):
    labels: Labels  # as far as they are known
    capacity: Resources  # what it takes of its pool's limits
    allocatable: Resources
    evidence: Evidence
    has_gpus: bool | None = None

    def holds(self, amounts: Mapping[str, int]) -> bool:
        return all(self.allocatable.get(name, 0) >= amount for name, amount in amounts.items())

    @property
    def price(self) -> tuple[int, int, bool, bool, Evidence]:
        """Sorts the cheapest first. A cpu is taken to cost as much as 25 GiB."""
        cost = 25 * self.capacity.get(CPU, 0) + self.capacity.get(MEMORY, 0) * UNIT // GIB
        is_odd = self.labels.get(OS, "linux") != "linux", self.labels.get(ARCH, "amd64") != "amd64"
        return gpus(self.capacity) or bool(self.has_gpus), cost, *is_odd, self.evidence


def type_of(provider: Provider, node: Node) -> InstanceType:
    labels = Labels({key: value for key, value in node.labels.items() if provider.describes_type(key)})
    capacity = node.allocatable.at_least(node.capacity)
    return InstanceType(labels, capacity, node.allocatable, Evidence.SEEN, bool(gpus(node.allocatable)))


@lru_cache(maxsize=256)
def types_for(
    provider: Provider, requirements: tuple[Requirement, ...], seen: tuple[InstanceType, ...]
) -> tuple[InstanceType, ...]:
    """The instance types that meet some requirements, cheapest first. One that was seen replaces its description."""
    rules = by_label(requirements)
    names = {each.labels.get(key) for each in seen for key in provider.type_labels} - {None}
    is_all_seen = any((found := listed_values(rules, key)) and names >= set(found) for key in provider.type_labels)
    described = () if is_all_seen else _described(provider, rules)
    types = [each for each in seen if allow_all(rules, each.labels)]
    types += (each for each in described if each.labels.get(INSTANCE_TYPE) not in names)
    if asks_for_gpus(provider, rules):
        types = [each for each in types if each.has_gpus is not False]
    return tuple(sorted(types, key=lambda each: each.price))


def _described(provider: Provider, rules: Rules) -> Iterator[InstanceType]:
    key = provider.memory_label
    named, listed = named_numbers(rules, key), listed_values(rules, key) or ()
    for shape in provider.shapes(rules):
        if not allow_all(rules, shape.labels):
            continue
        ends = (mib for mib in (shape.least_mib, shape.most_mib) if allows(rules, key, str(mib)))
        sizes = sorted({*ends, *(mib for mib in named if shape.least_mib <= mib <= shape.most_mib)})
        choices = [
            (mib, Evidence.USUAL) for mib in sizes if shape.is_usual and (mib == shape.least_mib or str(mib) in listed)
        ]
        choices += [(sizes[-1], Evidence.POSSIBLE)] if sizes and not provider.is_complete else []
        for mib, evidence in choices:
            capacity, allocatable = provider.size(shape, mib, at_best=evidence is Evidence.POSSIBLE)
            if evidence is Evidence.POSSIBLE:  # of the range, it has the most room and takes the least of the limits
                capacity, allocatable = (
                    provider.size(shape, sizes[0], at_best=True)[0],
                    allocatable.at_least(_UNBOUNDED),
                )
            labels = Labels({**shape.labels, key: str(mib)} if key else shape.labels)
            yield InstanceType(labels, capacity, allocatable, evidence, shape.has_gpus)


def with_devices(
    types: Iterable[InstanceType], provider: Provider, rules: Rules, devices: Resources, signs: set[str]
) -> list[InstanceType]:
    """Gives the types that were not seen the extended resources that a pod needs, as far as they could have them.

    A resource is usual only if the pool shows a sign of it: it is among the `signs`, or the rules ask for GPUs.
    """
    key, result = provider.gpu_label, []
    wanted_gpus = [name for name in devices if is_gpu(name)]
    listed = listed_values(rules, key) or ()
    counts = [count for count in sorted({*_GPU_COUNTS, *named_numbers(rules, key)}) if allows(rules, key, str(count))]
    is_sized = any(listed_values(rules, each) for each in (*provider.type_labels, f"{provider.group}/instance-size"))
    series = (listed_values(rules, f"{provider.group}/instance-{end}") for end in ("family", "category"))
    is_named = is_sized or any(series)
    others = devices.only(lambda name: not is_gpu(name))
    others_are_usual = all(name in signs and amount <= _USUAL_DEVICES * UNIT for name, amount in others.items())
    shows_gpus = asks_for_gpus(provider, rules) or signs.issuperset(wanted_gpus)
    for each in types:
        if each.evidence is Evidence.SEEN:
            result.append(each)
            continue
        for count in [0] if not wanted_gpus else [] if each.has_gpus is False else counts:
            is_shown = shows_gpus or (is_named and each.has_gpus)
            is_usual = not count or str(count) in listed or (is_shown and count <= (1 if is_sized else _USUAL_DEVICES))
            added = dict.fromkeys(wanted_gpus, count * UNIT) | others.at_least(
                dict.fromkeys(others, _USUAL_DEVICES * UNIT)
            )
            result.append(
                each._replace(
                    labels=Labels(each.labels | {key: str(count)}) if key and count else each.labels,
                    capacity=each.capacity + added,
                    allocatable=each.allocatable + added,
                    evidence=each.evidence if is_usual and others_are_usual else Evidence.POSSIBLE,
                )
            )
    return sorted(result, key=lambda each: each.price)
