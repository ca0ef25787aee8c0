"""Resource maps, and what Kubernetes infers from a resource's name."""

from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache

from footprint.core import quantity
from footprint.core.quantity import MILLI, UNIT

CPU = "cpu"
MEMORY = "memory"
EPHEMERAL_STORAGE = "ephemeral-storage"
PODS = "pods"
HUGEPAGES_PREFIX = "hugepages-"
DEVICE_CLASS_PREFIX = "deviceclass.resource.kubernetes.io/"  # with its name, the extended resource of any DeviceClass


class Resources(dict[str, int]):
    """A map from resource name to nano-units. Hashable and widely shared, so never changed once built."""

    __slots__ = ()

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))

    def __str__(self) -> str:
        return ", ".join(f"{name} {show(name, self[name])}" for name in sorted(self)) or "none"

    def __add__(self, other: Mapping[str, int]) -> "Resources":
        result = Resources(self)
        for name, value in other.items():
            result[name] = result.get(name, 0) + value
        return result

    def __sub__(self, other: "Resources") -> "Resources":
        return self + other * -1

    def __mul__(self, count: int) -> "Resources":
        return Resources({name: value * count for name, value in self.items()})

    def at_least(self, other: Mapping[str, int]) -> "Resources":
        """The larger of each resource."""
        return Resources(self | {name: max(value, self.get(name, value)) for name, value in other.items()})

    def at_most(self, other: Mapping[str, int]) -> "Resources":
        """The smaller of each resource. One that only either has is kept as it is."""
        return Resources(self | {name: min(value, self.get(name, value)) for name, value in other.items()})

    def filled_from(self, defaults: Mapping[str, int]) -> "Resources":
        return Resources({**defaults, **self})

    def only(self, keep: Callable[[str], bool]) -> "Resources":
        return Resources({name: value for name, value in self.items() if keep(name)})

    def nonzero(self) -> "Resources":
        return Resources({name: value for name, value in self.items() if value})

    def to_milli(self) -> "Resources":
        """Rounds up to thousandths, as the API server stores quantities."""
        return Resources({name: quantity.round_up(value, MILLI) for name, value in self.items()})

    def to_units(self) -> "Resources":
        """Rounds up as the scheduler and Kueue count: to millicores, and to whole units of everything else."""
        return Resources({name: quantity.round_up(value, _step(name)) for name, value in self.items()})

    def to_text(self) -> dict[str, str]:
        return {name: as_quantity(name, quantity.round_up(self[name], _step(name))) for name in sorted(self)}


NOTHING = Resources()


class Sum(dict[str, int]):
    """A running total that forgets a name when it returns to zero."""

    __slots__ = ()

    def add(self, values: Mapping[str, int], times: int = 1) -> None:
        for name, value in values.items():
            if result := self.get(name, 0) + value * times:
                self[name] = result
            else:
                self.pop(name, None)


def total(maps: Iterable[Resources]) -> Resources:
    return sum(maps, NOTHING)


def _step(name: str) -> int:
    return MILLI if name.rpartition(".")[2] == CPU else UNIT


def _is_size(name: str) -> bool:
    return name.endswith((MEMORY, "storage")) or HUGEPAGES_PREFIX in name


@lru_cache(maxsize=512)
def as_quantity(name: str, value: int) -> str:
    """Formats a value exactly, as Kubernetes would: 2250m, 1536Mi. For the fields of reports, and for patches."""
    return quantity.shortest(value) if _is_size(name) or value >= 10**6 * UNIT else quantity.exact(value)


@lru_cache(maxsize=512)
def show(name: str, value: int) -> str:
    """Formats a value exactly, for people: 2.25, 1.5Gi. It is still a valid quantity."""
    if not _is_size(name):
        return as_quantity(name, value) if value >= 10**6 * UNIT else quantity.decimal(value)
    unit, suffix = _binary_unit(value)
    is_short = suffix and value * 1000 % unit == 0
    return quantity.decimal(value * UNIT // unit) + suffix if is_short else as_quantity(name, value)


def approximate(name: str, value: int) -> str:
    """Formats a value for a column, where all sizes are rounded to binary units, so that they compare: 22.3Gi."""
    unit, suffix = _binary_unit(value)
    if not (suffix and _is_size(name)):
        return show(name, value)
    return f"{round(value / unit, 2 if value < 10 * unit else 1):g}{suffix}"


def _binary_unit(size: int) -> tuple[int, str]:
    """The largest of Ki to Pi that a size reaches, or else plain bytes."""
    units = ((UNIT << 10 * power, f"{letter}i") for power, letter in enumerate("KMGTP", 1))
    return next(((unit, suffix) for unit, suffix in units if unit <= size < unit << 10), (UNIT, ""))


def is_hugepages(name: str) -> bool:
    return name.startswith(HUGEPAGES_PREFIX)


def is_extended(name: str) -> bool:
    return "/" in name and "kubernetes.io/" not in name and not name.startswith("requests.")


def is_compute(name: str) -> bool:
    return name in (CPU, MEMORY)


def is_pod_level(name: str) -> bool:
    """Whether a pod's own `spec.resources` may name the resource."""
    return is_compute(name) or is_hugepages(name)


def is_gpu(name: str) -> bool:
    """Whether a resource is a whole GPU of any vendor, or one of NVIDIA's MIG and shared slices."""
    return name.endswith(("/gpu", "/gpu.shared", "intel.com/i915", "intel.com/xe")) or name.startswith(
        "nvidia.com/mig-"
    )


def importance(name: str) -> tuple[bool, bool, bool, int, str]:
    """Sorts cpu and memory first, then GPUs, Kubernetes' other resources and the rest; of each, the shortest names."""
    return not is_compute(name), not is_gpu(name), "/" in name, len(name), name


def gpus(resources: Mapping[str, int]) -> int:
    return sum(value for name, value in resources.items() if is_gpu(name)) // UNIT
