"""The node that the real scheduler chooses is one of those that we score highest.

Each case has a namespace, nodes and topology domains of its own, so that one control plane serves all.
"""

import json
from random import Random

import pytest

from footprint.core.model import Key
from footprint.sandbox.process import Process
from footprint.scheduling import Demand, Placer
from footprint.settings import Settings, parse_version
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine, generated
from tests.support.generated import SCALE, SEED
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(crds=())

CASES, RACK = 24 * SCALE, "example.com/rack"
KEYS = (b.HOSTNAME, b.ZONE, RACK)
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def random_node(rng, case, name):
    labels = {b.ZONE: f"{case}-{rng.choice('abc')}", RACK: f"{case}-{rng.choice('12')}", "pool": rng.choice("ab")}
    return b.node(
        name,
        cpu=rng.choice((4, 4, 8)),
        memory=rng.choice(("8Gi", "16Gi")),
        labels={"case": case} | {key: labels[key] for key in generated.some(rng, labels, 0.85)},
        taints=[{"key": key, "effect": "PreferNoSchedule"} for key in generated.some(rng, ("spot", "old"), 0.15)],
    )


def random_requests(rng):
    requests = {"cpu": rng.choice(("50m", "250m", "700m")), "memory": rng.choice(("100Mi", "700Mi", "1500Mi"))}
    return {name: requests[name] for name in generated.some(rng, requests, 0.75)}


def random_term(rng):
    by_revision = rng.choice(({}, {}, {"matchLabelKeys": ["rev"]}))
    return b.pod_term(rng.choice(KEYS), app=rng.choice(("work", "db")), fields=by_revision)


def random_pod_affinity(rng, odds):
    return {
        rules: {PREFERRED: [{"weight": rng.choice((1, 30, 100)), "podAffinityTerm": random_term(rng)}]}
        for rules in generated.some(rng, ("podAffinity", "podAntiAffinity"), odds)
    }


def random_preferences(rng):
    affinity = random_pod_affinity(rng, 0.3)
    if rng.random() < 0.3:
        rules = ({"key": "pool", "operator": "In", "values": ["a"]}, {"key": RACK, "operator": "Exists"})
        terms = [{"weight": rng.randint(1, 100), "preference": {"matchExpressions": [rule]}} for rule in rules]
        affinity["nodeAffinity"] = {PREFERRED: terms}
    constraints = [
        {"maxSkew": rng.choice((1, 4)), "whenUnsatisfiable": "ScheduleAnyway"} | b.pod_term(key, app="work")
        for key in generated.some(rng, KEYS, 0.2)
    ]
    tolerations = [{"key": "spot", "operator": "Exists"}] if rng.random() < 0.4 else []
    return {"affinity": affinity, "topologySpreadConstraints": constraints, "tolerations": tolerations}


def fill(rng, cluster, case):
    """Creates one case. Returns its objects as stored, and the manifest of its workload's pods."""
    cluster.create(b.namespace(case))
    names = [f"{case}-{index}" for index in range(rng.randint(3, 5))]
    stored = [cluster.create(random_node(rng, case, name)) for name in names]
    for index in range(rng.randint(3, 7)):
        affinity = random_pod_affinity(rng, 0.1) | (b.affinity(random_term(rng))["affinity"] if index == 6 else {})
        labels = {"app": rng.choice(("work", "db")), "rev": rng.choice("12")}
        fields = {"requests": random_requests(rng), "affinity": affinity, "nodeName": rng.choice(names)}
        stored.append(cluster.create(b.pod(f"other-{index}", labels=labels, **fields)))
    stored.append(owner := cluster.create(rng.choice((b.replica_set, b.stateful_set, b.job))("work")))
    fields = {"requests": random_requests(rng), "nodeSelector": {"case": case}} | random_preferences(rng)
    return stored, b.owned_by(b.pod("", labels={"app": "work", "rev": "2"}, **fields), owner)


def start_scheduler(plane, strategy):
    fit = {"name": "NodeResourcesFit", "args": {"scoringStrategy": {"type": strategy}}}
    config = {
        "apiVersion": "kubescheduler.config.k8s.io/v1",
        "kind": "KubeSchedulerConfiguration",
        "clientConnection": {"kubeconfig": str(plane.admin_kubeconfig), "qps": 1000, "burst": 1000},
        "leaderElection": {"leaderElect": False},
        "profiles": [{"pluginConfig": [fit]}],
    }
    (path := plane.directory / "scheduler.json").write_text(json.dumps(config))
    command = [plane.bin / "kube-scheduler", f"--config={path}", "--secure-port=0"]
    plane.adopt(scheduler := Process(command, plane.directory / f"{strategy}.log", plane.env))
    scheduler.start()
    return scheduler


def play_round(cluster, strategy, name, cases):
    """Gives each case one more pod. Returns in how many the scores left a single node."""
    expected = {}
    for case, (stored, pod) in cases.items():
        ours = new_cluster(Settings(version=parse_version(cluster.plane.version), scoring_strategy=strategy))
        new = pod | {"metadata": pod["metadata"] | {"name": name, "namespace": case}}
        engine.put(ours, *stored, cluster.create(new))
        demand = Demand(ours.get(Key("", "Pod", case, name)), 1)
        expected[case] = set(ours.nodes.names(Placer(ours).best(demand)))

    def all_bound():
        pods = cluster.list("Pod", fields=f"metadata.name={name}")
        return all(pod["spec"].get("nodeName") for pod in pods) and pods

    for pod in eventually(all_bound):
        case = pod["metadata"]["namespace"]
        assert pod["spec"]["nodeName"] in expected[case], f"{strategy}\n{json.dumps([*cases[case][0], pod])}"
        cases[case][0].append(pod)
    return sum(len(nodes) == 1 for nodes in expected.values())


def test_the_scheduler_takes_a_node_that_we_score_highest(cluster):
    rng, cases, decided = Random(f"{SEED}/scores"), {}, 0
    for case in (f"case-{index}" for index in range(CASES)):
        cluster.namespace = case
        cases[case] = fill(rng, cluster, case)
    cluster.namespace = None
    for strategy, rounds in (("LeastAllocated", range(4)), ("MostAllocated", range(4, 6))):
        scheduler = start_scheduler(cluster.plane, strategy)
        decided += sum(play_round(cluster, strategy, f"work-{number}", cases) for number in rounds)
        scheduler.kill()
    assert decided > 0.75 * 6 * CASES
