"""The nodes that one of Karpenter's NodePools would make for a pod, or why it makes none."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from msgspec.structs import replace

from footprint.autoscaling.nodes.instance_types import Evidence, InstanceType, type_of, types_for, with_devices
from footprint.autoscaling.nodes.label_rules import (
    ANY_VALUE,
    Rules,
    allowed_values,
    allows,
    by_label,
    exactly,
    labels_meeting,
    listed_values,
)
from footprint.autoscaling.nodes.members import labels_of_zone, members_of, one_of_each
from footprint.autoscaling.nodes.new_nodes import NodeTemplate, daemon_pods
from footprint.autoscaling.nodes.providers import ARCH, CAPACITY_TYPE, OS, provider_of
from footprint.autoscaling.nodes.records import NodePool
from footprint.core.model import HostPort, Key, Labels, Node, Placement, Pod, PodTerm, Requirement, Spread, Taint
from footprint.core.model.kind import NODE
from footprint.core.model.node_labels import HOSTNAME, INSTANCE_TYPE, KARPENTER_POOL, ZONE
from footprint.core.resources import CPU, EPHEMERAL_STORAGE, MEMORY, NOTHING, PODS, Resources, approximate, total
from footprint.core.rules import scheduler
from footprint.core.state.changes import NODES
from footprint.core.state.cluster import Cluster
from footprint.scheduling.filters.taints import Tainted
from footprint.storage.claims import backing_of
from footprint.workloads.rejections import phrase

Term = tuple[Requirement, ...]

_OF_EVERY_NODE = (CPU, MEMORY, PODS, EPHEMERAL_STORAGE)
_CAPACITY_TYPES = {"on-demand", "spot", "reserved"}
_WORK_PER_OFFER = 150


class NoNode(Exception):
    """The pool makes no node for the pod. The text says why, and follows the pool's name."""


class DeadEnd(NoNode):
    """Karpenter settles on the pool and then fails to make the node, so it tries nothing else."""


def unsuited(why: str) -> NoNode:
    return NoNode(f"makes nodes that would not take it ({why})")


def attempts(placement: Placement) -> list[Term]:
    """What Karpenter requires of a node for a pod, at each attempt.

    It starts with the heaviest preference and the first required term. It gives up the required terms but for the
    last, and only then the preferences.
    """
    required = _required_terms(placement)
    preferred = [*(term.labels for term in sorted(placement.preferred_nodes, key=lambda term: -term.weight)), ()]
    return [(*term, *preferred[0]) for term in required] + [(*required[-1], *term) for term in preferred[1:]]


def _required_terms(placement: Placement) -> list[Term]:
    terms = [term.labels for term in placement.affinity or ()] or [()]
    return [(*exactly(placement.selector), *term) for term in terms]


def volume_terms(cluster: Cluster, pod: Pod) -> Iterator[Term]:
    """Yields each way in which a node can be within reach of all of a pod's volumes."""
    choices = []
    for volume in pod.volumes:
        backing = backing_of(cluster, pod.key.namespace, volume)
        if backing and backing.volume:
            choices.append(backing.volume.affinity)
        elif backing and backing.storage_class:
            choices.append(backing.storage_class.allowed_topologies)
    for terms in product(*filter(None, choices)):
        yield tuple(rule for term in terms for rule in term.labels)


def tolerates(placement: Placement, taint: Taint) -> bool:
    return any(scheduler.tolerates(toleration, taint) for toleration in placement.tolerations)


def described(amounts: Resources) -> str:
    return ", ".join(f"{approximate(name, amounts[name])} {name}" for name in sorted(amounts))


class _Overhead(NamedTuple):
    """What Karpenter sets aside for the DaemonSets that could run on some node of the pool."""

    least: Resources
    most: Resources  # with those for only some instance types, which 1.13 counts against all
    ports: tuple[HostPort, ...]


