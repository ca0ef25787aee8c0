"""The pods that a workload's required pod affinity needs, which may be those of another workload yet to come."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from footprint.core.model import Pod
from footprint.core.state.cluster import Cluster
from footprint.scheduling.terms import Term
from footprint.workloads.demands import next_pod
from footprint.workloads.view import View


def needs_partners(view: View) -> bool:
    return any(group.shape.spec.placement.pod_affinity for group in view.groups)


def lacks_partner(cluster: Cluster, view: View) -> bool:
    """Whether some pods of a workload need a pod of another beside them, and none is on a node."""
    own = [next_pod(cluster, group) for group in view.groups]
    for terms in _affinities(cluster, view):
        candidates = (*own, *terms[0].bound_pods())
        if not any(_selects(terms, pod) for pod in candidates):
            return True
    return False


def bound_partners(cluster: Cluster, view: View) -> list[Pod]:
    """The pods on nodes, real or simulated, that a workload's pod affinity selects."""
    found = (pod for terms in _affinities(cluster, view) for pod in terms[0].bound_pods() if _selects(terms, pod))
    return list({pod.key: pod for pod in found}.values())


@contextmanager
def beside(cluster: Cluster, partners: Iterable[Pod]) -> Iterator[None]:
    """Counts simulated pods on their nodes for the length of the block."""
    with cluster.fork():
        for pod in partners:
            cluster.assume(pod)
        yield


def _affinities(cluster: Cluster, view: View) -> Iterator[list[Term]]:
    for group in view.groups:
        if terms := group.shape.spec.placement.pod_affinity:
            pod = next_pod(cluster, group)
            yield [Term.of(cluster, pod, term) for term in terms]


def _selects(terms: list[Term], pod: Pod) -> bool:
    return all(term.selects(pod) for term in terms)
