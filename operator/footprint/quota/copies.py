"""A copy of a live quota beside manifests: its usage may or may not include their pods already."""

from collections import defaultdict
from collections.abc import Iterable

from msgspec.structs import replace

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Key, Workload
from footprint.core.resources import NOTHING, Resources, show, total
from footprint.core.state.cluster import Cluster
from footprint.kinds.apps import POD
from footprint.quota import findings, rules
from footprint.quota.index import quotas_in
from footprint.quota.records import Quota
from footprint.quota.rules import Usage, added
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View


def discount_copied_usage(cluster: Cluster, workloads: Iterable[Key]) -> dict[Key, Problem]:
    """Takes out of such quotas what the manifests may have put there, so that only a certain excess is one.

    Returns a doubt for each manifest that would not fit if all were new. Use it in a fork.
    """
    by_namespace: defaultdict[str, list[View]] = defaultdict(list)
    for key in workloads:
        top = cluster.get(key)
        is_unseen = isinstance(top, Workload) and not (top.uid or top.updates_stored)
        if is_unseen and _copies_in(cluster, key.namespace) and (view := view_of(cluster, key)):
            by_namespace[key.namespace].append(view)
    doubts: dict[Key, Problem] = {}
    for namespace, views in by_namespace.items():
        quotas = _copies_in(cluster, namespace)
        needs = {view.key: _needs(cluster, view, quotas) for view in views}
        for quota in quotas:
            used, wanted = quota.used or NOTHING, total(each.get(quota, NOTHING) for each in needs.values())
            over = [
                name
                for name in sorted(quota.hard)
                if used.get(name) and used[name] + wanted.get(name, 0) > quota.hard[name] and wanted.get(name)
            ]
            if over:
                rest = {name: max(amount - wanted.get(name, 0), 0) for name, amount in used.items()}
                cluster.put(replace(quota, used=Resources(rest)))
                doubts |= {
                    key: _doubt(quota, over[0]) for key, own in needs.items() if own.get(quota, NOTHING).get(over[0])
                }
    return doubts


def _copies_in(cluster: Cluster, namespace: str) -> list[Quota]:
    """The stored quotas of a namespace whose pods are not in the input."""
    if cluster.namespace(namespace).live_pods or cluster.is_watched(POD, namespace):
        return []
    return [quota for quota in quotas_in(cluster, namespace) if quota.uid and rules.is_counted(quota)]


def _needs(cluster: Cluster, view: View, quotas: list[Quota]) -> Usage:
    usage: Usage = {}
    for group in view.groups:
        for count, needs in findings.new_pod_needs(cluster, group, group.missing, quotas):
            usage = added(usage, needs, count)
    return usage


def _doubt(quota: Quota, entry: str) -> Problem:
    used, hard = (show(entry, amounts[entry]) for amounts in (quota.used or NOTHING, quota.hard))
    lead = f"ResourceQuota {quota.key.name} has {used} of its {hard} {entry} in use"
    message = f"{lead}, and has room only if that includes these workloads; add the namespace's pods and workloads"
    return Problem(Reason.IncompleteData, message, "Unknown")
