"""Compares and sends the two things that we write: reports and pod annotations."""

import re
from typing import Any, Literal

import msgspec

from footprint.api import GROUP, VERSION
from footprint.api.crds import DEFINITIONS
from footprint.api.workload import Footprint
from footprint.connection.client import JSON_PATCH, MERGE_PATCH, METADATA_ONLY, ApiError, Client
from footprint.core.manifest.sharing import shared
from footprint.core.model import Key, Labels, Record
from footprint.core.model.kind import ApiResource
from footprint.kinds.apps import POD
from footprint.report.kueue import alerting_verdict
from footprint.report.pod import ANNOTATIONS
from footprint.report.reporter import Report

REPORTS = {
    (GROUP, item.kind): ApiResource(
        group=GROUP, kind=item.kind, plural=item.plural, versions=(VERSION,), namespaced=item.namespaced
    )
    for item in DEFINITIONS
}

# The server is in trouble; the object or its namespace is no longer there; this write is not allowed.
Failure = Literal["error", "gone", "refused"]

_DENIAL = re.compile(r"admission webhook .* denied the request|ValidatingAdmissionPolicy .* denied request")
_sorted = msgspec.json.Encoder(order="sorted")


class ReportState(Record, frozen=True):
    digest: int
    verdict: str  # with the subject's uid, tells when a verdict has turned
    subject: str


class PodState(Record, frozen=True):
    uid: str
    annotations: Labels


State = ReportState | PodState


class Write(Record, frozen=True):
    """The state that an object should have. None is for a report that should not exist."""

    key: Key
    state: State | None
    body: bytes = b""


def report_key(kind: str, namespace: str, name: str) -> Key:
    return Key(GROUP, kind, namespace, name)


def report_state(data: dict[str, Any]) -> ReportState:
    owners, status = data["metadata"].get("ownerReferences", []), data.get("status", {})
    digest = hash(_sorted.encode((owners, data.get("spec"), status)))
    findings = ((item.get("reason"), item.get("severity")) for item in status.get("findings", ()))
    return ReportState(
        digest, alerting_verdict(status.get("verdict", ""), findings), owners[0]["uid"] if owners else ""
    )


def report_write(report: Report) -> Write:
    metadata, owners = report.metadata, report.metadata.owner_references
    spec, verdict = (report.spec, report.status.verdict) if isinstance(report, Footprint) else (None, "")
    verdict = alerting_verdict(verdict, ((item.reason, item.severity) for item in report.status.findings))
    state = ReportState(hash(_sorted.encode((owners, spec, report.status))), verdict, owners[0].uid if owners else "")
    return Write(report_key(report.kind, metadata.namespace, metadata.name), state, msgspec.json.encode(report))


def pod_state(data: dict[str, Any]) -> PodState:
    metadata = data["metadata"]
    present = metadata.get("annotations") or {}
    return PodState(metadata["uid"], shared(Labels({name: present[name] for name in ANNOTATIONS if name in present})))


def verb_for(write: Write, current: State | None) -> str:
    return "delete" if write.state is None else "create" if current is None else "patch"


async def send(client: Client, write: Write, verb: str) -> None:
    key = write.key
    if isinstance(write.state, PodState):
        # A patch of the pod itself would run mutating webhooks, which may rewrite an image and so restart a container.
        # Through `status`, the API server keeps the spec as it is. The uid makes it fail on a new pod of the same name.
        annotations = dict.fromkeys(ANNOTATIONS) | write.state.annotations
        patch = msgspec.json.encode({"metadata": {"uid": write.state.uid, "annotations": annotations}})
        path = f"{POD.path('v1', key.namespace)}/{key.name}/status"
        await client.write("PATCH", path, patch, MERGE_PATCH, METADATA_ONLY)
        return
    collection = REPORTS[key[:2]].path(VERSION, key.namespace)
    if verb == "create":
        await client.write("POST", collection, write.body, accept=METADATA_ONLY)
    elif verb == "patch":
        await client.write("PATCH", f"{collection}/{key.name}", _replacing(write.body), JSON_PATCH, METADATA_ONLY)
    else:
        await client.write("DELETE", f"{collection}/{key.name}", b"{}")


def failure_of(error: ApiError) -> Failure:
    # A webhook or policy chooses the status of its denial, so a tenant's could pass for the server's own 429.
    if _DENIAL.search(str(error)):
        return "refused"
    return "error" if error.is_passing else "gone" if error.is_outdated else "refused"


def _replacing(body: bytes) -> bytes:
    """Returns a patch that replaces all that is ours. It needs no resourceVersion, and keeps others' labels."""
    report = msgspec.json.decode(body)
    values = {f"/{name}": report[name] for name in ("spec", "status") if name in report}
    values["/metadata/ownerReferences"] = report["metadata"].get("ownerReferences", [])
    return msgspec.json.encode([{"op": "add", "path": path, "value": value} for path, value in values.items()])
