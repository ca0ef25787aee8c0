"""How many devices of each class a workload's claims hold, or will."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

from footprint.api.reasons import Problem, Reason
from footprint.core.effort import TooMuchWork
from footprint.core.model import Key, Pod, PodClaim, PodSpec
from footprint.core.quantity import UNIT
from footprint.core.resources import DEVICE_CLASS_PREFIX, NOTHING, Resources, total
from footprint.core.rules.resize import held_by_spec
from footprint.core.state.cluster import Cluster
from footprint.devices.index import claims_of
from footprint.devices.records import Allocation, DeviceClaim
from footprint.devices.resource_claims import ResolvedClaim, is_gpu_class, resolve
from footprint.scheduling import place
from footprint.scheduling.placer import Detail
from footprint.workloads.demands import wanted_by
from footprint.workloads.view import Group, View

_MAX_PREDICTED = 512  # pods; any more are taken to get what the last of these does


class DeviceCounts(NamedTuple):
    """Counts of whole devices by class, and of the GPUs among them, both in all and for those already allocated."""

    by_class: Resources = NOTHING
    gpus: int = 0
    allocated: Resources = NOTHING
    allocated_gpus: int = 0


class Claimed(NamedTuple):
    """A workload's devices. Admin access holds none."""

    own: DeviceCounts = DeviceCounts()  # of the claims that its pods have to themselves
    shared: tuple[tuple[str, DeviceCounts], ...] = ()  # of each named claim, which other workloads may use too
    is_complete: bool = True

    @property
    def total(self) -> DeviceCounts:
        return added([self.own, *(devices for _, devices in self.shared)])


class Count(NamedTuple):
    claimed: Claimed
    per_pod: list[Resources]  # for each group, without shared claims
    problems: list[Problem]


def added(parts: list[DeviceCounts]) -> DeviceCounts:
    by_class, gpus, allocated, allocated_gpus = zip(DeviceCounts(), *parts, strict=True)
    return DeviceCounts(total(by_class), sum(gpus), total(allocated), sum(allocated_gpus))


def count(cluster: Cluster, view: View) -> Count:
    if not any(group.shape.spec.claims or _by_resource_name(group.shape.spec) for group in view.groups):
        return Count(Claimed(), [NOTHING] * len(view.groups), [])
    counter = _Counter(cluster, view)
    sums = [counter.of_group(group) for group in view.groups]

    def with_gpus(by_class: Resources, claim: str) -> DeviceCounts:
        allocated = counter.allocated.get(claim, NOTHING)
        return DeviceCounts(
            by_class.nonzero(), gpus_among(cluster, by_class), allocated, gpus_among(cluster, allocated)
        )

    shared = tuple((name, with_gpus(devices, name)) for name, devices in sorted(counter.shared.items()))
    claimed = Claimed(with_gpus(total(whole for whole, _ in sums), ""), shared, not counter.uncounted)
    problems = [
        Problem(Reason.DevicesNotCounted, f"the figures leave out the devices of claim {_describe(entry)}: {why}")
        for entry, why in counter.uncounted.items()
    ]
    problems += (
        Problem(
            Reason.DevicesEstimated, f"what claim {_describe(entry)} gets depends on the node, so the count may change"
        )
        for entry in counter.estimated
    )
    return Count(claimed, [one for _, one in sums], problems)


def gpus_among(cluster: Cluster, by_class: Resources) -> int:
    return sum(count for name, count in by_class.items() if is_gpu_class(cluster, name))


def held_by(cluster: Cluster, pod: Pod) -> Resources:
    """The devices of the claims that a stored pod has to itself, by class."""
    return total(
        _allocated(claim.spec, claim.allocation)
        for claim in claims_of(cluster, pod)
        if claim.allocation and claim.pod_claim
    )


def _describe(entry: PodClaim) -> str:
    source = f"ResourceClaim {entry.claim}" if entry.claim else f"ResourceClaimTemplate {entry.template}"
    return f"{entry.name} ({source})"


