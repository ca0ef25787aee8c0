"""What the API server demands of a pod besides its resources: its ServiceAccount, PriorityClass and Pod Security."""

from collections import defaultdict
from collections.abc import Iterator

from footprint.admission import pod_security
from footprint.admission.pod_security import Policy, Violation
from footprint.admission.records import SERVICE_ACCOUNT
from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.model import Key, Namespace, PodSpec
from footprint.core.model.kind import NAMESPACE, ApiResource
from footprint.core.state.cluster import Cluster
from footprint.scheduling.priority import SYSTEM_CLASSES
from footprint.scheduling.records import PRIORITY_CLASS
from footprint.workloads.gaps import why_unlisted
from footprint.workloads.view import Group, View

_MAX_NAMED_CONTAINERS = 2


def check(cluster: Cluster, view: View, group: Group) -> list[Problem]:
    """Finds the prerequisites that a group's pods lack.

    A workload that has all its pods keeps them, and is only warned of what the next one would meet.
    """
    problems = refusals(cluster, group)
    update = view.rollout or view.replacement
    if group.missing or view.failing or (update and update.under_way):
        return problems
    return [
        Problem(Reason.NextPodRefused, f"its next pod would be refused: {found.message}", culprit=found.culprit)
        for found in problems
    ]


def refusals(cluster: Cluster, group: Group) -> list[Problem]:
    """Why the API server would refuse a new pod of the group."""
    if group.workload is None or group.pod_set is None or group.remote:
        return []
    return list(_refusals(cluster, group.workload.key.namespace, group.pod_set.template))


def unchecked(cluster: Cluster, group: Group) -> Iterator[Problem]:
    """Reports the objects that a future pod names, and whose kind cannot be listed.

    The cluster will record a refusal anyway.
    """
    if group.missing and group.workload and group.pod_set:
        for resource, key, _ in _named(group.workload.key.namespace, group.pod_set.template):
            if (gap := cluster.unlisted(resource, key.namespace)) and cluster.get(key) is None:
                message = f"{key.kind} {key.name} is taken to exist, as {why_unlisted(gap)}"
                yield Problem(Reason.PrerequisiteNotChecked, message)


def _named(namespace: str, template: PodSpec) -> Iterator[tuple[ApiResource, Key, Reason]]:
    """The objects that a pod needs, but for those that every cluster or namespace has."""
    if (account := template.service_account) not in ("", "default"):
        yield SERVICE_ACCOUNT, Key(*SERVICE_ACCOUNT.id, namespace, account), Reason.ServiceAccountMissing
    if (priority_class := template.priority_class) not in ("", *SYSTEM_CLASSES):
        yield PRIORITY_CLASS, Key(*PRIORITY_CLASS.id, "", priority_class), Reason.PriorityClassMissing


def _refusals(cluster: Cluster, namespace: str, template: PodSpec) -> Iterator[Problem]:
    for resource, key, reason in _named(namespace, template):
        if cluster.get(key) is None and cluster.knows_all(resource, key.namespace):
            yield Problem(reason, f"{key.kind} {key.name} was not found", "Rejected")
    policy = policy_of(cluster, namespace)
    if policy and (violations := pod_security.violations(template.security, policy, windows=template.windows)):
        container = next(filter(None, (violation.setting.container for violation in violations)), "")
        yield Problem(Reason.PodSecurityViolation, _describe(policy, violations), "Rejected", Culprit(container))


def policy_of(cluster: Cluster, namespace: str) -> Policy | None:
    """The Pod Security policy that a namespace enforces."""
    found = cluster.find(Namespace, NAMESPACE, namespace)
    return pod_security.enforced(found.labels, cluster.settings.version) if found else None


def _describe(policy: Policy, violations: tuple[Violation, ...]) -> str:
    """Puts Pod Security violations into words. Settings that are wrong in the same containers are listed together."""
    holders: defaultdict[tuple[bool, str], list[str]] = defaultdict(list)
    for setting, required in violations:
        text = f"{setting.value} volumes" if setting.field == "volume" else f"{setting.field}={setting.value}"
        holders[required, text].append(setting.container)
    clauses: defaultdict[tuple[bool, str], list[str]] = defaultdict(list)
    for (required, text), containers in holders.items():
        clauses[required, _where(containers)].append(text)
    parts = (
        f"{'requires' if required else 'forbids'} {', '.join(texts)}{where}"
        for (required, where), texts in clauses.items()
    )
    pinned = f" (v1.{policy.minor})" if policy.minor < policy.cluster[1] else ""
    return f"the namespace's Pod Security level, {policy.level}{pinned}, {'; '.join(parts)}"


def _where(holders: list[str]) -> str:
    containers = [name for name in holders if name]
    if len(containers) > _MAX_NAMED_CONTAINERS:
        return f" in {len(containers)} containers, such as {containers[0]}"
    return f" in container{'s' * (len(containers) > 1)} {' and '.join(containers)}" if containers else ""
