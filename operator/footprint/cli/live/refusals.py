"""What it means for a workload that the API server refused the dry run of its pod."""

import re
from collections.abc import Mapping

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
_BLAMED = (
    (NAMESPACE, re.compile(r'namespaces "([^"]+)" not found')),
    (SERVICE_ACCOUNT, re.compile(r'serviceaccount "([^"]+)" not found')),
    (PRIORITY_CLASS, re.compile(r"no PriorityClass with name (\S+) was found")),
    (RUNTIME_CLASS, re.compile(r'RuntimeClass "([^"]+)" not found')),
    (QUOTA, re.compile(r"(?:exceeded|failed) quota: ([^\s,:]+)")),
)
_NOT_ABOUT_THE_POD = re.compile(r"cannot create resource|does not support dry run")


def no_dry_run(why: str, reason: Reason = Reason.IncompleteData) -> Problem:
    return Problem(reason, f"no dry run, so webhooks are not counted: {why}", "Unknown")


def judge_refusal(
    refusal: Refusal, workload: Workload, cluster: Cluster, files: Mapping[Key, Object], *, breaks_limits: bool
) -> Problem:
    """Turns a refused dry run into a problem.

    It is an error, unless applying the files would remove the cause. `cluster` is as it is before they are applied.
    """
    message = refusal.message
    if _files_remove_the_cause(message, workload.key.namespace, cluster, files, breaks_limits=breaks_limits):
        return no_dry_run(message)
    if refusal.status not in (400, 403, 404, 422) or _NOT_ABOUT_THE_POD.search(message):
        return no_dry_run(message, Reason.DryRunRefused)
    is_over_quota = "exceeded quota" in message
    if is_over_quota and not _needs_unused_quota(workload, cluster, files):
        return no_dry_run(message)
    reason = f"the API server refuses it: {without_pod_name(message)}"
    return Problem(Reason.DryRunRefused, reason, "OverQuota" if is_over_quota else "Rejected")


def _files_remove_the_cause(
    message: str, namespace: str, cluster: Cluster, files: Mapping[Key, Object], *, breaks_limits: bool
) -> bool:
    for resource, pattern in _BLAMED:
        if named := pattern.search(message):
            return Key(*resource.id, namespace if resource.namespaced else "", named[1]) in files
    if "violates PodSecurity" in message:
        key = Key(*NAMESPACE.id, "", namespace)
        new, live = files.get(key), cluster.get(key)
        return isinstance(new, Namespace) and not (isinstance(live, Namespace) and live.labels.include(new.labels))
    return breaks_limits and any(key[:3] == (*LIMIT_RANGE.id, namespace) for key in files)


def _needs_unused_quota(workload: Workload, cluster: Cluster, files: Mapping[Key, Object]) -> bool:
    """Whether it wants a pod now, and neither it nor the rest of the release holds quota that could be handed on."""
    if workload.plan.suspended or not any(pod_set.count for pod_set in workload.plan.pod_sets):
        return False
    keys = {workload.key, *(key for key in files if key.namespace == workload.key.namespace)}
    family = (obj for key in keys for obj in (cluster.get(key), *cluster.ownership.descendants(key)))
    return not any(isinstance(obj, Pod) and not obj.finished for obj in family)
