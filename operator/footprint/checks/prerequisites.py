"""What the API server demands of a pod besides its resources: its ServiceAccount, PriorityClass and Pod Security."""

from collections import defaultdict
from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.kinds.base import ApiResource
from footprint.model import Key, Namespace, PodSpec
from footprint.rules import pod_security
from footprint.rules.pod_security import Policy, Violation
from footprint.scheduling.priority import SYSTEM_CLASSES
from footprint.state.catalog import NAMESPACE, PRIORITY_CLASS, SERVICE_ACCOUNT
from footprint.state.cluster import Cluster
from footprint.state.view import Group, View

_MAX_NAMED_CONTAINERS = 2


def check(cluster: Cluster, view: View, group: Group) -> list[Problem]:
    """A workload that has all its pods keeps them, and is only warned of what the next one would meet."""
    problems = refusals(cluster, group)
    update = view.rollout or view.replacement
    if group.missing or view.failing or (update and update.under_way):
        return problems
    return [Problem(Reason.NextPodRefused, f"its next pod would be refused: {found.message}") for found in problems]


def refusals(cluster: Cluster, group: Group) -> list[Problem]:
    """Why the API server would refuse a new pod of the group."""
    if group.workload is None or group.pod_set is None or group.remote:
        return []
    return list(_refusals(cluster, group.workload.key.namespace, group.pod_set.template))


def _refusals(cluster: Cluster, namespace: str, template: PodSpec) -> Iterator[Problem]:
    account, priority_class = template.service_account, template.priority_class
    # A controller gives every namespace the account `default`.
    if account not in ("", "default") and _is_missing(cluster, SERVICE_ACCOUNT, account, namespace):
        yield Problem(Reason.ServiceAccountMissing, f"ServiceAccount {account} was not found", "Rejected")
    if priority_class not in ("", *SYSTEM_CLASSES) and _is_missing(cluster, PRIORITY_CLASS, priority_class):
        yield Problem(Reason.PriorityClassMissing, f"PriorityClass {priority_class} was not found", "Rejected")
    found = cluster.find(Namespace, NAMESPACE, namespace)
    policy = pod_security.enforced(found.labels, cluster.settings.version) if found else None
    if policy and (violations := pod_security.violations(template.security, policy, windows=template.windows)):
        yield Problem(Reason.PodSecurityViolation, _describe(policy, violations), "Rejected")


def _is_missing(cluster: Cluster, resource: ApiResource, name: str, namespace: str = "") -> bool:
    return cluster.get(Key(*resource.id, namespace, name)) is None and cluster.knows_all(resource, namespace)


def _describe(policy: Policy, violations: tuple[Violation, ...]) -> str:
    """Settings that are wrong in the same containers are listed together."""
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
