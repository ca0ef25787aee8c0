"""Faults in what is written, whatever it costs: a name, a missing Namespace, or a container that may not start."""

from collections.abc import Iterator

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Key, PodSpec, Workload
from footprint.core.model.kind import NAMESPACE
from footprint.core.state.cluster import Cluster
from footprint.kinds.names import MAX_LABEL
from footprint.workloads.naming import about, label
from footprint.workloads.view import View

_NAME = Culprit(field=("metadata", "name"))
_BUILT_IN_NAMESPACES = ("default", "kube-system", "kube-public", "kube-node-lease")
# A revision's hash has ten characters, often nine, and now and then eight.
_LONGEST_HASH, _SHORTEST_HASH = 10, 8


def refusals(cluster: Cluster, view: View) -> Iterator[Problem]:
    """Finds why the API server would refuse the workload itself, or every pod for its name."""
    top = cluster.get(view.key)
    if not isinstance(top, Workload):
        return
    if field := top.immutable_field:
        message = f"spec.{field} cannot be changed, so this is refused unless the {top.key.kind} is deleted first"
        yield Problem(Reason.ImmutableField, message, "Rejected", Culprit(field=("spec", field)))
    if top.name_fault:
        yield Problem(Reason.InvalidName, top.name_fault, "Rejected", _NAME)
    elif top.key[:2] == ("apps", "StatefulSet") and len(top.key.name) + 1 + _LONGEST_HASH > MAX_LABEL:
        yield _long_stateful_set(view, top)


def _long_stateful_set(view: View, top: Workload) -> Problem:
    """Its pods have a label of its name and a hash, whose length differs from one template to the next."""
    length, revision = len(top.key.name), "" if top.plan.has_new_template else top.plan.revision
    why = f"its name has {length} characters, and only 52 always fit in their controller-revision-hash label"
    if len(revision) > MAX_LABEL or not (revision or length + 1 + _SHORTEST_HASH <= MAX_LABEL):
        return Problem(Reason.InvalidName, f"its pods are refused: {why}", "Rejected", _NAME)
    if revision or (top.uid and view.pods):
        return Problem(Reason.NextPodRefused, f"the pods of its next update may be refused: {why}", culprit=_NAME)
    return Problem(Reason.InvalidName, f"its pods may be refused: {why}", "Unknown", _NAME)


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    name = view.key.namespace
    is_new = not view.subject.uid and not any(pod.uid for pod in view.pods) and name not in _BUILT_IN_NAMESPACES
    if is_new and cluster.get(Key(*NAMESPACE.id, "", name)) is None and cluster.knows_all(NAMESPACE):
        yield missing_namespace(name)
    for group in view.groups:
        if group.pod_set and group.count:
            yield from (about(view, group, found) for found in _running_as_root(group.pod_set.template))


def missing_namespace(name: str) -> Problem:
    return Problem(Reason.NamespaceMissing, f"Namespace {name} does not exist, and is not in the files")


def _running_as_root(template: PodSpec) -> Iterator[Problem]:
    settings = template.security.settings
    if template.windows or not any(item.field == "runAsUser" and item.value == "0" for item in settings):
        return
    values = {(item.container, item.field): item.value for item in settings}
    for container in filter(None, map(template.container, template.security.containers)):
        non_root, user = (
            values.get((container.name, field), values.get(("", field))) for field in ("runAsNonRoot", "runAsUser")
        )
        if (non_root, user) == ("true", "0"):
            message = f"{label(container)} has runAsNonRoot and runAsUser 0, so the kubelet never starts it"
            yield Problem(Reason.RunsAsRoot, message, culprit=Culprit(container.name))
