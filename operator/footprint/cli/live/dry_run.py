"""Asks the API server what it would make of a workload's pods, webhooks and all."""

from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import quote

from msgspec.structs import replace

from footprint.admission.index import limit_ranges_in
from footprint.admission.rules import AdmissionContext, admit
from footprint.api.reasons import Problem
from footprint.cli import terminal
from footprint.cli.live.api import Api, Refusal
from footprint.cli.live.refusals import judge_refusal, no_dry_run
from footprint.cli.selectors import short_name
from footprint.core.manifest.field import Field, InputError, Path
from footprint.core.manifest.search import pod_specs
from footprint.core.manifest.spec import read_spec
from footprint.core.model import Key, Object, PodSet, PodSpec, Workload
from footprint.core.resources import NOTHING
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.kinds.paths import follow
from footprint.workloads.naming import label

_OF_A_STORED_POD = ("uid", "resourceVersion", "name", "namespace", "ownerReferences", "managedFields")


class DryRun:
    def __init__(
        self, api: Api, cluster: Cluster, workload: Workload, document: Field, files: Mapping[Key, Object]
    ) -> None:
        self._written, self._files = workload, files
        self._api, self._cluster, self._document, self._key = api, cluster, document, workload.key
        self.problems: list[Problem] = []
        if workload.plan.deferred or workload.plan.template_from:
            self.problems.append(no_dry_run("its pods have no template of their own"))
        pod_sets = tuple(self._as_admitted(pod_set) for pod_set in workload.plan.pod_sets)
        self.workload = replace(workload, plan=replace(workload.plan, pod_sets=pod_sets))

    def _as_admitted(self, pod_set: PodSet) -> PodSet:
        path = max(self._templates_of(pod_set), key=lambda path: self._is_named(path, pod_set.name), default=None)
        if path is None:
            self.problems.append(no_dry_run(f"the controller builds the {pod_set.name} pod itself"))
            return pod_set
        written = replace(read_spec(follow(self._document, path)), overhead=NOTHING, runtime_class="")
        limit_ranges = limit_ranges_in(self._cluster, self._key.namespace)
        predicted = admit(written, AdmissionContext(self._cluster.settings.version, limit_ranges))
        try:
            admitted = read_spec(Field(self._create(path))["spec"])
        except Refusal as refusal:
            breaks_limits = not predicted.admitted
            self.problems.append(
                judge_refusal(refusal, self._written, self._cluster, self._files, breaks_limits=breaks_limits)
            )
            return pod_set
        template = self._merged(pod_set.template, predicted.spec, admitted)
        return replace(pod_set, template=template, charged=pod_set.charged or pod_set.template)

    def _templates_of(self, pod_set: PodSet) -> Iterator[Path]:
        for path, _ in pod_specs(self._document.value):
            try:
                containers = read_spec(follow(self._document, path)).containers
            except InputError:
                continue
            if set(containers) <= set(pod_set.template.containers):
                yield path

    def _is_named(self, path: Path, name: str) -> bool:
        """Whether a template is the named role's. Roles with the same containers can differ in their annotations."""
        above = (follow(self._document, path[:length]).value for length in range(1, len(path)))
        names = [parent.get(key) for parent in above if isinstance(parent, dict) for key in ("name", "groupName")]
        return name in names or any(str(step).lower().startswith(name) for step in path)

    def _create(self, path: Path) -> Any:
        template = follow(self._document, path[:-1])
        metadata = {key: value for key, value in template["metadata"].mapping().items() if key not in _OF_A_STORED_POD}
        spec = template["spec"].mapping()
        # A StatefulSet's controller adds the volumes of its claim templates.
        claims = [claim["metadata"]["name"].text() for claim in self._document["spec"]["volumeClaimTemplates"]]
        volumes = [volume.value for volume in template["spec"]["volumes"] if volume["name"].value not in claims]
        volumes += [{"name": name, "persistentVolumeClaim": {"claimName": name}} for name in claims]
        pod = {"metadata": metadata | {"generateName": "kube-footprint-"}, "spec": spec | {"volumes": volumes}}
        url = POD.path("v1", quote(self._key.namespace, safe=""))
        return self._api.dry_run("POST", url, {"apiVersion": "v1", "kind": "Pod"} | pod)

    def _merged(self, template: PodSpec, predicted: PodSpec, admitted: PodSpec) -> PodSpec:
        """Returns the template with only the changes that we did not predict, so other values keep their sources."""
        containers = []
        for container in admitted.containers:
            expected = predicted.container(container.name)
            if container != expected:
                change = "changes" if expected else "adds"
                terminal.note(f"{short_name(self._key)}: admission {change} {label(container)} ({container.requests})")
            containers.append((container == expected and template.container(container.name)) or container)
        containers += (
            item
            for item in template.containers
            if not (predicted.container(item.name) or admitted.container(item.name))
        )
        placement = replace(
            admitted.placement,
            tolerations=admitted.placement.tolerations + template.placement.tolerations,
            unmodelled=tuple(dict.fromkeys(admitted.placement.unmodelled + template.placement.unmodelled)),
        )
        return replace(
            admitted,
            containers=tuple(sorted(containers, key=lambda item: item.type == "Container")),
            pod_level=template.pod_level if admitted.pod_level == predicted.pod_level else admitted.pod_level,
            overhead=template.overhead,
            placement=placement,
            labels=template.labels,
            volumes=template.volumes,
        )
