"""The predicted pod against the one that a real API server admits."""

import json
from collections import Counter
from random import Random

import pytest
from pykube.exceptions import HTTPError

from footprint.core import quantity
from footprint.sandbox.fake_kubelet import running_status
from tests.support import builders, generated
from tests.support.generated import DEVICE, SCALE, SEED, VERSIONS

NAMESPACES, PODS_EACH = 30 * SCALE, 12
CLASSES = [
    builders.runtime_class("plain"),
    builders.runtime_class("heavy", overhead={"cpu": "250m", "memory": "120Mi"}),
    builders.runtime_class("tiny", overhead={"cpu": "100u", DEVICE: 1}),
    builders.runtime_class("picky", overhead={"memory": 0}, scheduling={"nodeSelector": {"pool": "a"}}),
]
ODD_NAMES = (
    *("gpu", "CPU", "storage", "pods", "requests.cpu", "requests.example.com/x", "Example.com/x", "a/b/c", "a.b/-"),
    *("hugepages-1Gi", "hugepages-0", "hugepages-x", "hugepages-1500m", "x.kubernetes.io/y", "notkubernetes.io/y"),
    *("a" * 60 + ".com/" + "b" * 63, "a.com/" + "b" * 64, ".".join(["a" * 61] * 4) + "/x", DEVICE, "hugepages-2Mi"),
)
SELECTED = ("limits.cpu", "requests.cpu", "limits.memory", "requests.ephemeral-storage", "limits.hugepages-2Mi")
DIVISORS = ("0", "1", "1m", "1000m", "100m", "1k", "1e3", "1Ki", "1024", "1Mi", "1024Ki", "1000k", "2Mi", "1E", "1Ei")


def twist(rng, spec):
    """One of the things that people get wrong, or nearly."""
    container = rng.choice(spec["containers"] + spec["initContainers"])
    match rng.randrange(8):
        case 0:
            holder = spec.get("resources", container["resources"])
            side = holder.setdefault(rng.choice(("requests", "limits")), {})
            side[rng.choice(ODD_NAMES)] = rng.choice(("0", "1", "500m", "999999u", "3Mi", "1Gi"))
        case 1:
            container["resources"]["requests"]["cpu"] = rng.choice(("-1", "-100u", "100", "1e15"))
        case 2:
            spec["overhead"] = rng.choice(({}, {"cpu": "0.25", "memory": "120Mi"}, {"cpu": "10m"}, {"memory": "0"}))
        case 3:
            spec["nodeSelector"] = {"pool": rng.choice("ab")}
        case 4:
            resource = rng.choice((*SELECTED, *SELECTED, f"limits.{DEVICE}", "cpu"))
            container["env"] = [builders.downward_env("X", resource, divisor=rng.choice(DIVISORS))]
        case 5:
            ref = {"resource": rng.choice(SELECTED), "containerName": rng.choice(("main-0", "main-0", ""))}
            item = {"path": "x", "resourceFieldRef": ref | {"divisor": rng.choice(DIVISORS)}}
            spec["volumes"] = [{"name": "info", "downwardAPI": {"items": [item]}}]
        case 6:
            container["name"] = "main-0"
        case 7:
            spec["hostNetwork"] = rng.random() < 0.3
            for holder in spec["containers"] + spec["initContainers"]:
                port = {"containerPort": 80, "hostPort": rng.choice((0, 80, 80, 81))}
                holder["ports"] = [port | {"hostIP": rng.choice(("", "", "0.0.0.0"))}]


def random_pod(rng):
    spec = generated.pod_spec(rng)
    if rng.random() < 0.3:
        spec["runtimeClassName"] = rng.choice(("plain", "heavy", "heavy", "tiny", "picky", "absent"))
    if rng.random() < 0.35:
        twist(rng, spec)
    return builders.manifest("v1", "Pod", "work", spec=spec)


def amounts(resources):
    """Reports round sizes up to whole bytes."""
    steps = {name: quantity.MILLI if name == "cpu" else quantity.UNIT for name in resources or {}}
    return {name: quantity.round_up(quantity.parse(resources[name]), step) for name, step in steps.items()}


