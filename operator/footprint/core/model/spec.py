"""The parts of a pod spec that decide its cost and where it can run."""

from typing import Literal

from footprint.core.model.meta import NO_LABELS, Key, Labels, Record
from footprint.core.model.security import UNKNOWN_SECURITY, Security
from footprint.core.resources import NOTHING, Resources

ContainerType = Literal["Container", "InitContainer", "Sidecar"]

# Like pods are worked on together, so a few are enough. A larger cache makes the garbage collector's pauses longer.
SHAPES_CACHED = 256


class Requirements(Record, frozen=True):
    requests: Resources = NOTHING
    limits: Resources = NOTHING


class Container(Record, frozen=True):
    name: str
    type: ContainerType = "Container"
    requests: Resources = NOTHING
    limits: Resources = NOTHING
    restarts_on_resize: tuple[str, ...] = ()  # resources whose resizePolicy is RestartContainer


class FieldRef(Record, frozen=True):
    """A `resourceFieldRef`: `container` and `env` for a variable, or `volume` and `path` for a file."""

    resource: str
    divisor: int
    target: str  # containerName
    container: str = ""
    env: str = ""
    volume: str = ""
    path: str = ""
    divisor_text: str = ""  # the API server minds how it is written


class HostPort(Record, frozen=True):
    port: int
    protocol: str
    ip: str  # empty for every address
    of_sidecar: bool = False


class Requirement(Record, frozen=True):
    key: str
    operator: str
    values: tuple[str, ...] = ()


Selector = tuple[Requirement, ...]  # a label selector, all of whose requirements must hold


class NodeTerm(Record, frozen=True):
    labels: tuple[Requirement, ...]
    fields: tuple[Requirement, ...]
    weight: int = 0  # of a preferred term


class Toleration(Record, frozen=True):
    key: str = ""
    operator: str = "Equal"
    value: str = ""
    effect: str = ""
    expires: bool = False  # it has `tolerationSeconds`, so a NoExecute taint evicts the pod in the end


class PodTerm(Record, frozen=True):
    """A term of pod affinity or anti-affinity."""

    topology_key: str
    selector: Selector | None
    namespaces: tuple[str, ...] = ()
    namespace_selector: Selector | None = None
    match_label_keys: tuple[str, ...] = ()
    mismatch_label_keys: tuple[str, ...] = ()
    weight: int = 0  # of a preferred term; negative for anti-affinity


class Spread(Record, frozen=True):
    """A topology spread constraint."""

    topology_key: str
    max_skew: int
    selector: Selector | None
    match_label_keys: tuple[str, ...] = ()
    min_domains: int = 1
    honors_affinity: bool = True
    honors_taints: bool = False


class ClaimSpec(Record, frozen=True):
    """What a PersistentVolumeClaim asks for."""

    storage_class: str | None  # None asks for the default class, and "" for none
    size: int
    access_modes: tuple[str, ...]
    block: bool = False
    attributes_class: str = ""
    selector: Selector = ()
    volume: str = ""


class PodVolume(Record, frozen=True):
    """A volume that needs a claim. With no `claim`, each pod gets a new one from `template`."""

    name: str
    claim: str
    template: ClaimSpec | None = None  # the claim is made from this if it does not exist
    by_ordinal: bool = False  # from `volumeClaimTemplates`, so that the claim outlives its pod
    made_once: bool = False  # the workload's controller makes the claim, for all its pods


class PodClaim(Record, frozen=True):
    """An entry of `resourceClaims`: a ResourceClaim that pods share, or a template that makes one for each pod."""

    name: str
    claim: str = ""
    template: str = ""


class Placement(Record, frozen=True, cache_hash=True):
    node_name: str = ""
    selector: Labels = NO_LABELS
    affinity: tuple[NodeTerm, ...] | None = None
    tolerations: tuple[Toleration, ...] = ()
    pod_affinity: tuple[PodTerm, ...] = ()
    anti_affinity: tuple[PodTerm, ...] = ()
    spread: tuple[Spread, ...] = ()
    preferred_nodes: tuple[NodeTerm, ...] = ()
    preferred_pods: tuple[PodTerm, ...] = ()
    preferred_spread: tuple[Spread, ...] = ()  # `ScheduleAnyway`
    features: tuple[str, ...] = ()  # that the node must have in its `declaredFeatures`
    unmodelled: tuple[str, ...] = ()  # hard constraints that we cannot judge, named for people


ANYWHERE = Placement()
GANG = "the scheduling of its group of pods together"  # in `unmodelled`


class TopologyRequest(Record, frozen=True):
    """A pod set's wish that Kueue place it by topology. With no field set, it takes any of the flavor's nodes."""

    required: str = ""
    preferred: str = ""
    slices: tuple[tuple[str, int], ...] = ()  # level and size, widest first
    group: str = ""  # pod sets of one group share their flavors and their domain
    fault: str = ""  # why Kueue's webhook refuses these annotations

    @property
    def levels(self) -> list[str]:
        return [level for level in (self.required, self.preferred, *(level for level, _ in self.slices)) if level]


class PodSpec(Record, frozen=True, cache_hash=True):
    """A pod's spec, reduced to what decides its cost and where it can run.

    Equal specs share one record, and one evaluation.
    """

    containers: tuple[Container, ...]  # init containers and sidecars first, in their order
    pod_level: Requirements | None = None
    overhead: Resources = NOTHING
    runtime_class: str = ""
    priority_class: str = ""
    priority: int | None = None  # the API server fills it in from the class
    never_preempts: bool = False
    has_deadline: bool = False
    cross_namespace_affinity: bool = False
    host_network: bool = False
    windows: bool = False
    host_ports: tuple[HostPort, ...] = ()
    field_refs: tuple[FieldRef, ...] = ()
    claims: tuple[PodClaim, ...] = ()
    placement: Placement = ANYWHERE
    port_faults: tuple[str, ...] = ()  # why the API server refuses its host ports
    empty_overhead: bool = False  # a Pod's `overhead: {}`, which a template loses on its way to the pod

    # Only in a template. A stored pod has these in its `Pod`, so that pods that differ in no other way share one spec.
    labels: Labels = NO_LABELS
    volumes: tuple[PodVolume, ...] = ()
    service_account: str = ""
    gates: tuple[str, ...] = ()
    security: Security = UNKNOWN_SECURITY
    topology: TopologyRequest | None = None

    def container(self, name: str) -> Container | None:
        return next((container for container in self.containers if container.name == name), None)


def claim_key(namespace: str, name: str) -> Key:
    return Key("", "PersistentVolumeClaim", namespace, name)
