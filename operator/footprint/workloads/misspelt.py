"""Fields of a manifest that Kubernetes does not have."""

from collections.abc import Iterator

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.manifest.field import dotted
from footprint.core.manifest.known_fields import VERSION
from footprint.core.model import Workload
from footprint.core.model.misspelling import Misspelling
from footprint.core.state.cluster import Cluster
from footprint.workloads.view import View


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    top = cluster.ownership.members.get(view.key)
    for found in top.misspellings if isinstance(top, Workload) else ():
        yield Problem(Reason.UnknownField, describe(found), culprit=Culprit(field=found.path))


def describe(found: Misspelling) -> str:
    if not (found.meant or found.home):
        return f"{dotted(found.path)} is not a field in Kubernetes {VERSION}, so it has no effect"
    fix = f"did you mean `{found.meant}`?" if found.meant else f"it belongs in {found.home}"
    return f"{dotted(found.path)} is not a field, so it has no effect; {fix}"
