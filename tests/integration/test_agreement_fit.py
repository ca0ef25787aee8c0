"""`placeable` against what a real scheduler then binds. Each case has nodes of its own, chosen by a label."""

import json
from random import Random

import pytest

from footprint.sandbox.fake_kubelet import running_status
from tests.support import builders, generated
from tests.support.generated import DEVICE, SCALE, SEED, VERSIONS
from tests.support.waiting import eventually

CASES, REPLICAS = 40 * SCALE, 6
NAMES = ("cpu", "memory", "ephemeral-storage", DEVICE, "kubernetes.io/native")
TOLERATIONS = (
    {"operator": "Exists"},
    {"key": "team", "operator": "Exists"},
    {"key": "team", "value": "a"},
    {"key": "team", "value": "b", "effect": "NoSchedule"},
    {"operator": "Exists", "effect": "NoExecute"},
    {"key": "node.kubernetes.io/unschedulable", "operator": "Exists"},
)
CLASSES = [
    builders.runtime_class("heavy", overhead={"cpu": "750m", "memory": "1Gi"}),
    builders.runtime_class("zoned", scheduling={"nodeSelector": {"zone": "a"}, "tolerations": [TOLERATIONS[1]]}),
]


def random_node(rng, case, name):
    allocatable = {"pods": rng.choice((2, 4, 110)), DEVICE: rng.choice((0, 4, 8)), "kubernetes.io/native": 3}
    labels = {"zone": rng.choice("ab"), "size": rng.choice(("1", "5", "big"))}
    effect = rng.choice(("NoSchedule", "NoExecute", "PreferNoSchedule"))
    key = rng.choice(("team", "team", "team", "node.kubernetes.io/not-ready", "node.kubernetes.io/network-unavailable"))
    return builders.node(
        name,
        cpu=rng.choice(("2", "3900m", "8", "16")),
        memory=rng.choice(("2Gi", "7G", "16Gi")),
        allocatable={key: allocatable[key] for key in generated.some(rng, allocatable, 0.8)},
        labels={"case": case} | {key: labels[key] for key in generated.some(rng, labels, 0.8)},
        taints=[{"key": key, "value": rng.choice("ab"), "effect": effect}] if rng.random() < 0.35 else [],
        unschedulable=rng.random() < 0.15,
    )


def random_term(rng, nodes):
    key, operator, *values = rng.choice(
        ("zone In a", "zone NotIn a", "zone Exists", "size DoesNotExist", "size Gt 1", "size Lt 5", "size In 5 big")
    ).split()
    by_label = {"matchExpressions": [{"key": key, "operator": operator, "values": values}]}
    rule = {"key": "metadata.name", "operator": rng.choice(("In", "NotIn")), "values": [rng.choice(nodes)]}
    return rng.choice((by_label, by_label, {"matchFields": [rule]}, by_label | {"matchFields": [rule]}, {}))


def with_port(rng, spec, odds):
    if rng.random() < odds:
        port = {"containerPort": 80, "hostPort": 80, "protocol": rng.choice(("TCP", "TCP", "UDP"))}
        holder = rng.choice(spec["containers"] + spec["initContainers"])
        holder["ports"] = [port | {"hostIP": rng.choice(("", "0.0.0.0", "10.0.0.1", "10.0.0.2"))}]
        if rng.random() < 0.3:
            spec["hostNetwork"], holder["ports"][0]["hostPort"] = True, 0
    return spec


def random_workload(rng, case, nodes):
    terms = {"nodeSelectorTerms": [random_term(rng, nodes) for _ in range(rng.choice((1, 2)))]}
    extras = {
        "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": terms}},
        "tolerations": rng.sample(TOLERATIONS, 2),
        "runtimeClassName": rng.choice(("heavy", "zoned")),
    }
    spec = with_port(rng, generated.pod_spec(rng, NAMES, pod_level=0), 0.35)
    if rng.random() < 0.2:  # no container asks for anything, so any pod-level size is valid
        size = {rng.choice(("requests", "limits")): {"cpu": rng.choice(("1", "3")), "memory": "1Gi"}}
        spec = with_port(rng, builders.pod_spec(resources=size) | {"initContainers": []}, 0.2)
    spec |= {key: extras[key] for key in generated.some(rng, extras, 0.35)} | {"nodeSelector": {"case": case}}
    work = builders.daemon_set("work") if rng.random() < 0.3 else builders.replica_set("work", replicas=REPLICAS)
    work["spec"]["template"]["spec"] = spec
    return work


