"""Objects as a cluster would store them, and short ways to their reports."""

import json
from copy import deepcopy

import msgspec

import footprint
from footprint.library import DocumentReader
from footprint.report import pod as pod_report
from footprint.report.reporter import Reporter
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import Json
from tests.support import builders as b

STARTED = "2026-01-01T00:00:00Z"


def reports(*objects: Json, **options) -> list[Json]:
    return json.loads(msgspec.json.encode(footprint.inspect(objects, **options)))


def statuses(*objects: Json, kind: str = "Footprint", **options) -> dict[str, Json]:
    """By the name of the report."""
    return {item["metadata"]["name"]: item["status"] for item in reports(*objects, **options) if item["kind"] == kind}


def status(*objects: Json, **options) -> Json:
    """Of the workload named `work`."""
    found = reports(*objects, **options)
    (report,) = (
        item for item in found if item["kind"] == "Footprint" and item["spec"]["workloadRef"]["name"] == "work"
    )
    return report["status"]


def pod_set(*objects: Json, **options) -> Json:
    (only,) = status(*objects, **options)["podSets"]
    return only


def findings(report_status: Json) -> dict[str, str]:
    """The first message of each reason."""
    return {item["reason"]: item["message"] for item in reversed(report_status["findings"])}


def assert_finding(report_status: Json, reason: str, *words: str) -> None:
    __tracebackhide__ = True
    messages = [item["message"] for item in report_status["findings"] if item["reason"] == reason]
    assert any(all(word in message for word in words) for message in messages), report_status["findings"]


def node_status(*objects: Json, **options) -> Json:
    return statuses(*objects, kind="NodeFootprint", **options)["a"]


def namespace_status(*objects: Json) -> Json:
    return statuses(*objects, kind="NamespaceFootprint")["default"]


def conditions(report_status: Json) -> dict[str, str]:
    return {item["type"]: item["status"] for item in report_status["conditions"]}


def downward(report_status: Json) -> list[tuple[str | None, str]]:
    return [(entry.get("value"), entry["source"]) for entry in report_status["podSets"][0]["downward"]]


def annotations(pod: Json) -> dict[str, str]:
    """By their names after the prefix."""
    cluster = new_cluster(Settings())
    put(cluster, pod)
    (record,) = cluster.ownership.members.values()
    return {name.partition("/")[2]: value for name, value in pod_report.annotations(cluster, record).items()}


def outcome(report_status: Json) -> tuple[str, str]:
    return report_status["verdict"], report_status["message"]


def put(cluster, *objects: Json) -> None:
    for obj in objects:
        for _, record in DocumentReader(cluster.catalog, "default").read(obj):
            cluster.put(record)


def stored(obj: Json, *, owner: Json | None = None, status: Json | None = None, **metadata) -> Json:
    obj = deepcopy(b.owned_by(obj, stored(owner)) if owner else obj)
    obj["metadata"] = (
        {"uid": f"uid-{obj['metadata']['name']}", "creationTimestamp": STARTED} | obj["metadata"] | metadata
    )
    return obj | ({"status": status} if status else {})


def running(name: str, *containers: Json, node: str = "a", owner: Json | None = None, **fields) -> Json:
    """A stored pod, so its containers have exactly what is written."""
    pod = b.pod(name, *containers, nodeName=node, **fields)
    states = [
        {"name": container["name"], "restartCount": 0, "state": {"running": {"startedAt": STARTED}}}
        for container in pod["spec"]["containers"]
    ]
    return stored(pod, owner=owner, status={"phase": "Running", "containerStatuses": states}, generation=1)


def pending(name: str, *containers: Json, owner: Json | None = None, **fields) -> Json:
    return stored(b.pod(name, *containers, **fields), owner=owner, status={"phase": "Pending"})


