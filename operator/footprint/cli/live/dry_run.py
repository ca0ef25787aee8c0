"""Asks the API server what it would make of workloads and their pods, webhooks and policies included."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from footprint.admission import pod_security
from footprint.admission.index import limit_ranges_in
from footprint.admission.records import RUNTIME_CLASS, RuntimeClass
from footprint.admission.rules import AdmissionContext, admit
from footprint.api.reasons import Problem, Reason
from footprint.cli import terminal
from footprint.cli.live import dry_run_pods
from footprint.cli.live.api import Api, Refusal
from footprint.cli.live.refusals import (
    Unchecked,
    changes_namespace,
    is_by_webhook_or_policy,
    is_not_allowed,
    judge_refusal,
)
from footprint.cli.selectors import short_name
from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_spec
from footprint.core.model import Key, Namespace, Object, PodSet, PodSpec, Workload
from footprint.core.model.kind import NAMESPACE, ApiResource
from footprint.core.model.security import UNKNOWN_SECURITY
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.kinds.paths import follow
from footprint.report.reporter import Reporter
from footprint.scheduling.priority import DefaultPriorityClass
from footprint.simulate.immutable import is_recreated
from footprint.simulate.templates import has_same_pods
from footprint.workloads.grouping import view_of
from footprint.workloads.naming import label

_NEVER_SENT = ("Secret", "ConfigMap")
_MAX_NAMED = 3


class DryRuns:
    """The dry runs of one command. Make them before the files are applied to the snapshot, and `conclude` after.

    Where one proves nothing, the workload is judged on paper. If they are `required`, it is Unknown instead.
    """

    def __init__(self, api: Api, cluster: Cluster, files: Mapping[Key, Object], *, required: bool) -> None:
        self._api, self._cluster, self._files, self._required = api, cluster, files, required
        self._forbidden: dict[tuple[str, str, str], Refusal] = {}  # by method, resource and namespace
        self._of_workload: defaultdict[Key, list[Problem | Unchecked]] = defaultdict(list)
        self._of_pods: defaultdict[Key, list[Problem | Unchecked]] = defaultdict(list)
        self._pod_sets: dict[Key, tuple[PodSet, ...]] = {}  # those that admission changes

    def try_workload(self, workload: Workload, manifest: Field, stored: Field | None, *, restarts: bool) -> None:
        """Tries to create a workload or, given the `stored` one, to update it."""
        key, resource = workload.key, self._cluster.catalog.resources[workload.key[:2]]
        if resource.id == POD.id or workload.name_fault or workload.immutable_field or manifest["metadata"]["uid"]:
            return
        if _embeds_secrets(manifest.value):
            self._of_workload[key].append(Unchecked("they hold a Secret or a ConfigMap"))
            return
        version = workload.api_version.rpartition("/")[2]
        try:
            if stored is None or is_recreated(manifest):
                self._send("POST", resource, version, key.namespace, manifest.value)
            elif stored["apiVersion"].value != workload.api_version:
                self._of_workload[key].append(Unchecked("they were read in another API version"))
            elif (updated := _updated(stored, manifest, restarts=restarts and key.group == "apps")) != stored.value:
                updated["metadata"].pop("managedFields", None)  # their field sets were not read
                self._send("PUT", resource, version, key.namespace, updated, key.name)
        except Refusal as refusal:
            if refusal.status != 409:  # a name that is taken, or a newer version, is found only after admission
                self._of_workload[key].append(judge_refusal(refusal, workload, self._cluster, self._files))

    def try_pods(self, workload: Workload, document: Field) -> None:
        if workload.plan.deferred or workload.plan.template_from:
            self._of_pods[workload.key].append(_built_by_controller("its pods have no template of their own"))
        pod_sets = tuple(self._as_admitted(workload, document, pod_set) for pod_set in workload.plan.pod_sets)
        if pod_sets != workload.plan.pod_sets:
            self._pod_sets[workload.key] = pod_sets

    def conclude(self) -> dict[Key, list[Problem]]:
        """Puts what admission changed in the snapshot, says what was not checked, and returns the problems."""
        for key, pod_sets in self._pod_sets.items():
            if isinstance(workload := self._cluster.get(key), Workload):
                self._cluster.put(replace(workload, plan=replace(workload.plan, pod_sets=pod_sets)))
        problems: dict[Key, list[Problem]] = {}
        unchecked: defaultdict[str, dict[Key, None]] = defaultdict(dict)
        for key in dict.fromkeys((*self._of_workload, *self._of_pods)):
            of_pods = [self._as_of_next_pod(key, each) for each in self._of_pods[key]]
            problems[key] = self._unexplained(
                key, [each for each in (*self._of_workload[key], *of_pods) if isinstance(each, Problem)]
            )
            for each in (*self._of_workload[key], *of_pods):
                if isinstance(each, Unchecked) and self._required and each in of_pods:
                    problems[key].append(each.problem)
                elif isinstance(each, Unchecked):
                    unchecked[each.why][key] = None
        if unchecked:
            parts = (f"{_listed(list(keys))}, as {why}" for why, keys in unchecked.items())
            terminal.note(f"webhooks and policies were not fully checked for {'; '.join(parts)}")
        return problems

    def _as_of_next_pod(self, key: Key, found: Problem | Unchecked) -> Problem | Unchecked:
        """A workload that keeps all the pods that it wants is only warned of the next."""
        view = None if self._required or isinstance(found, Unchecked) else view_of(self._cluster, key)
        if view is None or not isinstance(found, Problem) or found.verdict == "Ok":
            return found
        if any(group.missing or (group.workload and group.workload.plan.has_new_template) for group in view.groups):
            return found
        return Problem(Reason.NextPodRefused, found.message.replace("refuses it", "would refuse its next pod", 1))

    def _unexplained(self, key: Key, problems: list[Problem]) -> list[Problem]:
        """Leaves out the refusals that our own rules give too, since those say where each value came from."""
        evaluation = Reporter(self._cluster).workload(key) if problems and not self._required else None
        ours = (
            {found.reason if found.verdict == "Ok" else found.verdict for found in evaluation.problems}
            if evaluation
            else ()
        )
        return [found for found in problems if (found.reason if found.verdict == "Ok" else found.verdict) not in ours]

    def _as_admitted(self, workload: Workload, document: Field, pod_set: PodSet) -> PodSet:
        key, cluster = workload.key, self._cluster
        if (path := dry_run_pods.template_of(document, pod_set)) is None:
            self._of_pods[key].append(_built_by_controller(f"the controller builds the {pod_set.name} pod itself"))
            return pod_set
        written = read_spec(follow(document, path))
        context = AdmissionContext(
            cluster.settings.version,
            limit_ranges_in(cluster, key.namespace),
            cluster.find(RuntimeClass, RUNTIME_CLASS, written.runtime_class),
            cluster.index(DefaultPriorityClass).name,
        )
        predicted = admit(written, context)
        try:
            admitted = read_spec(Field(self._create_pod(workload, dry_run_pods.pod_from(document, path)))["spec"])
        except Refusal as refusal:
            if (
                refusal.status == 422
                and "Required value" in refusal.message
                and not cluster.catalog.kinds[key[:2]].builtin
            ):
                self._of_pods[key].append(_built_by_controller(refusal.message))
            else:
                self._of_pods[key].append(
                    judge_refusal(refusal, workload, cluster, self._files, breaks_limits=not predicted.admitted)
                )
            return pod_set
        for container in admitted.containers:
            if container != (expected := predicted.spec.container(container.name)):
                change = "changes" if expected else "adds"
                terminal.note(f"{short_name(key)}: admission {change} {label(container)} ({container.requests})")
        template = dry_run_pods.with_changes(pod_set.template, predicted.spec, admitted)
        if self._is_excused_from_pod_security(key.namespace, template):
            template = replace(template, security=UNKNOWN_SECURITY)
        if template == pod_set.template:
            return pod_set
        return replace(pod_set, template=template, charged=pod_set.charged or pod_set.template)

    def _is_excused_from_pod_security(self, name: str, template: PodSpec) -> bool:
        """Whether the server has accepted a pod that we would refuse, after a webhook or under an exemption."""
        namespace = self._cluster.find(Namespace, NAMESPACE, name)
        policy = namespace and pod_security.enforced(namespace.labels, self._cluster.settings.version)
        if not policy or changes_namespace(self._cluster, self._files, name):
            return False
        return bool(pod_security.violations(template.security, policy, windows=template.windows))

    def _create_pod(self, workload: Workload, pod: dict[str, Any]) -> Any:
        """Tries the pod with no owner first, since a webhook that looks the owner up would not find it."""
        try:
            return self._send("POST", POD, "v1", workload.key.namespace, pod)
        except Refusal as refusal:
            if workload.key[:2] == POD.id or "denied" not in refusal.message or not is_by_webhook_or_policy(refusal):
                raise
            try:
                return self._send("POST", POD, "v1", workload.key.namespace, dry_run_pods.with_owner(pod, workload))
            except Refusal:
                raise refusal from None

    def _send(self, method: str, resource: ApiResource, version: str, namespace: str, body: Any, name: str = "") -> Any:
        right = (method, resource.qualified_name, namespace)
        if right in self._forbidden:
            raise self._forbidden[right]
        path = resource.path(quote(version, safe=""), quote(namespace, safe="")) + (name and f"/{quote(name, safe='')}")
        try:
            return self._api.dry_run(method, path, body)
        except Refusal as refusal:
            if is_not_allowed(refusal) and not name:  # a role may allow the update of some names only
                self._forbidden[right] = refusal
            raise


def _built_by_controller(detail: str) -> Unchecked:
    return Unchecked("a controller builds their pods", detail)


def _listed(keys: list[Key]) -> str:
    more = len(keys) - _MAX_NAMED
    return ", ".join(map(short_name, keys[:_MAX_NAMED])) + (f" and {more} more" if more > 0 else "")


def _embeds_secrets(value: Any) -> bool:
    """Looks for a whole Secret or ConfigMap inside a workload, as an AppWrapper may hold."""
    pending = [value]
    while pending:
        if isinstance(value := pending.pop(), dict):
            if value.get("kind") in _NEVER_SENT and "metadata" in value:
                return True
            pending += value.values()
        elif isinstance(value, list):
            pending += value
    return False


def _updated(stored: Field, manifest: Field, *, restarts: bool) -> dict[str, Any]:
    """Returns the stored object with what the manifest changes. The rest keeps what controllers have added to it."""

    def is_kept(name: str, value: Any) -> bool:
        if (stored["apiVersion"].value, name) == ("batch/v1", "template"):  # it has labels that the server made
            return True
        written, live = (Field({"spec": {name: each}}) for each in (value, stored["spec"][name].value))
        return not (restarts and name == "template") and has_same_pods(written, live, amended=not restarts)

    changed = {name: value for name, value in manifest["spec"].mapping().items() if not is_kept(name, value)}
    metadata = stored["metadata"].mapping() | {
        name: stored["metadata"][name].mapping() | written
        for name in ("labels", "annotations")
        if (written := manifest["metadata"][name].mapping())
    }
    return stored.mapping() | {"metadata": metadata, "spec": stored["spec"].mapping() | changed}
