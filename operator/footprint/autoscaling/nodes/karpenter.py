"""Which labels a new node can have, given what its pool and a pod require, and what those labels say of its size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from footprint.autoscaling.nodes.records import NodePool
from footprint.core.model import Placement, Requirement
from footprint.core.model.node_labels import INSTANCE_TYPE
from footprint.core.quantity import UNIT
from footprint.core.resources import CPU, MEMORY, Resources
from footprint.core.rules.scheduler import satisfies

Rules = dict[str, list[Requirement]]  # by label
Sizes = tuple[tuple[str, tuple[int, ...]], ...]  # of instances: each resource with its amounts, in rising order

GPUS = "GPUs"  # of any vendor

# The provider sets these to suit the pod, so a pod may ask for them although its pool does not mention them.
_SET_BY_PROVIDER = (
    "topology.",
    "failure-domain.beta.kubernetes.io/",
    "beta.kubernetes.io/",
    "kubernetes.io/arch",
    "kubernetes.io/os",
    "node.kubernetes.io/instance-type",
    "node.kubernetes.io/windows-build",
    "karpenter.",
)
# How the labels end that AWS's and Azure's providers give to an instance type's size, with the unit of each.
_SIZE_LABELS = {
    CPU: (("/instance-cpu", "/sku-cpu"), UNIT),
    MEMORY: (("/instance-memory", "/sku-memory"), UNIT << 20),
    GPUS: (("/instance-gpu-count", "/sku-gpu-count"), UNIT),
}
_ANY_VALUE = "any"


def rules_of(pool: NodePool) -> Rules:
    rules: Rules = {}
    for rule in pool.requirements:
        rules.setdefault(rule.key, []).append(rule)
    return rules


def alternatives(pool: NodePool, placement: Placement) -> Iterator[Rules]:
    """What a new node's labels must meet, once for each term of the pod's node affinity.

    The pod's rules on labels that the pool cannot set are left out, for the scheduler's filters to reject.
    """
    own = {rule.key for rule in pool.requirements}
    selector = [Requirement(key, "In", (value,)) for key, value in placement.selector.items()]
    for term in [term.labels for term in placement.affinity] if placement.affinity else [()]:
        rules = defaultdict(list, rules_of(pool))
        for rule in (*selector, *term):
            is_open = rule.key in own or (pool.chooses_sizes and rule.key.startswith(_SET_BY_PROVIDER))
            if is_open and allowed_values([*rules[rule.key], rule]):
                rules[rule.key].append(rule)
        yield {key: found for key, found in rules.items() if found}


def allowed_values(rules: Sequence[Requirement], known: Sequence[str] = ()) -> list[str | None]:
    """Values of one label that meet all the rules: `known` ones first, and None for its absence."""
    listed = [value for rule in rules if rule.operator == "In" for value in rule.values]
    bounds = [
        str(int(value) + (1 if rule.operator == "Gt" else -1))
        for rule in rules
        if rule.operator in ("Gt", "Lt")
        for value in rule.values
        if _is_number(value)
    ]
    for candidates in ([*known, *listed, *bounds], [None], [_ANY_VALUE]):
        if found := [value for value in dict.fromkeys(candidates) if all(satisfies(value, rule) for rule in rules)]:
            return list(found)
    return []


def named_types(rules: Rules) -> list[str]:
    """The instance types that the rules allow, where they list them."""
    found = rules.get(INSTANCE_TYPE, [])
    return list(filter(None, allowed_values(found))) if any(rule.operator == "In" for rule in found) else []


def asks_for_gpus(rules: Rules) -> bool:
    """Whether a node must have some label about GPUs, such as their maker or model."""
    return any("gpu" in key and None not in allowed_values(found) for key, found in rules.items())


def largest_size(rules: Rules) -> dict[str, int]:
    """The most cpu, memory and GPUs that the rules allow an instance to have, where they limit them."""
    largest = {}
    for name, (endings, unit) in _SIZE_LABELS.items():
        for key, found in rules.items():
            if key.endswith(endings) and any(rule.operator in ("In", "Lt", "DoesNotExist") for rule in found):
                numbers = (int(value) for value in allowed_values(found) if value and _is_number(value))
                largest[name] = max(numbers, default=0) * unit
    return largest


def known_sizes(rules: Rules) -> Sizes:
    """The amounts of cpu and memory that the rules list for an instance, or else the least that they allow."""
    sizes = {}
    for name in (CPU, MEMORY):
        endings, unit = _SIZE_LABELS[name]
        for key, found in rules.items():
            if key.endswith(endings) and any(rule.operator in ("In", "Gt") for rule in found):
                numbers = sorted(int(value) * unit for value in allowed_values(found) if value and _is_number(value))
                sizes[name] = tuple(numbers if any(rule.operator == "In" for rule in found) else numbers[:1])
    return tuple(sizes.items())


def rounded_up(amounts: Resources, sizes: Sizes) -> Resources:
    """Returns the size of the smallest instance that has these amounts."""
    larger = {name: next((step for step in steps if step >= amounts.get(name, 0)), 0) for name, steps in sizes}
    return amounts.at_least(larger)


def rounded_down(amounts: Resources, sizes: Sizes) -> Resources:
    """Returns the size of the largest instance within these amounts, where they fall between two sizes."""
    between = ((name, steps) for name, steps in sizes if steps and steps[0] <= amounts.get(name, 0) < steps[-1])
    return amounts.at_most({name: max(step for step in steps if step <= amounts[name]) for name, steps in between})


def _is_number(text: str) -> bool:
    return text.isdecimal() and len(text) < 19
