"""What it means for a workload that the API server refused a dry run of it, or of its pod."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from footprint.admission.manifests import missing_namespace
from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS, SERVICE_ACCOUNT
from footprint.api.reasons import Problem, Reason
from footprint.cli.live.api import Refusal
from footprint.core.model import Key, Namespace, Object, Pod, Workload
from footprint.core.model.kind import NAMESPACE
from footprint.core.state.cluster import Cluster
from footprint.health.recorded import without_pod_name
from footprint.quota.records import QUOTA
from footprint.scheduling.records import PRIORITY_CLASS

# The API server gives its reasons only as text. Each pattern finds the name of the object that is to blame.
_NO_NAMESPACE = re.compile(r'namespaces "([^"]+)" not found')
_BLAMED = (
    (NAMESPACE, _NO_NAMESPACE),
    (SERVICE_ACCOUNT, re.compile(r'serviceaccount "([^"]+)" not found')),
    (PRIORITY_CLASS, re.compile(r"no PriorityClass with name (\S+) was found")),
    (RUNTIME_CLASS, re.compile(r'RuntimeClass "([^"]+)" not found')),
    (QUOTA, re.compile(r"(?:exceeded|failed) quota: ([^\s,:]+)")),
)
_NOT_ALLOWED = re.compile(r"cannot (create|update) resource")
_BY_WEBHOOK_OR_POLICY = re.compile(r"failed calling webhook|denied (the )?request")
_NO_DRY_RUN = re.compile(r"does not support dry run")
_NOT_YET = re.compile(
    r'could not find the requested resource|serviceaccount "default" not found|status unknown for quota'
)


class Unchecked(NamedTuple):
    """A dry run that says nothing about the workload."""

    why: str  # in a few words that many workloads share
    detail: str = ""
    is_error: bool = False  # for one who has asked for the dry run by name

    @property
    def problem(self) -> Problem:
        reason = Reason.DryRunRefused if self.is_error else Reason.IncompleteData
        return Problem(reason, f"no dry run, so webhooks are not counted: {self.detail}", "Unknown")


def is_not_allowed(refusal: Refusal) -> bool:
    return refusal.status == 403 and bool(_NOT_ALLOWED.search(refusal.message))


def is_by_webhook_or_policy(refusal: Refusal) -> bool:
    return bool(_BY_WEBHOOK_OR_POLICY.search(refusal.message))


def judge_refusal(
    refusal: Refusal, workload: Workload, cluster: Cluster, files: Mapping[Key, Object], *, breaks_limits: bool = False
) -> Problem | Unchecked:
    """A refusal is an error, unless applying the files may remove its cause. `cluster` is as it is before that."""
    message, namespace = refusal.message, workload.key.namespace
    if is_not_allowed(refusal):
        return Unchecked("you may not write them", message, is_error=True)
    is_cured = _files_remove_the_cause(message, namespace, cluster, files, breaks_limits=breaks_limits)
    if is_cured or _NOT_YET.search(message):
        return Unchecked("they depend on something that is yet to be applied", message)
    if _NO_NAMESPACE.search(message):
        return missing_namespace(namespace)
    if _NO_DRY_RUN.search(message) or not (refusal.status in (400, 403, 404, 422) or is_by_webhook_or_policy(refusal)):
        return Unchecked("the API server did not try", message, is_error=True)
    is_over_quota = "exceeded quota" in message
    if is_over_quota and not _needs_unused_quota(workload, cluster, files):
        return Unchecked("a quota is full for now", message)
    reason = f"the API server refuses it: {without_pod_name(message)}"
    return Problem(Reason.DryRunRefused, reason, "OverQuota" if is_over_quota else "Rejected")


def _files_remove_the_cause(
    message: str, namespace: str, cluster: Cluster, files: Mapping[Key, Object], *, breaks_limits: bool
) -> bool:
    for resource, pattern in _BLAMED:
        if named := pattern.search(message):
            return Key(*resource.id, namespace if resource.namespaced else "", named[1]) in files
    if "violates PodSecurity" in message:
        return changes_namespace(cluster, files, namespace)
    if any(key.kind.startswith("ValidatingAdmissionPolicy") and f"'{key.name}'" in message for key in files):
        return True
    return breaks_limits and any(key[:3] == (*LIMIT_RANGE.id, namespace) for key in files)


def changes_namespace(cluster: Cluster, files: Mapping[Key, Object], name: str) -> bool:
    """Whether the files give a Namespace labels that it does not have."""
    key = Key(*NAMESPACE.id, "", name)
    new, live = files.get(key), cluster.get(key)
    return isinstance(new, Namespace) and not (isinstance(live, Namespace) and live.labels.include(new.labels))


def _needs_unused_quota(workload: Workload, cluster: Cluster, files: Mapping[Key, Object]) -> bool:
    """Whether it wants a pod now, and neither it nor the rest of the release holds quota that could be handed on."""
    if workload.plan.suspended or not any(pod_set.count for pod_set in workload.plan.pod_sets):
        return False
    keys = {workload.key, *(key for key in files if key.namespace == workload.key.namespace)}
    family = (obj for key in keys for obj in (cluster.get(key), *cluster.ownership.descendants(key)))
    return not any(isinstance(obj, Pod) and not obj.finished for obj in family)