def _by_resource_name(spec: PodSpec) -> Resources:
    """The devices that a pod asks for by the extended resource that every class has."""
    reserved = held_by_spec(spec).reserved
    named = (name for name in reserved if name.startswith(DEVICE_CLASS_PREFIX))
    return Resources({name.removeprefix(DEVICE_CLASS_PREFIX): reserved[name] // UNIT for name in named})


def _allocated(spec: DeviceClaim, allocation: Allocation) -> Resources:
    classes = {option.name: option.device_class for option in spec.options if not option.admin_access}
    return Resources(Counter(classes[item.request] for item in allocation.devices if item.request in classes))


def _is_fixed(spec: DeviceClaim) -> bool:
    """Whether the claim gets the same number of the same classes on every node."""
    choices = ({(option.device_class, option.count) for option in request} for request in spec.requests)
    return all(len(each) == 1 for each in choices) and all(item.count or item.admin_access for item in spec.options)


def _preferred(spec: DeviceClaim) -> Resources | None:
    """What the first option of each request asks for, or None where that is all of a node's devices."""
    firsts = [request[0] for request in spec.requests if not request[0].admin_access]
    if not all(option.count for option in firsts):
        return None
    return total(Resources({option.device_class: option.count or 0}) for option in firsts)


class _Counter:
    """Counts the devices of one workload's claims.

    An allocated claim counts as allocated. One whose size depends on the node counts as the placer allocates it.
    """

    def __init__(self, cluster: Cluster, view: View) -> None:
        self._cluster, self._view = cluster, view
        self._predictions: dict[tuple[int, PodClaim], list[Allocation]] | None = None
        self.shared: dict[str, Resources] = {}
        self.allocated: dict[str, Resources] = {}  # by shared claim, and under an empty name for the pods' own
        self.uncounted: dict[PodClaim, str] = {}
        self.estimated: dict[PodClaim, None] = {}

    def of_group(self, group: Group) -> tuple[Resources, Resources]:
        """The devices of all the group's pods, and the most of each class that one pod has."""
        spec, namespace = group.shape.spec, self._view.key.namespace
        most = _by_resource_name(spec)
        whole = most * group.count
        stored = (
            [
                resolve(self._cluster, namespace, pod.spec, pod)
                for pod in group.pods[: group.count]
                if pod.spec.claims == spec.claims
            ]
            if spec.claims
            else []
        )
        for index, item in enumerate(resolve(self._cluster, namespace, spec) if group.count else ()):
            if item.entry.claim:
                if item.entry.claim not in self.shared:
                    self.shared[item.entry.claim] = total(self._sizes(group, item, [item], 1))
            else:
                sizes = self._sizes(group, item, [claims[index] for claims in stored], group.count)
                whole += total(size * pods for size, pods in sizes.items())
                most += _largest(sizes)
        return whole, most.nonzero()

    def _sizes(
        self, group: Group, item: ResolvedClaim, existing: list[ResolvedClaim], claims: int
    ) -> Counter[Resources]:
        """Counts how many of the `claims` claims have each size."""
        held = [each.claim for each in existing if each.claim and each.claim.allocation]
        sizes = Counter(_allocated(claim.spec, claim.allocation) for claim in held if claim.allocation)
        allocated = total(size * times for size, times in sizes.items())
        self.allocated[item.entry.claim] = self.allocated.get(item.entry.claim, NOTHING) + allocated
        spec = item.spec or next((each.spec for each in existing if each.spec), None)
        rest = claims - len(held)
        if rest and spec is None:
            self.uncounted[item.entry] = "it is not known"
        elif rest and spec:
            predicted = (
                []
                if _is_fixed(spec)
                else [_allocated(spec, each) for each in self._predicted(group, item.entry)[:rest]]
            )
            sizes.update(predicted)
            usual = predicted[-1] if predicted else _preferred(spec)
            usual = next(iter(sizes), None) if usual is None else usual
            if usual is None:
                self.uncounted[item.entry] = (
                    "it asks for all of a node's devices, and no node is known to have them free"
                )
                return sizes
            sizes.update({usual: rest - len(predicted)})
            if not _is_fixed(spec):
                self.estimated[item.entry] = None
        return +sizes

    def _predicted(self, group: Group, entry: PodClaim) -> list[Allocation]:
        if self._predictions is None:
            self._predictions = {}
            with suppress(TooMuchWork):  # the count is an estimate either way, and a finding says so
                self._predictions = self._predict()
        return self._predictions.get((id(group), entry), [])

    def _predict(self) -> dict[tuple[int, PodClaim], list[Allocation]]:
        wanted = wanted_by(self._cluster, self._view)
        demands = [dataclasses.replace(item.demand, count=min(item.demand.count, _MAX_PREDICTED)) for item in wanted]
        found: dict[tuple[int, PodClaim], list[Allocation]] = {}
        for item, placed in zip(wanted, place(self._cluster, demands, detail=Detail.PODS).placed, strict=True):
            for claim in (claim for pod in placed.pods for claim in pod.placed_claims):
                if claim.entry:
                    found.setdefault((id(item.group), claim.entry), []).append(claim.allocation)
        return found


class DeviceSum:
    """The running sum of several workloads' devices, in which a claim that they share counts once."""

    def __init__(self) -> None:
        self._own: Counter[DeviceCounts] = Counter()
        self._shared: Counter[tuple[str, DeviceCounts]] = Counter()

    def add(self, claimed: Claimed, sign: int = 1) -> None:
        if claimed.own.by_class or claimed.shared:
            self._own[claimed.own] += sign
            self._shared.update(dict.fromkeys(claimed.shared, sign))
            self._own, self._shared = +self._own, +self._shared

    @property
    def total(self) -> DeviceCounts:
        own = (
            DeviceCounts(item.by_class * times, item.gpus * times, item.allocated * times, item.allocated_gpus * times)
            for item, times in self._own.items()
        )
        # Before a shared claim is allocated, workloads can expect different devices of it. The most counts.
        shared = dict(sorted(self._shared, key=lambda item: (item[1].gpus, sorted(item[1].by_class.items()))))
        return added([*own, *shared.values()])


def of_workloads(claims: Iterable[tuple[Key, Claimed]]) -> DeviceCounts:
    """Adds up the devices of workloads from any namespaces. A claim that several share counts once."""
    tallies: defaultdict[str, DeviceSum] = defaultdict(DeviceSum)  # a claim belongs to a namespace
    for key, claimed in claims:
        tallies[key.namespace].add(claimed)
    return added([tally.total for tally in tallies.values()])


def _largest(sizes: Iterable[Resources]) -> Resources:
    return max(sizes, key=lambda size: sum(size.values()), default=NOTHING)