class Provisioner:
    """One NodePool, as Karpenter's scheduler sees it."""

    def __init__(self, cluster: Cluster, pool: NodePool) -> None:
        self._cluster, self.pool, self._members = cluster, pool, members_of(cluster, pool)
        self._provider = provider = provider_of(pool.provider)
        self._own = self._normalized((*pool.requirements, *exactly(provider.fixed_labels)))
        self._rules = by_label(self._own)
        self._of_zone, self._of_type = one_of_each(cluster, ZONE), one_of_each(cluster, INSTANCE_TYPE)
        self._seen = cluster.cached(("instance types of", pool), self._seen_types)
        self._overhead = cluster.cached(("DaemonSets of", pool), self._daemon_overhead)

    def _seen_types(self) -> tuple[InstanceType, ...]:
        return tuple(type_of(self._provider, node) for node in members_of(self._cluster, self.pool).types)

    @property
    def may_have_other_zones(self) -> bool:
        """Whether it may have zones in which the cluster has no node yet. Its NodeClass would say."""
        return not self._provider.is_complete and listed_values(self._rules, ZONE) is None

    def domains(self, key: str) -> list[str]:
        """The values of a label that the pool offers, which Karpenter counts in a spread though they have no node."""
        return self._values(self._rules, key, [])

    def offers(self, pod: Pod, wanted: Term, volumes: Term, left: Resources) -> Iterator[list[NodeTemplate]]:
        """Yields the sure nodes for one attempt, and then the doubtful ones. Raises NoNode if there are none.

        The nodes in one list differ in their zone, and in the other labels that the pod spreads over.
        """
        self._cluster.effort.spend(_WORK_PER_OFFER + len(wanted) + len(self._own))
        placement = pod.spec.placement
        self._check_pod(pod)
        wanted, volumes = self._normalized(wanted), self._normalized(volumes)
        rules = by_label((*self._own, *wanted, *volumes))
        own = (rule for rule in self._own if rule.key in self._provider.labels)
        doubts = [self._check_rule(rules, rule) for rule in (*wanted, *volumes, *own)]
        doubts += (self._check_values(rules, key, by_label(volumes)) for key in (ZONE, *self._provider.usual_values))
        doubts += ["if Karpenter's StaticCapacity gate is on"] if self.pool.replicas is not None else []
        terms: tuple[Spread | PodTerm, ...] = (*placement.spread, *placement.pod_affinity, *placement.anti_affinity)
        keys = {self._provider.aliases.get(term.topology_key, term.topology_key) for term in terms} - {HOSTNAME}
        need = scheduler.need_of(pod.spec, self._cluster.settings.ignored_resources)
        doubts.append(self._check_devices(need))
        if any(scheduler.ports_clash(*ports) for ports in product(pod.spec.host_ports, self._overhead.ports)):
            doubts.append("if Karpenter overlooks that a DaemonSet has the same host port on some of its nodes")
        doubt = next(filter(None, doubts), "")
        templates, failures = list[NodeTemplate](), list[NoNode]()
        sizes: dict[Term, list[NodeTemplate]] = {}
        for place in self._places(rules, sorted(keys | {ZONE})):
            placed = {**rules, **{rule.key: (*rules.get(rule.key, ()), rule) for rule in exactly(place)}}
            of_type = self._of_instance_type(placed)
            try:
                if of_type not in sizes:
                    sizes[of_type] = self._sized(of_type, need, left, is_gathered=bool(placement.pod_affinity))
            except NoNode as failure:
                sizes[of_type] = []
                failures.append(failure)
            templates += (self._labelled(each, placed, doubt) for each in sizes[of_type])
        if not templates:
            raise failures[0]
        self._check_choice(rules, {each.topology_key for each in placement.spread})
        if failures and placement.spread:  # Karpenter takes the emptiest value, and never falls back on another
            doubt = "if its spread does not lead Karpenter to a kind of node that the pool cannot make"
            templates = [each._replace(doubtful=each.doubtful or doubt) for each in templates]
        for is_doubtful in (False, True):
            if found := [each for each in templates if bool(each.doubtful) == is_doubtful]:
                yield found

    # What rules out any node.

    def _check_pod(self, pod: Pod) -> None:
        placement = pod.spec.placement
        if pod.spec.claims:
            raise NoNode("adds no node for a pod with resource claims, which Karpenter ignores by default")
        if any(term.fields for term in placement.affinity or ()):
            raise NoNode("adds no node for a pod whose node affinity has matchFields")
        for rule in (rule for term in _required_terms(placement) for rule in self._normalized(term)):
            if self._is_restricted(rule.key):
                raise NoNode(f"adds no node for a pod that selects by {rule.key}, which Karpenter does not allow")
            if rule.key == CAPACITY_TYPE and rule.operator == "In" and _CAPACITY_TYPES.isdisjoint(rule.values):
                raise _unmet(rule)
        if any(rule.key == KARPENTER_POOL and rule.operator == "DoesNotExist" for rule in attempts(placement)[0]):
            raise NoNode("adds no node for a pod that asks to keep off Karpenter's nodes")
        for taint in self.pool.taints or ():
            if not tolerates(placement, taint):
                raise unsuited(phrase(Tainted(taint)))

    def _is_restricted(self, key: str) -> bool:
        provider = self._provider
        domains = ("karpenter.sh", provider.group) if provider.lists_all_labels else ("karpenter.sh",)
        is_reserved = "/" in key and f".{key.partition('/')[0]}".endswith(tuple(f".{each}" for each in domains))
        return key == HOSTNAME or (is_reserved and key not in provider.labels)

    def _check_rule(self, rules: Rules, rule: Requirement) -> str:
        """Raises NoNode unless a node of the pool can meet one of the rules. Returns any doubt that it can."""
        key, provider = rule.key, self._provider
        if not allowed_values(rules, key):
            raise _unmet(rule)
        if key in self._rules or key in provider.labels or allows(rules, key, None):
            return ""
        is_providers = key.startswith(("karpenter.", f"{provider.group}/")) or key in self._members.label_keys
        if provider.lists_all_labels or not is_providers:
            raise _unmet(rule)
        return f"if its provider sets the label {key}"

    def _check_values(self, rules: Rules, key: str, volumes: Rules) -> str:
        """As `_check_rule`, for a label of which the provider has only some values."""
        listed = listed_values(rules, key)
        if not allows(rules, key, None) and listed is None:
            return ""
        known = self._known_values(key)
        if not self._provider.is_complete:
            known += (*(listed_values(self._rules, key) or ()), *(listed_values(volumes, key) or ()))
        if any(allows(rules, key, value) for value in known) or (not known and listed is None):
            return ""
        if not listed or (self._provider.is_complete and key not in self._rules) or key == ARCH:
            raise _unmet(rules[key][-1])
        return f"if it can make one with {key}={listed[0]}, which neither the nodes nor its NodePool show"

    def _check_choice(self, rules: Rules, spread_keys: set[str]) -> None:
        """Raises NoNode if the rules leave a label fewer values than the pool's `minValues`."""
        for key, least in self._min_values().items():
            listed = listed_values(rules, key)
            if key not in self._provider.labels or (listed is not None and len(listed) < least) or key in spread_keys:
                is_of_offering = key in (ZONE, CAPACITY_TYPE)  # only the API server checks these, in the NodeClaim
                raise (DeadEnd if is_of_offering else NoNode)(_too_little_choice(key, least))

    def _check_devices(self, need: Resources) -> str:
        known = self._provider.devices
        for name in sorted(need):
            if known is not None and name not in known and name not in _OF_EVERY_NODE:
                if not any(each.allocatable.get(name) for each in self._seen):
                    raise NoNode(f"has no instance type with {name}")
                return f"if a NodeOverlay tells Karpenter that its nodes have {name}"
        return ""

    # Where the node goes.

    def _places(self, rules: Rules, keys: list[str]) -> Iterator[dict[str, str]]:
        choices = []
        for key in keys:
            in_use = (
                sorted(self._cluster.nodes.domains(key)) if key in self._rules or key in self._provider.labels else []
            )
            values = self._values(rules, key, self._known_values(key) or in_use)
            if not values and key in self._provider.labels:
                values = [value for value in allowed_values(rules, key, [ANY_VALUE]) if value]
            if not values:
                raise unsuited(f"no label {key} for its spread or affinity")
            choices.append(values)
        for place in product(*choices):
            self._cluster.effort.spend(_WORK_PER_OFFER)
            yield dict(zip(keys, place, strict=True))

    def _values(self, rules: Rules, key: str, others: Sequence[str]) -> list[str]:
        """The values of a label that a new node can have: those that the rules or the provider list, and `others`."""
        if key not in self._rules and key not in self._provider.labels:
            return []
        values = [*self._known_values(key), *others]
        if self._provider.describes_type(key):  # Karpenter does not ask whether the rules on other labels leave any
            types = [each for each in self._types(rules.get(key, ())) if each.evidence <= Evidence.USUAL]
            if types and all(key in each.labels for each in types):
                values = [each.labels[key] for each in types]
        values += listed_values(rules, key) or ()
        return [value for value in dict.fromkeys(values) if allows(rules, key, value)]

    def _known_values(self, key: str) -> list[str]:
        return list(self._provider.usual_values.get(key) or (self._of_zone if key == ZONE else ()))

    # How large it is.

    def _of_instance_type(self, rules: Rules) -> Term:
        return tuple(rule for key, found in rules.items() if self._provider.describes_type(key) for rule in found)

    def _types(self, requirements: Term) -> Sequence[InstanceType]:
        names = listed_values(by_label(requirements), INSTANCE_TYPE) or ()
        own = {each.labels.get(INSTANCE_TYPE) for each in self._seen}
        others = (self._of_type[name] for name in names if name in self._of_type and name not in own)
        return types_for(
            self._provider, requirements, (*self._seen, *(type_of(self._provider, each) for each in others))
        )

    def _sized(self, requirements: Term, need: Resources, left: Resources, *, is_gathered: bool) -> list[NodeTemplate]:
        """A sure node and a doubtful one, where there are such, each of the type that holds the most pods."""
        types = self._types(requirements)
        if not types:
            raise NoNode("has no instance type that meets its requirements and the pod's")
        if devices := need.only(lambda name: name not in _OF_EVERY_NODE):
            signs = {*self.pool.limits, *(taint.key for taint in self.pool.taints or ())}
            signs.update(name for each in self._seen for name in each.allocatable.nonzero())
            if not (types := with_devices(types, self._provider, by_label(requirements), devices, signs)):
                raise NoNode(f"has no instance type with {described(devices)}")
        self._cluster.effort.spend(3 * len(types))
        disk = {EPHEMERAL_STORAGE: max((each.allocatable.get(EPHEMERAL_STORAGE, 0) for each in self._seen), default=0)}
        if need.get(EPHEMERAL_STORAGE) and not self._provider.is_complete:  # the NodeClass gives all the same disk
            types = [each._replace(allocatable=each.allocatable.at_least(disk)) for each in types]
        least, most = need + self._overhead.least, need + self._overhead.most
        if not (fitting := [each for each in types if each.holds(least)]):
            raise unsuited(_shortage(types, need, least))
        within = [each for each in fitting if all(each.capacity.get(name, 0) <= left[name] for name in left)]
        if not within:  # the limit is to blame only if the node would do otherwise, which a trial will show
            return [self._template(fitting[:1], need, "")]
        if lacking := self._lacks_choice(within):
            raise NoNode(_too_little_choice(*lacking))
        sure = [each for each in within if each.evidence <= Evidence.USUAL and each.holds(most)]
        if self._lacks_choice(sure):
            sure = []
        seen = [each for each in sure if each.evidence is Evidence.SEEN]
        # Other sizes are assumed only where the size can decide whether the pods run.
        offered = [self._template(sure if left or is_gathered or not seen else seen, need, "")] if sure else []
        if len(sure) < len(within):
            offered.append(self._template(within, need, self._size_doubt(within, need, most)))
        return offered

    def _size_doubt(self, types: list[InstanceType], need: Resources, most: Resources) -> str:
        if any(each.evidence <= Evidence.USUAL and not each.holds(most) for each in types):
            return "if Karpenter is new enough to leave out the DaemonSets of other instance types"
        wanted = described(need.only(lambda name: name != PODS)) or "room for the pod"
        return f"if it can make one with {wanted}, which neither its nodes nor its NodePool show"

    def _min_values(self) -> dict[str, int]:
        return {self._provider.aliases.get(key, key): least for key, least in self.pool.min_values}

    def _lacks_choice(self, types: list[InstanceType]) -> tuple[str, int] | None:
        """A label of which these types are known to have fewer values than the pool's `minValues`, with that number."""
        for key, least in self._min_values().items():
            values = {each.labels.get(key) for each in types}
            if None not in values and len(values) < least:
                return key, least
        return None

    def _template(self, types: list[InstanceType], need: Resources, doubt: str) -> NodeTemplate:
        """A node of the type that holds the most pods, which can shrink to any of the others."""

        def room(each: InstanceType) -> tuple[bool, int, int]:
            spare = each.allocatable - self._overhead.least
            is_usual = each.labels.get(OS, "linux") == "linux"
            return is_usual, min(spare[name] // amount for name, amount in need.items()), each.price[1]

        self._cluster.effort.spend(3 * len(types))
        largest = max(types, key=room)
        alike = (each for each in types if all(each.labels.get(key) == largest.labels.get(key) for key in (ARCH, OS)))
        model = self._members.types[0].key if self._members.types else Key(*NODE.id, "", f"{self.pool.key.name}+")
        node = Node(
            key=model,
            labels=largest.labels,
            taints=self.pool.taints or (),
            allocatable=largest.allocatable,
            capacity=largest.capacity,
            declared_features=self._members.types[0].declared_features if self._members.types else (),
        )
        return NodeTemplate(node, self.pool, largest.evidence is not Evidence.SEEN, tuple(alike), doubt)

    def _labelled(self, template: NodeTemplate, rules: Rules, doubt: str) -> NodeTemplate:
        usual = {key: values[0] for key, values in self._provider.usual_values.items()}
        labels = labels_meeting(rules, usual | template.node.labels)
        labels |= labels_of_zone(labels[ZONE], self._of_zone.get(labels[ZONE]))
        labels |= {alias: labels[key] for alias, key in self._provider.aliases.items() if key in labels}
        return template._replace(
            node=replace(template.node, labels=Labels(labels)), doubtful=doubt or template.doubtful
        )

    def _daemon_overhead(self) -> _Overhead:
        self._cluster.tracker.read(NODES)  # they show the pool's labels and types
        certain, varying = list[Pod](), list[Pod]()
        for pod in daemon_pods(self._cluster):
            placement = pod.spec.placement
            if pod.spec.claims or not all(tolerates(placement, taint) for taint in self.pool.taints or ()):
                continue
            terms = [term for term in map(self._normalized, _required_terms(placement)) if self._could_meet(term)]
            if any(not self._of_instance_type(by_label(term)) or self._always_meets(term) for term in terms):
                certain.append(pod)
            elif terms:
                varying.append(pod)
        ignored, pods = self._cluster.settings.ignored_resources, certain + varying
        least, most = (total(scheduler.need_of(pod.spec, ignored) for pod in each) for each in (certain, pods))
        return _Overhead(least, most, tuple(port for pod in pods for port in pod.spec.host_ports))

    def _could_meet(self, term: Term) -> bool:
        rules = by_label((*self._own, *term))
        try:
            return not any(self._check_rule(rules, rule) for rule in term)
        except NoNode:
            return False

    def _always_meets(self, term: Term) -> bool:
        """Whether every instance type of the pool meets a term, as where both ask for Linux."""
        rules = by_label(term)
        keys = filter(self._provider.describes_type, rules)
        return all((found := self.domains(key)) and all(allows(rules, key, each) for each in found) for key in keys)

    def _normalized(self, term: Term) -> Term:
        aliases = self._provider.aliases
        return tuple(replace(rule, key=aliases[rule.key]) if rule.key in aliases else rule for rule in term)


def empty_domains(provisioners: Sequence[Provisioner], placement: Placement) -> list[Node]:
    """Nodes with no room, one for each value that Karpenter counts in a pod's spread.

    The scheduler counts only the values that nodes have. Karpenter counts those of every pool too, even of a pool
    that the pod cannot use, and always takes there to be an empty node.
    """
    rules, values = by_label(_required_terms(placement)[0]), dict[str, list[str]]()
    for spread in (each for each in placement.spread if each.topology_key != HOSTNAME):
        key, found = spread.topology_key, set[str]()
        for each in provisioners:
            if not spread.honors_taints or all(tolerates(placement, taint) for taint in each.pool.taints or ()):
                found.update(value for value in each.domains(key) if allows(rules, key, value))
        values[key] = sorted(found)
    if not (provisioners and placement.spread and all(values.values())):
        return []
    first = labels_meeting(rules, {}) | {key: found[0] for key, found in values.items()}
    places = [first, *(first | {key: value} for key, found in values.items() for value in islice(found, 1, None))]
    key_of_all = Key(*NODE.id, "", "empty+")
    return [
        Node(key=key_of_all, labels=Labels(each), taints=(), allocatable=NOTHING, capacity=NOTHING) for each in places
    ]


def _unmet(rule: Requirement) -> NoNode:
    is_plain = rule.operator == "In" and len(rule.values) == 1
    return unsuited(f"no label {rule.key}={rule.values[0]}" if is_plain else f"the affinity to {rule.key} is not met")


def _too_little_choice(key: str, least: int) -> str:
    return f"needs a choice of {least} values of {key} (minValues), and has fewer for this pod"


def _shortage(types: Sequence[InstanceType], need: Resources, with_daemons: Mapping[str, int]) -> str:
    for amounts, clause in ((need, ""), (with_daemons, " beside the DaemonSets")):
        for name in sorted(amounts):
            if not any(each.holds({name: amounts[name]}) for each in types):
                return f"too little {name}{clause}"
    return f"too little of {' and '.join(name for name in sorted(need) if name != PODS)} at once"
