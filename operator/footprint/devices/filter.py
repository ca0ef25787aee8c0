"""Dynamic Resource Allocation: a node needs free devices for new claims, and must reach those of allocated ones."""

from collections.abc import Hashable
from dataclasses import dataclass
from itertools import zip_longest
from typing import Literal, NamedTuple

from msgspec.structs import replace

from footprint.core.model import Pod
from footprint.core.model.kind import ApiResource
from footprint.core.model.pod import PlacedClaim
from footprint.core.quantity import UNIT
from footprint.core.rules import scheduler
from footprint.core.rules.resize import held_by_spec
from footprint.core.state.column import NodeSet
from footprint.core.state.nodes import union
from footprint.devices import resource_claims
from footprint.devices.allocator import Allocator
from footprint.devices.index import DeviceIndex, allocations_of
from footprint.devices.records import (
    CLAIM_TEMPLATE,
    DEVICE_CLASS,
    DEVICE_TAINT_RULE,
    MAX_PODS_PER_CLAIM,
    RESOURCE_CLAIM,
    RESOURCE_SLICE,
    Allocation,
    DeviceClaim,
    DeviceRequest,
    ResourceClaim,
)
from footprint.devices.resource_claims import ResolvedClaim
from footprint.devices.survey import Survey
from footprint.devices.undecided import Undecided
from footprint.scheduling.filter import EVERYWHERE, Component, Doubt, Filter, Rejection, Unseen

_INIT_REUSES_DEVICES_SINCE = (1, 35)


class DeviceRejection(Rejection):
    """Any reason of this filter that is certain."""


@dataclass(eq=False)
class DeviceClaimUnusable(DeviceRejection):
    """`name` is that of the claim, template or class at fault."""

    name: str
    fault: Literal["ClaimMissing", "TemplateMissing", "ClassMissing", "ClaimDeleted", "NeverScheduled"]
    lasting = True


@dataclass(eq=False)
class AllocatedElsewhere(DeviceRejection):
    claim: str
    lasting = True


@dataclass(eq=False)
class DeviceClaimFull(DeviceRejection):
    """The claim is reserved for as many pods as one can be."""

    claim: str


@dataclass(eq=False)
class NoDevices(DeviceRejection):
    """The nodes could not serve the claims even with all their devices free."""

    claims: tuple[DeviceClaim, ...]
    most: int = 0  # the most devices that the claims may use on one of these nodes
    lasting = True


@dataclass(eq=False)
class DevicesInUse(DeviceRejection):
    claims: tuple[DeviceClaim, ...]


@dataclass(eq=False)
class DevicesUndecided(Doubt):
    """The devices cannot be judged. An error on one node stops the scheduler on all."""

    why: Undecided | None = None


class _Question(NamedTuple):
    """The claims that are to be allocated on some nodes."""

    nodes: NodeSet  # less those that could never serve them
    allocator: Allocator
    in_use: DevicesInUse


