"""Whether the cluster is newer than the rules, or a workload uses what its version does not offer by default."""

from collections.abc import Iterator

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Placement, Version
from footprint.core.model.spec import GANG
from footprint.core.state.cluster import Cluster
from footprint.scheduling.filters.declared_features import DECLARES_FEATURES_SINCE
from footprint.settings import NEWEST_KNOWN
from footprint.workloads.naming import about
from footprint.workloads.view import View


def newer_than_rules(version: Version) -> list[Problem]:
    if version <= NEWEST_KNOWN:
        return []
    message = f"Kubernetes 1.{version[1]} is newer than 1.{NEWEST_KNOWN[1]}, whose rules stand in for its own"
    return [Problem(Reason.NewerKubernetes, message)]


def gated_fields(cluster: Cluster, view: View) -> Iterator[Problem]:
    """Finds what a manifest uses that the API server takes only with a feature gate that is off by default."""
    for group in view.groups:
        if group.pod_set and group.workload and not group.workload.uid:
            for what in _gated(group.pod_set.template.placement, cluster.settings.version):
                message = f"not judged: {what} needs a feature gate that is off by default"
                yield about(view, group, Problem(Reason.UnmodelledConstraint, message, "Unknown"))


def _gated(placement: Placement, version: Version) -> Iterator[str]:
    if any(toleration.operator in ("Gt", "Lt") for toleration in placement.tolerations):
        yield "a toleration with Gt or Lt"
    if GANG in placement.unmodelled:
        yield GANG
    for feature in placement.features:
        if feature != "RestartAllContainersOnContainerExits" or version < DECLARES_FEATURES_SINCE:
            yield f"the feature {feature}"