def sides(holder):
    return [amounts(holder.get(side)) for side in ("requests", "limits")]


def real_answer(ns, pod):
    try:
        stored = ns.create(pod, dry_run=True)
    except HTTPError as error:
        assert error.code in (403, 422)
        return {"admitted": False}, str(error)
    spec = stored["spec"]
    return {
        "admitted": True,
        "containers": [sides(item["resources"]) for item in spec.get("initContainers", []) + spec["containers"]],
        "pod": sides(spec.get("resources", {})),
        "overhead": amounts(spec.get("overhead")),
        "qos": stored["status"]["qosClass"],
    }, ""


def our_answer(status):
    (pod_set,) = status["podSets"]
    if not pod_set["admitted"]:
        return {"admitted": False}
    return {
        "admitted": True,
        "containers": [sides(item) for item in pod_set["containers"]],
        "pod": sides(pod_set.get("podResources", {})),
        "overhead": amounts(pod_set.get("overhead")),
        "qos": pod_set["qosClass"],
    }


def accepted(ns, limit_range):
    try:
        return bool(ns.create(limit_range))
    except HTTPError as error:
        assert error.code == 422
        return False


@pytest.mark.parametrize("version", VERSIONS)
def test_predicted_pods_are_the_admitted_ones(start_cluster, version):
    rng, cluster = Random(f"{SEED}/{version}"), start_cluster(version=version, crds=())
    classes = cluster.apply(*CLASSES)
    # All of them first, so that the admission plugin's cache has them by the time that they matter.
    contexts = []
    for index in range(NAMESPACES):
        ns = cluster.new_namespace(f"case-{index}")
        kinds = rng.choice(((), ("Container",), ("Container",), ("Pod",), ("Container", "Pod")))
        ranges = [generated.limit_range(rng, kind.lower(), kind) for kind in kinds]
        contexts.append((ns.namespace, [item for item in ranges if accepted(ns, item)]))

    outcomes, disagreements = Counter(), []
    for cluster.namespace, ranges in contexts:
        for _ in range(PODS_EACH):
            pod = random_pod(rng)
            real, refusal = real_answer(cluster, pod)
            status = generated.predict([*classes, *ranges, pod], cluster.namespace, version)
            outcomes[real["admitted"]] += 1
            if our_answer(status) != real:
                said = f"real: {refusal or real}\nours: {status['message'] or our_answer(status)}"
                disagreements.append(f"{said}\n{json.dumps([*ranges, pod])}")
    assert not disagreements, f"{len(disagreements)} of {outcomes}:\n" + "\n\n".join(disagreements)
    assert min(outcomes[True], outcomes[False]) > outcomes.total() / 5


@pytest.mark.parametrize("version", ["1.34", "1.33"])
def test_only_a_resize_puts_a_running_variable_in_doubt(start_cluster, version):
    """The generation counts any change to the spec. The engine tells a resize by its field manager."""
    cluster = start_cluster(version=version, crds=())
    env = [builders.downward_env("THREADS", "limits.cpu")]
    cluster.create(builders.pod("work", builders.container(limits={"cpu": 2}, env=env), nodeName="a"))

    def change(container, subresource=""):
        patch = {"spec": {"containers": [{"name": "main"} | container]}}
        cluster.patch("Pod", "work", patch, subresource=subresource, type="strategic")
        status = running_status(cluster.get("Pod", "work"))
        status["containerStatuses"][0]["state"]["running"]["startedAt"] = "2026-01-01T00:00:00Z"
        pod = cluster.patch("Pod", "work", {"status": status}, subresource="status")
        (entry,) = generated.predict([pod], "default", version)["podSets"][0]["downward"]
        return entry.get("value"), entry.get("afterRestart")

    assert change({"image": "example.invalid/next"}) == ("2", None)
    assert change({"resources": {"limits": {"cpu": "6"}}}, "resize") == (None, "6")
    assert change({"image": "example.invalid/last"}) == (None, "6")
