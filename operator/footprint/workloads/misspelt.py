"""Fields of a manifest that Kubernetes does not have, and that were meant to change what its pods get."""

from collections.abc import Iterator

from footprint.api.reasons import Culprit, Problem, Reason
from footprint.core.manifest.field import dotted
from footprint.core.model import Workload
from footprint.core.state.cluster import Cluster
from footprint.workloads.view import View


def check(cluster: Cluster, view: View) -> Iterator[Problem]:
    top = cluster.ownership.members.get(view.key)
    for found in top.misspellings if isinstance(top, Workload) else ():
        fix = f"did you mean `{found.meant}`?" if found.meant else "it belongs in the pod's spec, beside `containers`"
        message = f"{dotted(found.path)} is not a field, so it has no effect; {fix}"
        yield Problem(Reason.UnknownField, message, culprit=Culprit(field=found.path))