class Devices(Filter):
    """The filter for DRA claims. It offers no relief, since the scheduler never preempts a pod to free its devices."""

    order = 130
    run_by = Component.SCHEDULER | Component.KUBELET

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        wants_devices = pod.spec.claims or held_by_spec(pod.spec).names_a_device
        return wants_devices and (pod.key, pod.spec)

    def prepare(self) -> None:
        cluster, spec = self.cluster, self.pod.spec
        self._questions: list[_Question] = []
        self._shared: list[ResourceClaim] = []
        self._backed = {} if spec.placement.node_name else resource_claims.backed_resources(cluster, spec)
        self._claims = resource_claims.resolve(cluster, self.pod.key.namespace, spec, self.pod)
        self._unallocated = [item for item in self._claims if not (item.claim and item.claim.allocation)]
        self.is_local = not (self._claims or self._backed)
        for item in self._claims:
            self._prepare_claim(item)
        needs = {} if spec.placement.node_name else scheduler.need_of(spec, cluster.settings.ignored_resources)
        if any(resource_claims.may_be_backed(cluster, name) for name in needs):
            self.reject(Unseen(DEVICE_CLASS, nodes=cluster.nodes.all))
        if (
            self.is_local
            or not cluster.nodes
            or not all(isinstance(item, AllocatedElsewhere | DeviceClaimFull) for item in self.rejections)
        ):
            return
        self._undecided = DevicesUndecided()
        self.rejections.append(self._undecided)
        self._prepare_questions()

    def _prepare_claim(self, item: ResolvedClaim) -> None:
        entry, claim, everywhere = item.entry, item.claim, self.cluster.nodes.all
        if self.pod.spec.placement.node_name:  # only the scheduler allocates a claim, and reserves it for a pod
            if not self.pod.key.name or (claim and self.pod.key.name not in claim.reserved_for):
                self.reject(DeviceClaimUnusable(entry.claim or entry.name, "NeverScheduled", nodes=everywhere))
            self.is_local = True
        elif item.spec is None and entry.claim:
            self._missing(DeviceClaimUnusable(entry.claim, "ClaimMissing"), RESOURCE_CLAIM)
        elif item.spec is None:
            self._missing(DeviceClaimUnusable(entry.template, "TemplateMissing"), CLAIM_TEMPLATE)
        elif claim and claim.terminating:
            self.reject(DeviceClaimUnusable(claim.key.name, "ClaimDeleted", nodes=everywhere))
        elif claim and claim.allocation:
            reaching = self.cluster.index(DeviceIndex).selected(claim.allocation.nodes)
            self.reject(AllocatedElsewhere(claim.key.name, nodes=everywhere & ~reaching))
            if len(claim.reserved_for) >= MAX_PODS_PER_CLAIM and self.pod.key.name not in claim.reserved_for:
                self.reject(DeviceClaimFull(claim.key.name, nodes=everywhere))
        else:
            classes = resource_claims.device_classes(self.cluster)
            for name in sorted({option.device_class for option in item.spec.options} - classes.keys()):
                self._missing(DeviceClaimUnusable(name, "ClassMissing"), DEVICE_CLASS)
        if claim and entry.claim:
            self._shared.append(claim)
            self.topology_keys = frozenset({EVERYWHERE})

    def _missing(self, fault: DeviceClaimUnusable, resource: ApiResource) -> None:
        self.reject_missing(fault, resource, fault.name)

    def _prepare_questions(self) -> None:
        cluster, nodes, placement = self.cluster, self.cluster.nodes, self.pod.spec.placement
        # The scheduler never asks about a node that an earlier filter has ruled out, so no error can come from there.
        asked = nodes.selected_by(placement) & ~union(nodes.untolerated(placement.tolerations).values())
        asked &= ~union(item.nodes for item in self.rejections if item.lasting)
        groups = {tuple(item.spec for item in self._unallocated if item.spec): asked}
        for resource in self._backed:
            delegated, claim = resource_claims.left_to_devices(cluster, resource), self._extended_claim(resource)
            groups = {
                key: part
                for claims, group in groups.items()
                for key, part in ((claims, group & ~delegated), ((*claims, claim), group & delegated))
                if part
            }
        groups.pop((), None)
        self.is_local = not (groups or self._shared)
        if not groups or self._doubt_input(union(groups.values())):
            return
        for claims, group in groups.items():
            survey = Survey(cluster, claims, group)
            cluster.effort.spend(survey.allocator.work)
            self.reject(NoDevices(claims, survey.most_usable, nodes=survey.never))
            self.rejections.append(in_use := DevicesInUse(claims, nodes=survey.in_use))
            self._questions.append(_Question(group & ~survey.never, survey.allocator, in_use))
            if survey.undecided:
                self._give_up(survey.undecided)
            if survey.reaches_shared_devices:
                self.topology_keys = frozenset({EVERYWHERE})

    def _extended_claim(self, resource: str) -> DeviceClaim:
        """What the scheduler claims in place of an extended resource."""
        spec = self.pod.spec
        amount = held_by_spec(spec).reserved[resource]
        if self.cluster.settings.version < _INIT_REUSES_DEVICES_SINCE:
            amount = sum(container.requests.get(resource, 0) for container in spec.containers)
        return DeviceClaim(((DeviceRequest(resource, self._backed[resource], max(amount // UNIT, 1)),),))

    def _doubt_input(self, nodes: NodeSet) -> bool:
        """Doubts the nodes whose devices may not be as they seem. Returns whether nothing can be said of any."""
        cluster = self.cluster
        hidden = [kind for kind in (RESOURCE_SLICE, RESOURCE_CLAIM, DEVICE_TAINT_RULE) if cluster.gaps(kind)]
        if not (cluster.index(DeviceIndex).inventory or cluster.knows_all(RESOURCE_SLICE)):
            hidden.append(RESOURCE_SLICE)
        if cluster.is_partly_seen(RESOURCE_CLAIM):
            hidden.append(RESOURCE_CLAIM)
        if hidden:
            self.reject(Unseen(hidden[0], nodes=nodes))
        elif not cluster.knows_all(RESOURCE_CLAIM):
            self.reject(Unseen(RESOURCE_CLAIM, nodes=nodes & cluster.index(DeviceIndex).with_unseen_claims()))
        return bool(hidden)

    def _give_up(self, why: Undecided) -> None:
        self._undecided.why, self._undecided.nodes = Undecided(*why.args), self.cluster.nodes.all

    def _fits(self, question: _Question, node: str) -> bool:
        """Whether a node can serve the claims. A node that is in doubt is taken to fit."""
        try:
            return bool(self._undecided.why) or question.allocator.fits(node, self.cluster.index(DeviceIndex).usage)
        except Undecided as why:
            self._give_up(why)
            return True

    def count(self, other: Pod, sign: int) -> None:
        allocations = allocations_of(self.cluster, other) if self._questions else ()
        if held := [device for allocation in allocations for device in allocation.devices]:
            usage = self.cluster.index(DeviceIndex).usage
            usage.add(held, sign)  # only while the nodes are checked: the cluster counts the pod later, if at all
            self._recheck(-1 if self.topology_keys else self.cluster.nodes.bit(other.node), sign)
            usage.add(held, -sign)

    def _recheck(self, affected: NodeSet, sign: int) -> None:
        nodes = self.cluster.nodes
        for question in self._questions:
            full = question.in_use.nodes
            for node in nodes.names(affected & (question.nodes & ~full if sign > 0 else full)):
                if self._fits(question, node) == (sign < 0):
                    question.in_use.nodes ^= nodes.bit(node)

    def reserve(self, placed: Pod) -> Pod:
        """Allocates the pod's devices, and returns the pod with its allocations.

        That of a shared claim also goes into the claim.
        """
        entries = [item.entry for item in self._unallocated]
        before = sum(question.allocator.work for question in self._questions)
        allocations = self._allocate(placed.node)
        self.cluster.effort.spend(100 + sum(question.allocator.work for question in self._questions) - before)
        made = [PlacedClaim(entry, found) for entry, found in zip_longest(entries, allocations)] if allocations else []
        of_shared = {item.entry.claim: item.allocation for item in made if item.entry}
        for index, claim in enumerate(self._shared):
            allocation, pods = claim.allocation or of_shared.get(claim.key.name), (*claim.reserved_for, placed.key.name)
            self._shared[index] = replace(claim, allocation=allocation, reserved_for=pods)
            self.cluster.put(self._shared[index])
            self.is_stale |= allocation != claim.allocation or len(pods) == MAX_PODS_PER_CLAIM
        return replace(placed, placed_claims=tuple(made))

    def _allocate(self, node: str) -> list[Allocation]:
        """Returns an allocation for each unallocated claim, and then for each extended resource.

        The list is empty on a node that is in doubt.
        """
        question = next((item for item in self._questions if item.nodes & self.cluster.nodes.bit(node)), None)
        if question is None or not self._fits(question, node) or self._undecided.why:
            return []
        return question.allocator.allocate(node, self.cluster.index(DeviceIndex).usage) or []