def resizing(rng, cluster, pod):
    """The stored pod, with a status whose cpu differs from its spec."""
    status = running_status(pod)
    for item in status["containerStatuses"] + status["initContainerStatuses"]:
        actual, allocated = ({"cpu": cpu} for cpu in rng.choices(("100m", "1", "3"), k=2))
        item |= {"resources": {"requests": actual}, "allocatedResources": allocated}
    reason = rng.choice(("", "Deferred", "Infeasible"))
    if cluster.plane.version == "1.32":
        status["resize"] = reason
    elif reason:
        status["conditions"].append({"type": "PodResizePending", "status": "True", "reason": reason})
    return cluster.patch("Pod", pod["metadata"]["name"], {"status": status}, subresource="status")


def outcome(cluster):
    """For each namespace, the workload's pods and how many are bound, once the scheduler has tried them all."""
    counts = {}
    for pod in cluster.list("Pod", labels="app=work"):
        assert pod["spec"].get("nodeName") or pod["status"].get("conditions")
        pods, bound = counts.get(pod["metadata"]["namespace"], (0, 0))
        counts[pod["metadata"]["namespace"]] = pods + 1, bound + ("nodeName" in pod["spec"])
    return counts


@pytest.mark.parametrize("version", VERSIONS)
def test_placeable_is_what_the_scheduler_binds(start_cluster, version):
    rng = Random(f"{SEED}/{version}")
    # Off by default in 1.32, where a kubelet reports a container's resources only if it is on.
    cluster = start_cluster(version=version, crds=(), feature_gates="InPlacePodVerticalScaling=true")
    cluster.apply(*CLASSES)
    inputs, predicted = {}, {}
    for case in (f"case-{index}" for index in range(CASES)):
        cluster.namespace = case
        cluster.create(builders.namespace(case))
        names = [f"{case}-{index}" for index in range(rng.randint(1, 4))]
        context = [cluster.create(random_node(rng, case, name)) for name in names]
        for index in range(rng.randrange(4)):
            spec = with_port(rng, generated.pod_spec(rng, NAMES, pod_level=0), 0.5) | {"nodeName": rng.choice(names)}
            other = cluster.create(builders.manifest("v1", "Pod", f"other-{index}", spec=spec))
            context.append(resizing(rng, cluster, other) if rng.random() < 0.4 else other)
        inputs[case] = [*context, work := random_workload(rng, case, names)]
        (pod_set,) = generated.predict([*CLASSES, *inputs[case]], case, version)["podSets"]
        if pod_set["count"]:
            predicted[case] = pod_set["count"], pod_set["placeable"]
        cluster.create(work)

    cluster.namespace = None
    cluster.plane.scheduler.start()
    cluster.plane.controller_manager.start()

    def agrees():
        real = outcome(cluster)
        wrong = [case for case in inputs if real.get(case) != predicted.get(case)]
        assert not wrong, "\n\n".join(
            f"real: {real.get(case)}\nours: {predicted.get(case)}\n{json.dumps(inputs[case])}" for case in wrong
        )
        return True

    eventually(agrees, interval=0.5)
    assert {bound for _, bound in predicted.values()} > {0, 1, 2, REPLICAS}

    # The same answer once the pods exist, some bound and some pending.
    stored = [obj for kind in ("Pod", "ReplicaSet", "DaemonSet") for obj in cluster.list(kind)]
    for case, expected in predicted.items():
        nodes = [obj for obj in inputs[case] if obj["kind"] == "Node"]
        objects = [obj for obj in stored if obj["metadata"]["namespace"] == case]
        (pod_set,) = generated.predict([*CLASSES, *nodes, *objects], case, version)["podSets"]
        assert (pod_set["count"], pod_set["placeable"]) == expected, case
