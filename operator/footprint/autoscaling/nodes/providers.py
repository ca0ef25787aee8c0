"""What Karpenter's cloud providers know: their labels, and what the names of their instance types say of the size."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import product
from typing import NamedTuple

from footprint.autoscaling.nodes.label_rules import Rules, allows, listed_values, named_numbers
from footprint.core.model.node_labels import INSTANCE_TYPE, KARPENTER_POOL, ZONE
from footprint.core.quantity import MILLI, UNIT
from footprint.core.resources import CPU, EPHEMERAL_STORAGE, MEMORY, PODS, Resources

ARCH = "kubernetes.io/arch"
OS = "kubernetes.io/os"
CAPACITY_TYPE = "karpenter.sh/capacity-type"
REGION = "topology.kubernetes.io/region"
MIB = UNIT << 20
GIB = UNIT << 30

_WELL_KNOWN = frozenset(
    {KARPENTER_POOL, ZONE, REGION, INSTANCE_TYPE, ARCH, OS, CAPACITY_TYPE, "node.kubernetes.io/windows-build"}
)
_ALIASES = {
    "failure-domain.beta.kubernetes.io/zone": ZONE,
    "failure-domain.beta.kubernetes.io/region": REGION,
    "beta.kubernetes.io/arch": ARCH,
    "beta.kubernetes.io/os": OS,
    "beta.kubernetes.io/instance-type": INSTANCE_TYPE,
}
_USUAL_CPUS = (2, 4, 8, 16, 32, 48, 64)
_ALL_CPUS = (1, *_USUAL_CPUS, 12, 24, 36, 40, 72, 96, 128, 192, 224, 256, 384, 448, 896)
_ANY_RATIO = (0.25, 40)  # GiB of memory for each cpu


class InstanceShape(NamedTuple):
    """The instance types of one series and cpu count. Their memory is somewhere in a range."""

    labels: Mapping[str, str]  # those that they are known to share
    cpus: int
    least_mib: int
    most_mib: int
    is_usual: bool  # one with the least memory is taken to exist
    pods: int = 110
    has_gpus: bool | None = None  # None where that is not known


class Provider:
    """A provider of which only Karpenter's own rules are known."""

    labels = _WELL_KNOWN  # those that a pod may require though its pool does not mention them
    lists_all_labels = False
    aliases: Mapping[str, str] = _ALIASES
    fixed_labels: Mapping[str, str] = {}
    usual_values: Mapping[str, tuple[str, ...]] = {
        ARCH: ("amd64", "arm64"),
        OS: ("linux",),
        CAPACITY_TYPE: ("on-demand", "spot"),
    }
    is_complete = False  # it has nothing but its usual values and shapes
    devices: frozenset[str] | None = None  # the only extended resources that it knows, where that is known
    cpu_label = memory_label = gpu_label = ""  # counts; memory is in MiB
    type_labels: tuple[str, ...] = (INSTANCE_TYPE,)  # a value of any of these names one instance type

    def __init__(self, group: str) -> None:
        self.group = group  # of its NodeClass

    def describes_type(self, label: str) -> bool:
        """Whether all nodes of an instance type have the same value of a label."""
        name = label.partition("/")[2]
        return label in (INSTANCE_TYPE, ARCH, OS) or (label in self.labels and name.startswith(("instance-", "sku-")))

    def shapes(self, rules: Rules) -> Iterator[InstanceShape]:
        """Yields the shapes that there may be under some rules. The caller holds their labels against the rules."""
        is_named = any(listed_values(rules, key) is not None for key in self.type_labels)
        listed = listed_values(rules, self.cpu_label) or ()
        for cpus in sorted({*_ALL_CPUS, 6, 20, 80, *named_numbers(rules, self.cpu_label)}):
            labels = {self.cpu_label: str(cpus)} if self.cpu_label else {}
            is_usual = not is_named and (cpus in _USUAL_CPUS or str(cpus) in listed)
            for least, most, is_common in ((_ANY_RATIO[0], 2, False), (2, 4, True), (4, _ANY_RATIO[1], True)):
                yield InstanceShape(labels, cpus, int(cpus * least * 1024), cpus * most * 1024, is_usual and is_common)

    def size(self, shape: InstanceShape, mib: int, *, at_best: bool) -> tuple[Resources, Resources]:
        """The capacity and the allocatable of an instance with so much memory: the likely ones, or the largest."""
        capacity = Resources({CPU: shape.cpus * UNIT, MEMORY: mib * MIB})
        kept = {CPU: MILLI, MEMORY: MIB} if at_best else {CPU: 100 * MILLI, MEMORY: mib // 10 * MIB}
        return capacity, capacity - Resources(kept) + {PODS: shape.pods * UNIT, EPHEMERAL_STORAGE: 20 * GIB}


def _names(prefix: str, names: str) -> frozenset[str]:
    return frozenset(prefix + name for name in names.split())


class _Azure(Provider):
    labels = (
        _WELL_KNOWN
        | _names(
            "karpenter.azure.com/sku-",
            "name family series version cpu memory networking-accelerated storage-premium-capable "
            "storage-ephemeralos-maxsize storage-ultra-ssd gpu-name gpu-manufacturer gpu-count",
        )
        | _names(
            "kubernetes.azure.com/", "sku-cpu sku-memory cluster mode scalesetpriority priority os-sku fips_enabled"
        )
        | {"karpenter.azure.com/placement-scope"}
    )
    lists_all_labels = True
    aliases = _ALIASES | {"topology.disk.csi.azure.com/zone": ZONE}
    cpu_label, memory_label = "karpenter.azure.com/sku-cpu", "karpenter.azure.com/sku-memory"
    gpu_label = "karpenter.azure.com/sku-gpu-count"
    type_labels = (INSTANCE_TYPE, "karpenter.azure.com/sku-name")


# The pod slots of an AWS instance with up to so many cpus. Those of the eighth generation have more.
_USUAL_SLOTS = {1: 8, 2: 29, 8: 58, 48: 234, 64: 737}
_MOST_SLOTS = {2: 78, 4: 118, 8: 158, 16: 394, 32: 492, 48: 758, 64: 1010, 96: 1178, 128: 1514}


class _Aws(Provider):
    labels = (
        _WELL_KNOWN
        | _names(
            "karpenter.k8s.aws/instance-",
            "hypervisor encryption-in-transit-supported category capability-flex family generation size local-nvme cpu "
            "cpu-manufacturer cpu-sustained-clock-speed-mhz memory ebs-bandwidth network-bandwidth gpu-name "
            "gpu-manufacturer gpu-count gpu-memory accelerator-name accelerator-manufacturer accelerator-count tenancy",
        )
        | _names(
            "karpenter.k8s.aws/",
            "capacity-reservation-id capacity-reservation-type capacity-reservation-interruptible nitro-sandbox "
            "placement-group-id placement-group-partition",
        )
        | {"topology.k8s.aws/zone-id"}
    )
    lists_all_labels = True
    aliases = _ALIASES | {"topology.ebs.csi.aws.com/zone": ZONE}
    devices = (
        _names("", "nvidia.com/gpu amd.com/gpu aws.amazon.com/neuron aws.amazon.com/neuroncore habana.ai/gaudi")
        | _names("vpc.amazonaws.com/", "pod-eni efa PrivateIPv4Address")
    )  # fmt: skip

    # For each category, the least and most GiB for each cpu, and the fewest and most cpus of the usual sizes.
    _CATEGORIES: Mapping[str, tuple[float, float, int, int]] = {
        "c": (2, 2.67, 2, 64),
        "m": (4, 4, 2, 64),
        "r": (8, 8, 2, 64),
        "t": (4, 4, 2, 8),
        "g": (4, 10.67, 4, 64),
        "p": (8, 21.34, 96, 96),
        "i": (7.6, 8, 2, 64),
        "x": (15.25, 32, 4, 64),
        "z": (8, 8, 2, 48),
    }
    _ODD_RATIOS: Mapping[str, tuple[float, float]] = {"c5n": (2.625, 2.67), "g5g": (2, 2)}
    _IRREGULAR = _names("", "c1 c3 c4 m1 m2 m3 r3 r4 t1")
    _BURSTABLE: Mapping[str, tuple[int, int]] = {  # MiB and pod slots
        "nano": (512, 4),
        "micro": (1024, 4),
        "small": (2048, 11),
        "medium": (4096, 17),
    }

    def __init__(self, group: str) -> None:
        super().__init__(group)
        self._prefix = f"{group}/instance-"
        self.cpu_label, self.memory_label, self.gpu_label = (
            self._prefix + end for end in ("cpu", "memory", "gpu-count")
        )

    def shapes(self, rules: Rules) -> Iterator[InstanceShape]:
        prefix = self._prefix
        sizes = listed_values(rules, prefix + "size")
        if (types := listed_values(rules, INSTANCE_TYPE)) is not None:
            for family, _, size in (name.partition(".") for name in types):
                yield from self._of_series(self._family_labels(family), [size], rules)
        elif (families := listed_values(rules, prefix + "family")) is not None:
            for family in families:
                yield from self._of_series(self._family_labels(family), sizes, rules)
        else:
            categories = listed_values(rules, prefix + "category")
            for category in "cmrg" if categories is None else categories:
                yield from self._of_series({prefix + "category": category}, sizes, rules)
            if categories is None:
                yield from self._of_series({}, sizes, rules)

    def _family_labels(self, family: str) -> dict[str, str]:
        labels = {self._prefix + "family": family}
        if parts := re.match(r"([a-z]+)(?:-[0-9]+tb)?([0-9]+)(g?)", family):
            labels |= {self._prefix + "category": parts[1], self._prefix + "generation": parts[2]}
            labels[ARCH] = "arm64" if parts[3] or family == "a1" else "amd64"
        return labels

    def _of_series(self, labels: dict[str, str], sizes: list[str] | None, rules: Rules) -> Iterator[InstanceShape]:
        family, category = labels.get(self._prefix + "family", ""), labels.get(self._prefix + "category", "")
        is_known = category in self._CATEGORIES and family not in self._IRREGULAR
        least, most, fewest, largest = self._CATEGORIES[category] if is_known else (*_ANY_RATIO, 0, 0)
        if is_known and family:
            least, most = self._ODD_RATIOS.get(family, (least, least if category == "c" else most))
        has_gpus = category in ("g", "gr", "p") if category else None
        listed = listed_values(rules, self.cpu_label) or ()
        for size in [*self._BURSTABLE, *map(_size_name, _ALL_CPUS[1:])] if sizes is None else sizes:
            named = {self._prefix + "size": size} | ({INSTANCE_TYPE: f"{family}.{size}"} if family else {})
            if is_known and category == "t" and size in self._BURSTABLE:
                (mib, pods), cpus = self._BURSTABLE[size], 1 if family == "t2" and size != "medium" else 2
                yield InstanceShape(labels | named | {self.cpu_label: str(cpus)}, cpus, mib, mib, True, pods, False)
                continue
            counts = _cpus_of(size)
            if not is_known and sizes is not None:  # its sizes may mean other counts
                counts = _ALL_CPUS
            for cpus in (each for each in counts if category != "t" or each <= 8):
                is_asked_for = (sizes is not None and len(counts) == 1) or (str(cpus) in listed and cpus > 1)
                is_usual = is_known and (is_asked_for or (fewest <= cpus <= largest and cpus in (*_USUAL_CPUS, 96)))
                pods = _slots(_USUAL_SLOTS, cpus)
                memory = int(cpus * least * 1024), math.ceil(cpus * most * 1024)
                is_usual &= len(counts) == 1
                yield InstanceShape(
                    labels | named | {self.cpu_label: str(cpus)}, cpus, *memory, is_usual, pods, has_gpus
                )

    def size(self, shape: InstanceShape, mib: int, *, at_best: bool) -> tuple[Resources, Resources]:
        mib -= 64 * (shape.labels.get(ARCH) == "arm64")
        mib -= math.ceil(mib * 0.075)  # for the hypervisor
        generation = shape.labels.get(self._prefix + "generation", "")
        is_dense = len(generation) > 1 or generation >= "8"
        slots = min(shape.pods, 8) if at_best else _slots(_MOST_SLOTS, shape.cpus) if is_dense else shape.pods
        tenths = 600 + 100 * (shape.cpus > 1) + 50 * min(max(shape.cpus - 2, 0), 2) + 25 * max(shape.cpus - 4, 0)
        capacity = Resources({CPU: shape.cpus * UNIT, MEMORY: mib * MIB})
        kept = Resources({CPU: tenths // 10 * MILLI, MEMORY: (255 + 11 * slots + 100) * MIB})
        return capacity, capacity - kept + {PODS: shape.pods * UNIT, EPHEMERAL_STORAGE: 17 * GIB}


def _slots(table: Mapping[int, int], cpus: int) -> int:
    return table[min((upto for upto in table if upto >= cpus), default=max(table))]


def _size_name(cpus: int) -> str:
    return {2: "large", 4: "xlarge"}.get(cpus, f"{cpus // 4}xlarge")


def _cpus_of(size: str) -> tuple[int, ...]:
    """The cpus that an instance of an AWS size may have."""
    if parts := re.fullmatch(r"([0-9]{1,3})xlarge|metal-([0-9]{1,3})xl", size):
        return (4 * int(parts[1] or parts[2]),)
    return {"medium": (1,), "large": (2,), "xlarge": (4,), "metal": _ALL_CPUS}.get(size, ())


class _EksAutoMode(_Aws):
    labels = _WELL_KNOWN | _names(
        "eks.amazonaws.com/instance-",
        "hypervisor encryption-in-transit-supported category generation family size cpu cpu-manufacturer memory "
        "ebs-bandwidth network-bandwidth gpu-name gpu-manufacturer gpu-count gpu-memory local-nvme",
    )
    lists_all_labels = False  # its source is not public
    fixed_labels: Mapping[str, str] = {"eks.amazonaws.com/compute-type": "auto"}


class _Kwok(Provider):
    """The provider with no cloud that Karpenter comes with, and its built-in instance types."""

    labels = _WELL_KNOWN | _names("karpenter.kwok.sh/instance-", "size family memory cpu")
    lists_all_labels = is_complete = True
    usual_values: Mapping[str, tuple[str, ...]] = {
        **Provider.usual_values,
        OS: ("linux", "windows"),
        ZONE: tuple(f"test-zone-{letter}" for letter in "abcd"),
    }
    devices = frozenset()

    def shapes(self, rules: Rules) -> Iterator[InstanceShape]:
        counts, ratios = (1, *_USUAL_CPUS, 96, 128, 192, 256), {"c": 2, "s": 4, "m": 8}
        for cpus, family, arch, system in product(counts, ratios, self.usual_values[ARCH], self.usual_values[OS]):
            gib = cpus * ratios[family]
            own = {"size": cpus, "cpu": cpus, "family": family, "memory": f"{gib}Gi"}
            labels = {f"{self.group}/instance-{key}": str(value) for key, value in own.items()}
            labels |= {INSTANCE_TYPE: f"{family}-{cpus}x-{arch}-{system}", ARCH: arch, OS: system}
            yield InstanceShape(labels, cpus, gib * 1024, gib * 1024, True, min(16 * cpus, 1024), False)

    def size(self, shape: InstanceShape, mib: int, *, at_best: bool) -> tuple[Resources, Resources]:
        capacity = Resources({CPU: shape.cpus * UNIT, MEMORY: mib * MIB})
        kept = Resources({CPU: 100 * MILLI, MEMORY: 10 * MIB})
        return capacity, capacity - kept + {PODS: shape.pods * UNIT, EPHEMERAL_STORAGE: 20 * GIB}


PROVIDERS: Mapping[str, type[Provider]] = {
    "karpenter.k8s.aws": _Aws,
    "eks.amazonaws.com": _EksAutoMode,
    "karpenter.azure.com": _Azure,
    "karpenter.kwok.sh": _Kwok,
}


@lru_cache(maxsize=16)
def provider_of(group: str) -> Provider:
    """The provider whose NodeClass is in this API group."""
    return PROVIDERS.get(group, Provider)(group)


def asks_for_gpus(provider: Provider, rules: Rules) -> bool:
    """Whether a node must have one of the provider's labels about GPUs, such as their maker or model."""
    return any("-gpu-" in key and key in provider.labels and not allows(rules, key, None) for key in rules)
