"""For each pod on a node, the pod that its controller would make in its place."""

from collections.abc import Iterator

from msgspec.structs import replace

from footprint.admission import template
from footprint.api.reasons import Problem, Reason
from footprint.autoscaling.nodes.new_nodes import is_tied_to_node
from footprint.core.model import Key, Pod
from footprint.disruption.findings import BARE_POD
from footprint.kinds.apps import POD
from footprint.kueue.status import admitted_view
from footprint.planning.forecast import Forecast
from footprint.quota.index import quotas_in
from footprint.scheduling import Placed
from footprint.workloads.demands import next_pod, ordinal, with_ordinal
from footprint.workloads.view import Group, View

# The new pod, or why there would be none. None where none is wanted, as for a DaemonSet's or a terminating pod.
Successor = Pod | Problem | None


class Replacements:
    """Knows which pod would replace each pod on a node. Make it before any pod is taken away."""

    def __init__(self, forecast: Forecast) -> None:
        self._forecast, self._cluster = forecast, forecast.cluster
        self._known: dict[Key, tuple[Key, Successor]] = {}
        for state in list(self._cluster.namespaces.values()):
            for top in list(state.tops):
                if view := admitted_view(self._cluster, top):
                    self._known.update((key, (top, successor)) for key, successor in self._of_workload(view))

    def of(self, pod: Pod) -> tuple[Key, Successor]:
        """The pod's top-level workload, and its successor."""
        return self._known.get(pod.key) or (self._cluster.ownership.top(pod.key), None)

    def note(self, workload: Key, placed: Placed) -> None:
        """Learns of pods that the simulation placed later, in case they are preempted in their turn."""
        self._known.update((pod.key, (workload, placed.demand.pod)) for pod in placed.pods)

    def _of_workload(self, view: View) -> Iterator[tuple[Key, Successor]]:
        obstacle = BARE_POD if view.key[:2] == POD.id else self._quota_obstacle(view)
        for placed in self._forecast.placed.get(view.key, ()):
            if not placed.demand.one_on_each:
                yield from ((pod.key, obstacle or placed.demand.pod) for pod in placed.pods)
        for group in view.groups:
            if group.empty_nodes is None:
                refusals = [problem for problem in template.problems(group.shape) if problem.verdict == "Rejected"]
                refusal = obstacle or (refusals[0] if refusals and not group.doubted else None)
                yield from ((key, refusal or successor) for key, successor in self._of_group(group))

    def _of_group(self, group: Group) -> Iterator[tuple[Key, Pod]]:
        bound = [pod for pod in group.pods if pod.node and not pod.terminating and not is_tied_to_node(pod)]
        if not bound:
            return
        fresh = next_pod(self._cluster, group)
        by_spec = {spec: _with_injected(fresh, pod) for spec, pod in {pod.spec: pod for pod in bound}.items()}
        for pod in bound:
            if group.workload is None:
                yield pod.key, replace(pod, key=fresh.key, node="", accepted=False, resize=None)
            elif any(volume.by_ordinal for volume in fresh.volumes):
                yield pod.key, with_ordinal(by_spec[pod.spec], group.workload.key, ordinal(pod))
            else:
                yield pod.key, by_spec[pod.spec]

    def _quota_obstacle(self, view: View) -> Problem | None:
        """Returns why a quota would refuse the workload's new pods, as one may that was added or lowered since."""
        if not quotas_in(self._cluster, view.key.namespace) or not (report := self._forecast.after_restart(view.key)):
            return None
        allowed = (item.count if item.quota_allows is None else item.quota_allows for item in report.status.pod_sets)
        if sum(allowed) >= sum(min(len(group.pods), group.count) for group in view.groups):
            return None
        status = report.status
        is_refused = status.verdict in ("OverQuota", "Rejected")
        return Problem(Reason[status.findings[0].reason], status.message, status.verdict) if is_refused else None


def _with_injected(fresh: Pod, live: Pod) -> Pod:
    """Adds to a new pod the containers that a webhook added to the one that it replaces."""
    names = {container.name for container in fresh.spec.containers}
    if not names < {container.name for container in live.spec.containers}:
        return fresh
    containers = tuple(fresh.spec.container(container.name) or container for container in live.spec.containers)
    return replace(fresh, spec=replace(fresh.spec, containers=containers))