def resized(pod: Json, to: Json, state: str = "Done", *, legacy: bool = False) -> Json:
    """The pod after a resize of its first container has reached a state. `legacy` is how 1.32 says so."""
    pod = deepcopy(pod)
    container, pod_status = pod["spec"]["containers"][0], pod["status"]
    reported = pod_status["containerStatuses"][0]
    old, new = reported.get("resources", container["resources"]), b.container(**to)["resources"]
    container["resources"] = new
    reported["resources"] = new if state == "Done" else old
    reported["allocatedResources"] = (new if state in ("Done", "InProgress", "Error") else old).get("requests", {})
    generation = pod["metadata"]["generation"] = pod["metadata"]["generation"] + 1
    pod_status["observedGeneration"] = generation - (state == "Proposed")
    pod_status["conditions"] = []
    if legacy:
        pod_status["resize"] = state
    elif state not in ("Done", "Proposed"):
        kind = "PodResizePending" if state in ("Deferred", "Infeasible") else "PodResizeInProgress"
        condition = {"type": kind, "status": "True", "reason": state, "message": "from the kubelet"}
        pod_status["conditions"] = [condition | {"lastTransitionTime": STARTED}]
    return pod


def downward_volume(resource: str, container: str = "main") -> Json:
    item = {"path": "value", "resourceFieldRef": {"resource": resource, "containerName": container}}
    return {"name": "info", "downwardAPI": {"items": [item]}}


def counted(quota: Json, used: Json) -> Json:
    return quota | {"status": {"hard": quota["spec"]["hard"], "used": used}}


def bound_claim(name: str, *, mode: str = "ReadWriteOnce", on: Json | None = None) -> list[Json]:
    """A stored claim, and its volume."""
    volume = b.volume(f"pv-{name}", mode=mode, on=on, claimRef={"namespace": "default", "name": name})
    claim = b.claim(name, mode=mode, volumeName=f"pv-{name}")
    return [stored(obj, status={"phase": "Bound"}) for obj in (claim, volume)]


def replicas(work: Json, *nodes: str, labels: Json | None = None) -> list[Json]:
    """A stored Deployment or StatefulSet, with a running pod of its template on each of the nodes."""
    template, name = work["spec"]["template"], work["metadata"]["name"]
    fields = dict(template["spec"]) | {"labels": template["metadata"]["labels"] | (labels or {})}
    containers, pods = fields.pop("containers"), []
    for index, node in enumerate(nodes):
        claims = (f"{item['metadata']['name']}-{name}-{index}" for item in work["spec"].get("volumeClaimTemplates", []))
        volumes = {"volumes": b.mounting(*claims)["volumes"] + fields.get("volumes", [])}
        pods.append(running(f"{name}-{index}", *containers, node=node, owner=work, **fields | volumes))
    return [stored(work), *pods]


def foreign(name: str, kind: str = "Rollout", api_version: str = "example.com/v1") -> Json:
    """An owner of a kind that the engine does not know."""
    return b.manifest(api_version, kind, name)


def job_set(name: str, **jobs: Json) -> Json:
    """One pod set for each Job."""
    replicated = [{"name": role, "template": {"spec": job["spec"]}} for role, job in jobs.items()]
    return b.manifest("jobset.x-k8s.io/v1alpha2", "JobSet", name, spec={"replicatedJobs": replicated})


def kueue_workload(owner: Json, count: int, usage: Json | None, version: str = "v1beta2") -> Json:
    """A Kueue Workload, admitted if it has a usage."""
    spec = {"queueName": "team", "podSets": [{"name": "main", "count": count}]}
    assignment = {"name": "main", "count": count, "resourceUsage": usage}
    admitted = {
        "admission": {"clusterQueue": "shared", "podSetAssignments": [assignment]},
        "conditions": [{"type": "Admitted", "status": "True"}],
    }
    workload = b.manifest(f"kueue.x-k8s.io/{version}", "Workload", f"booking-{owner['metadata']['name']}", spec=spec)
    return stored(workload, owner=owner, status=admitted if usage else None)


def all_reports(cluster):
    """Every report of a cluster, with each workload judged alone, as the operator does."""
    reporter = Reporter(cluster)
    tops = [key for state in cluster.namespaces.values() for key in state.tops]  # a fork may reorder them
    evaluations = [reporter.workload(key) for key in tops]
    return reporter.with_summaries(evaluation.report for evaluation in evaluations if evaluation)
