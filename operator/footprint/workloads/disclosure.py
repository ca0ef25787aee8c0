"""Keeps a Footprint from telling its reader what no pod of theirs could learn about other namespaces.

Anyone who can write a template can have it judged, as a suspended Job, even where the API server would refuse its pods.
So the parts of such a template that would probe other namespaces' pods are left out of its placement.
"""

import dataclasses

from msgspec.structs import replace

from footprint.admission import prerequisites
from footprint.api.reasons import Reason
from footprint.core.model import PodSpec, PodTerm
from footprint.core.resources import NOTHING
from footprint.core.state.cluster import Cluster
from footprint.quota import rules
from footprint.quota.index import quotas_in
from footprint.quota.records import QUOTA, Quota
from footprint.workloads.shape import Shape
from footprint.workloads.view import Group


def without_probes(cluster: Cluster, namespace: str, group: Group) -> Shape:
    """Returns the group's shape, less any affinity to other namespaces, host port or preemption that is forbidden."""
    spec = allowed = group.shape.spec
    if not (spec.cross_namespace_affinity or spec.host_ports or spec.priority_class):
        return group.shape
    refusing = [quota for quota in quotas_in(cluster, namespace) if _always_refuses(quota, spec)]
    if spec.cross_namespace_affinity and (refusing or cluster.gaps(QUOTA, namespace)):
        allowed = _without_other_namespaces(allowed)
    if spec.host_ports and any(
        found.reason is Reason.PodSecurityViolation for found in prerequisites.refusals(cluster, group)
    ):
        allowed = _not_judging(replace(allowed, host_ports=()), "the host ports of a pod that Pod Security refuses")
    if any(scope.key == "PriorityClass" for quota in refusing for scope in quota.scopes):
        allowed = replace(allowed, never_preempts=True)
    if allowed is spec:
        return group.shape
    return dataclasses.replace(group.shape, admission=group.shape.admission._replace(spec=allowed))


def _always_refuses(quota: Quota, spec: PodSpec) -> bool:
    """Whether a quota would refuse the pod even with nothing in use."""
    if not rules.applies(quota, spec):
        return False
    limit = rules.first_to_run_out({quota: rules.usage(spec)}, {quota: NOTHING})
    return bool(limit and not limit.room) or any(rules.unspecified(quota, spec))


def _without_other_namespaces(spec: PodSpec) -> PodSpec:
    def crosses(term: PodTerm) -> bool:
        return bool(term.namespaces) or term.namespace_selector is not None

    written = spec.placement
    kept = replace(
        written,
        # One partner has to meet all terms of an affinity, so none of them can be judged alone.
        pod_affinity=() if any(map(crosses, written.pod_affinity)) else written.pod_affinity,
        anti_affinity=tuple(term for term in written.anti_affinity if not crosses(term)),
    )
    if kept == written:
        return spec
    return _not_judging(replace(spec, placement=kept), "rules on other namespaces' pods, which a quota may forbid")


def _not_judging(spec: PodSpec, constraint: str) -> PodSpec:
    return replace(spec, placement=replace(spec.placement, unmodelled=(*spec.placement.unmodelled, constraint)))
