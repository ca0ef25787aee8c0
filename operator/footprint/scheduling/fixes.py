"""Fixes for the rules that keep a pod off nodes: selectors, taints, cordons, affinity and topology spread."""

from collections.abc import Iterator
from itertools import islice

from footprint.core.fixing import Cost, Edit, Step, Trouble, closest
from footprint.core.manifest.field import Field
from footprint.core.model.context import CORDON

_REQUIRED, _PREFERRED = (f"{word}DuringSchedulingIgnoredDuringExecution" for word in ("required", "preferred"))
# These taints say that a node is unwell, is going, or runs the control plane.
_NEVER_TOLERATED = ("kubernetes.io/", "karpenter.sh/", "ClusterAutoscaler", "CriticalAddonsOnly", "termination")
_MAX_ALTERNATIVES = 3


def propose(trouble: Trouble) -> Iterator[Step]:
    if trouble.lacks_nodes:
        for spec in trouble.pod_specs():
            yield from _selectors(trouble, spec)
            yield from islice(_tolerations(trouble, spec), _MAX_ALTERNATIVES)
            yield from _affinities(trouble, spec)
            yield from _spread(trouble, spec)
        yield from islice(_uncordons(trouble), _MAX_ALTERNATIVES)


def _selectors(trouble: Trouble, spec: Field) -> Iterator[Step]:
    nodes = trouble.cluster.nodes
    for key, field in spec["nodeSelector"].entries():
        value, removal = field.text(), trouble.edit(field, None)
        meant = [(key, other) for other in closest(value, nodes.domains(key))]
        meant += [(other, value) for other in closest(key, nodes.label_keys)]
        for new_key, new_value in meant:
            edits = (*[removal] * (new_key != key), trouble.edit(spec["nodeSelector"][new_key], new_value))
            message = f"change the node selector {key}={value} to {new_key}={new_value}{trouble.within(spec)}"
            yield Step(message, Cost.CORRECTION, edits)
        yield Step(f"remove the node selector {key}={value}{trouble.within(spec)}", Cost.MORE_CAPACITY, (removal,))


def _tolerations(trouble: Trouble, spec: Field) -> Iterator[Step]:
    nodes, placements = trouble.cluster.nodes, (group.shape.spec.placement for group in trouble.view.groups)
    taints = {
        taint: count
        for placement in placements
        for taint, tainted in nodes.untolerated(placement.tolerations).items()
        if (count := (tainted & nodes.selected_by(placement)).bit_count())
    }
    for taint in sorted(taints, key=lambda taint: (-taints[taint], taint.key, taint.value, taint.effect)):
        is_for_a_device = nodes.lists(taint.key) and taint.key not in trouble.status.reserved
        if not is_for_a_device and not any(word in taint.key for word in _NEVER_TOLERATED):
            yield trouble.tolerate(spec, taint)


def _affinities(trouble: Trouble, spec: Field) -> Iterator[Step]:
    for name in ("podAntiAffinity", "podAffinity", "nodeAffinity"):
        rules = spec["affinity"][name]
        if rules[_REQUIRED].value:
            is_of_nodes = name == "nodeAffinity"
            terms = rules[_REQUIRED]["nodeSelectorTerms"] if is_of_nodes else rules[_REQUIRED]
            wishes = [{"weight": 100, "preference" if is_of_nodes else "podAffinityTerm": term.value} for term in terms]
            preferred = [*(rules[_PREFERRED].value or ()), *wishes]
            edits = (trouble.edit(rules[_REQUIRED], None), trouble.edit(rules[_PREFERRED], preferred))
            yield Step(f"make the required {name} preferred{trouble.within(spec)}", Cost.LOOSER_RULE, edits)


def _spread(trouble: Trouble, spec: Field) -> Iterator[Step]:
    rules = list(spec["topologySpreadConstraints"])
    # The API server allows a key only one constraint of each sort.
    soft = {rule["topologyKey"].text() for rule in rules if rule["whenUnsatisfiable"].text() == "ScheduleAnyway"}
    for rule in rules:
        if (key := rule["topologyKey"].text()) not in soft:
            edits = [trouble.edit(rule["whenUnsatisfiable"], "ScheduleAnyway")]
            edits += [trouble.edit(rule["minDomains"], None)] if rule["minDomains"] else []
            message = f"set the topology spread over {key} to ScheduleAnyway{trouble.within(spec)}"
            yield Step(message, Cost.LOOSER_RULE, tuple(edits))


def _uncordons(trouble: Trouble) -> Iterator[Step]:
    nodes = trouble.cluster.nodes
    for group in trouble.view.groups:
        cordoned = nodes.untolerated(()).get(CORDON, 0) & nodes.selected_by(group.shape.spec.placement)
        for node in (nodes[name] for name in nodes.sorted_names(cordoned) if nodes[name].ready):
            edits = [Edit(node.key, ("spec", "unschedulable"), False)]
            taints = trouble.document(node.key)["spec"]["taints"]
            edits += (Edit(node.key, taint.path, None) for taint in taints if taint["key"].text() == CORDON.key)
            yield Step(f"uncordon node {node.key.name}", Cost.SETTING, tuple(edits))
