"""What holds of any cluster and any change on paper."""

from collections import Counter
from contextlib import contextmanager
from itertools import combinations

from footprint.core.model import Node
from footprint.core.rules import resize, scheduler
from footprint.devices.resource_claims import backing_classes
from footprint.library import DocumentReader
from footprint.planning.prediction import predict
from footprint.scheduling import place
from footprint.scheduling.placer import Detail
from footprint.settings import Settings
from footprint.simulate.apply import Proposal, apply, delete
from footprint.simulate.changes import Drain
from footprint.simulate.fates import Odds
from footprint.subjects import new_cluster
from footprint.workloads.demands import wanted_by
from footprint.workloads.grouping import view_of
from tests.support import engine as s
from tests.support.world import for_random_clusters, random_object


def random_records(rng, cluster, count):
    reader = DocumentReader(cluster.catalog, "")
    return [record for _ in range(count) for _, record in reader.read(random_object(rng))]


def random_cluster(rng):
    cluster = new_cluster(Settings())
    for record in random_records(rng, cluster, 50):
        cluster.put(record)
    return cluster


def tops(cluster):
    return sorted(key for state in cluster.namespaces.values() for key in state.tops)


def contents(cluster):
    """All that the cluster holds, with nodes by name, since a node that comes back may get another bit."""
    loads = {
        node: {name: getattr(load, name) for name in load.__slots__} for node, load in cluster.loads._loads.items()
    }
    labelled = {
        key: {value: set(cluster.nodes.names(nodes)) for value, nodes in cluster.nodes.domains(key).items()}
        for key in ("zone",)
    }
    pods = {name: value for name, value in vars(cluster.pods).items() if name.startswith(("_by", "_repulsions"))}
    records = cluster.ownership.members, cluster._objects.by_key, cluster.waiting, cluster.namespaces, cluster._arrivals
    return _plain([loads, labelled, pods, records]), s.all_reports(cluster)


def _plain(value):
    """A deep copy of containers that shares the records in them."""
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return [_plain(item) for item in value]
    return _plain(vars(value)) if hasattr(value, "__dict__") else set(value) if isinstance(value, set) else value


@contextmanager
def changed_at_random(rng, cluster):
    with cluster.fork():
        changes = apply(cluster, list(map(Proposal, random_records(rng, cluster, 6))))
        for key in rng.sample(sorted(cluster.ownership.members), min(2, len(cluster.ownership.members))):
            changes += delete(cluster, key)
        drain = Drain(tuple(name for name in sorted(cluster.nodes) if rng.random() < 0.3))
        with predict(cluster, [*changes, drain]) as prediction:
            prediction.footprints(tops(cluster))
            assert all(fate.odds is not Odds.UNKNOWN for fate in prediction.fates.values()), "it did not settle"
            yield


@for_random_clusters(25)
def test_undoing_a_fork_restores_the_cluster(rng):
    cluster = random_cluster(rng)
    before = contents(cluster)
    cluster.take_changes()
    with changed_at_random(rng, cluster):
        between = contents(cluster)
        with changed_at_random(rng, cluster):
            pass
        assert contents(cluster) == between
    assert contents(cluster) == before
    assert not any(vars(cluster.changes).values())


def assert_within_node(node: Node, old, new, version, backed=()):
    """Pods may have been bound beyond a node's means. Then nothing more of that resource may go there."""
    held = Counter()
    for pod in (*old, *new):
        held.update(scheduler.need_of(resize.scheduler_view(pod, version)) * pod.copies)
    for resource in {name for pod in new for name in scheduler.need_of(pod.spec)}.difference(backed):
        assert held[resource] <= node.allocatable.get(resource, 0), resource
    pairs = (
        *combinations(new, 2),
        *((one, other) for one in new for other in old),
        *((pod, pod) for pod in new if pod.copies > 1),
    )
    assert not any(
        scheduler.ports_clash(a, b) for one, other in pairs for a in one.spec.host_ports for b in other.spec.host_ports
    )


@for_random_clusters(150)
def test_no_answer_puts_more_on_a_node_than_it_has(rng):
    cluster = random_cluster(rng)
    views = filter(None, (view_of(cluster, key) for key in tops(cluster)))
    demands = [
        item.demand
        for view in views
        for item in wanted_by(cluster, view)
        if not item.demand.pod.spec.placement.node_name
    ]
    outcome = place(cluster, demands, detail=Detail.PODS)
    gone = {pod.key for placed in outcome.placed for preemption in placed.preemptions for pod in preemption.victims}
    for name, node in cluster.nodes.items():
        old = [pod for pod in cluster.loads.on(name).pods.values() if pod.key not in gone]
        new = [pod for placed in outcome.placed for pod in placed.pods if pod.node == name and pod.key not in gone]
        assert_within_node(node, old, new, cluster.settings.version, backing_classes(cluster))
    for demand in demands:  # counting pods gives what placing each gives
        assert place(cluster, [demand]).count == place(cluster, [demand], detail=Detail.PODS).count


@for_random_clusters(25)
def test_no_play_puts_more_on_a_node_than_it_has(rng):
    cluster = random_cluster(rng)
    changes = apply(cluster, list(map(Proposal, random_records(rng, cluster, 15))))
    there = {key for name in cluster.nodes for key in cluster.loads.on(name).pods}
    with predict(cluster, [*changes, Drain(tuple(sorted(cluster.nodes)[:1]))]):
        for name, node in cluster.nodes.items():
            pods = cluster.loads.on(name).pods.values()
            new = [pod for pod in pods if pod.key not in there]
            if not any(pod.spec.placement.node_name for pod in new):  # the kubelet counts in its own way
                assert_within_node(node, [pod for pod in pods if pod.key in there], new, cluster.settings.version)
