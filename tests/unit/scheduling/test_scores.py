"""What tests/integration/test_agreement_scores.py cannot reach: chance, other versions, templates and the limits."""

from collections import Counter
from random import Random

import pytest
from msgspec.structs import replace

from footprint.core.manifest.field import InputError
from footprint.core.model import Key
from footprint.scheduling import Demand, Placer
from footprint.scheduling.scores.chance import sample
from footprint.settings import Settings
from footprint.settings.documents import read_settings
from footprint.subjects import new_cluster
from footprint.workloads.demands import next_pod
from footprint.workloads.grouping import view_of
from tests.support import builders as b
from tests.support import engine as s

PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
NODES = [b.node(name) for name in "abc"]


def prepared(*objects, kind="Deployment", **settings):
    cluster = new_cluster(Settings(**settings))
    s.put(cluster, *objects)
    (group,) = view_of(cluster, Key("batch" if kind == "Job" else "apps", kind, "default", "work")).groups
    return cluster, Demand(next_pod(cluster, group), 1)


def best(*objects, **options):
    cluster, demand = prepared(*objects, **options)
    return "".join(cluster.nodes.sorted_names(Placer(cluster).best(demand)))


def avoiding(*terms):
    return {"affinity": {"podAntiAffinity": {PREFERRED: [{"weight": 100, "podAffinityTerm": term} for term in terms]}}}


@pytest.mark.parametrize(("make", "kind"), [(b.deployment, "Deployment"), (b.stateful_set, "StatefulSet")])
def test_a_template_is_spread_by_default_even_to_a_fuller_node(make, kind):
    work = s.replicas(make("work", replicas=3), "a", "b", labels={"pod-template-hash": "1"})
    assert best(*NODES, *work, s.running("other", node="c", requests={"cpu": 2}), kind=kind) == "c"


def test_the_balance_score_goes_by_the_improvement_from_1_36():
    even = s.running("even", node="a", requests={"cpu": 4, "memory": "16Gi"})
    uneven = s.running("uneven", node="b", requests={"cpu": 0, "memory": "28Gi"})
    objects = (*NODES[:2], even, uneven, b.job("work", requests={"cpu": 1, "memory": "1Gi"}))
    assert [best(*objects, kind="Job", version=version) for version in ((1, 35), (1, 36))] == ["a", "b"]


def test_the_config_chooses_the_strategy():
    config = {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config"}
    strategy = read_settings(config=config | {"scoringStrategy": "MostAllocated"}).scoring_strategy
    objects = (*NODES, s.running("other", node="b", requests={"cpu": 4, "memory": "16Gi"}), b.deployment("work"))
    assert (best(*objects), best(*objects, scoring_strategy=strategy)) == ("ac", "b")
    with pytest.raises(InputError, match="LeastAllocated or MostAllocated"):
        read_settings(config=config | {"scoringStrategy": "most"})


def test_a_placer_that_is_kept_scores_as_a_new_one_does():
    nodes = [b.node(f"n{index}", cpu=4 + index % 3, labels={b.ZONE: str(index % 3)}) for index in range(7)]
    work = b.deployment("work", requests={"cpu": "300m"}, **avoiding(b.pod_term(b.ZONE, app="work")))
    cluster, demand = prepared(*nodes, work)
    rng, placed = Random(1), []
    kept = Placer(cluster, chance=rng)
    for _ in range(40):
        if placed and rng.random() < 0.3:
            kept.remove(placed.pop(rng.randrange(len(placed))))
        else:
            placed += kept.place(demand).pods
        assert kept.best(demand) == Placer(cluster).best(demand)


def test_ties_go_by_name_or_by_chance_whatever_the_order_of_the_nodes():
    def choices(nodes, chances):
        cluster, demand = prepared(*nodes, b.deployment("work"))
        for chance in chances:
            with cluster.fork():
                yield Placer(cluster, chance=chance).place(demand).pods[0].node

    assert list(choices(NODES[::-1], [None])) == ["a"]
    drawn = list(choices(NODES, map(Random, range(90))))
    assert drawn == list(choices(NODES[::-1], map(Random, range(90))))
    assert min(Counter(drawn)[name] for name in "abc") >= 20


def test_only_part_of_a_large_cluster_is_scored():
    cluster, _ = prepared(*(b.node(f"n{index}") for index in range(500)), b.deployment("work"))
    samples = [sample(cluster.nodes, cluster.nodes.all, Random(seed)) for seed in range(10)]
    assert {nodes.bit_count() for nodes in samples} == {230} and len(set(samples)) > 5


def test_another_tenants_terms_count_only_while_they_are_few():
    def stranger(name, terms):
        term = b.pod_term(app="work", fields={"namespaceSelector": {}})
        pod = s.running(name, node="a", requests={"cpu": 0, "memory": 0}, **avoiding(*[term] * terms))
        for index, item in enumerate(pod["spec"]["affinity"]["podAntiAffinity"][PREFERRED][1:]):
            item["podAffinityTerm"] = term | {"topologyKey": f"{name}-{index}"}
        pod["metadata"]["namespace"] = "other"
        return pod

    context = (*NODES, s.running("load", node="c", requests={"cpu": 4}), b.deployment("work"))
    assert best(*context, stranger("few", 2)) == "b"
    assert best(*context, stranger("oversized", 300)) == "ab"
    assert best(*context, *(stranger(f"many-{index}", 10) for index in range(10))) == "abc"


def test_a_nominated_pod_goes_to_its_node():
    cluster, demand = prepared(*NODES, s.running("load", node="c", requests={"cpu": 4}), b.deployment("work"))
    assert Placer(cluster).best(Demand(replace(demand.pod, nominated="c"), 1)) == cluster.nodes.bit("c")
