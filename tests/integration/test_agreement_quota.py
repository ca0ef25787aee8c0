"""`quotaAllows` against creating pods until a real API server refuses."""

import json
from random import Random

import pytest
from pykube.exceptions import HTTPError

from tests.support import builders, generated
from tests.support.generated import DEVICE, SCALE, SEED, VERSIONS

CASES, REPLICAS = 60 * SCALE, 6
CLASSES = [
    builders.runtime_class("heavy", overhead={"cpu": "250m", "memory": "120Mi"}),
    builders.priority_class("high"),
    builders.priority_class("usual", 10, globalDefault=True),
]
HARD = {
    **dict.fromkeys(("cpu", "requests.cpu", "limits.cpu"), ("0", "1", "3300m", "6", "20", "100")),
    **dict.fromkeys(("memory", "requests.memory", "limits.memory"), ("5", "1G", "4Gi", "10Gi", "60Gi")),
    **dict.fromkeys(("pods", "count/pods"), ("0", "3", "5", "9")),
}
UNSCOPED_HARD = {
    **dict.fromkeys(("ephemeral-storage", "requests.ephemeral-storage", "limits.ephemeral-storage"), ("0", "5Gi")),
    **dict.fromkeys(("hugepages-2Mi", "requests.hugepages-2Mi"), ("0", "8Mi", "1Gi")),
    **dict.fromkeys((f"requests.{DEVICE}", f"limits.{DEVICE}", DEVICE, "requests.kubernetes.io/native"), ("0", "4")),
}
SCOPES = ("Terminating", "NotTerminating", "BestEffort", "NotBestEffort", "CrossNamespacePodAffinity", "PriorityClass")


def random_quota(rng, name):
    scope = rng.choice(SCOPES) if rng.random() < 0.5 else ""
    entries = {"pods": HARD["pods"]} if scope == "BestEffort" else HARD if scope else HARD | UNSCOPED_HARD
    hard = {entry: rng.choice(entries[entry]) for entry in rng.choices(list(entries), k=2)}
    if scope != "PriorityClass":
        return builders.quota(name, hard=hard, scopes=[scope] if scope else [])
    operator = rng.choice(("In", "NotIn", "Exists", "DoesNotExist"))
    values = [rng.choice(("high", "usual"))] if operator.endswith("In") else []
    rule = {"scopeName": scope, "operator": operator, "values": values}
    return builders.quota(name, hard=hard, scopeSelector={"matchExpressions": [rule]})


def random_spec(rng):
    term = {"topologyKey": "zone", "labelSelector": {}} | rng.choice(
        ({}, {"namespaces": ["other"]}, {"namespaceSelector": {}})
    )
    preferred = {"preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 1, "podAffinityTerm": term}]}
    extras = {
        "activeDeadlineSeconds": 60,
        "priorityClassName": "high",
        "runtimeClassName": "heavy",
        "affinity": {"podAntiAffinity": preferred},
    }
    return generated.pod_spec(rng, pod_level=0.15) | {key: extras[key] for key in generated.some(rng, extras, 0.3)}


def create_all(cluster, name, spec, count):
    """The pods that were let in."""
    created = []
    try:
        for index in range(count):
            created.append(cluster.create(builders.manifest("v1", "Pod", f"{name}-{index}", spec=spec)))
    except HTTPError as error:
        assert error.code in (403, 422) and "status unknown" not in str(error)
    return created


@pytest.mark.parametrize("version", VERSIONS)
def test_quota_allows_as_many_as_can_be_created(start_cluster, version):
    rng, cluster = Random(f"{SEED}/{version}"), start_cluster(version=version, crds=())
    cluster.apply(*CLASSES)
    # With no quota controller, admission alone keeps `used`, so nothing recounts it in the middle of a case.
    contexts = []
    for index in range(CASES):
        cluster.namespace = f"case-{index}"
        cluster.create(builders.namespace(cluster.namespace))
        defaults = [builders.limit_range(default={"cpu": 7, "memory": "3Gi"}, defaultRequest={"cpu": "100m"})]
        quotas = [random_quota(rng, f"quota-{n}") for n in range(rng.choice((1, 1, 2)))]
        rules = quotas + (defaults if rng.random() < 0.6 else [])
        cluster.apply(*rules)
        for quota in quotas:
            status = {"hard": quota["spec"]["hard"], "used": dict.fromkeys(quota["spec"]["hard"], "0")}
            cluster.patch("ResourceQuota", quota["metadata"]["name"], {"status": status}, subresource="status")
        contexts.append((cluster.namespace, rules))

    seen, disagreements = set(), []
    for cluster.namespace, rules in contexts:
        others = create_all(cluster, "other", random_spec(rng), rng.randrange(3))
        spec = random_spec(rng)
        work = builders.replica_set("work", replicas=REPLICAS)
        work["spec"]["template"]["spec"] = spec
        counted = [*cluster.list("ResourceQuota"), *cluster.list("LimitRange")]
        real = len(create_all(cluster, "work", spec, REPLICAS))
        seen.add(real)
        for how, context in (("from its status", counted), ("added up", rules)):
            status = generated.predict([*CLASSES, *context, *others, work], cluster.namespace, version)
            (pod_set,) = status["podSets"]
            if (pod_set["quotaAllows"] if pod_set["admitted"] else 0) != real:
                case = json.dumps([rules, [pod["spec"] for pod in others], spec])
                disagreements.append(f"real: {real}\nours, {how}: {pod_set['quotaAllows']} {status['message']}\n{case}")
    assert not disagreements, f"{len(disagreements)} of {CASES}:\n" + "\n\n".join(disagreements)
    assert {0, REPLICAS} < seen
