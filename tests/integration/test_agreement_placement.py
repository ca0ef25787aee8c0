"""Generated clusters with spread, affinity, volumes and priorities, against what the real scheduler then does.

Each case has a namespace, nodes and topology domains of its own, so that one control plane serves all.
"""

import json
from random import Random

import pytest

from footprint.sandbox.fake_kubelet import running_status
from tests.support import builders as b
from tests.support import generated
from tests.support.generated import SCALE, SEED
from tests.support.plugin import plugin
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(crds=())

CASES, REPLICAS, RACK = 70 * SCALE, 5, "example.com/rack"
KEYS = (b.HOSTNAME, b.HOSTNAME, b.ZONE, b.ZONE, RACK)
CLASSES = [b.priority_class(name, value) for name, value in (("low", -5), ("usual", 10), ("high", 100))]
TOLERATION = {"key": "team", "operator": "Exists"}


def random_node(rng, case, name):
    labels = {b.ZONE: f"{case}-{rng.choice('abc')}", RACK: f"{case}-{rng.choice('12')}", "pool": rng.choice("aab")}
    return b.node(
        name,
        cpu=rng.choice((2, 4, 8)),
        labels={"case": case} | {key: labels[key] for key in generated.some(rng, labels, 0.9)},
        taints=[{"key": "team", "effect": "NoSchedule"}] if rng.random() < 0.15 else [],
        unschedulable=rng.random() < 0.08,
    )


def random_term(rng, **more):
    by_revision = rng.choice(({}, {}, {}, {"matchLabelKeys": ["rev"]}, {"mismatchLabelKeys": ["rev"]}))
    return b.pod_term(rng.choice(KEYS), app=rng.choice(("work", "work", "db")), fields=by_revision | more)


def random_spread(rng):
    options = {"maxSkew": 2, "minDomains": 3, "nodeTaintsPolicy": "Honor", "matchLabelKeys": ["rev"]}
    fields = {key: options[key] for key in generated.some(rng, options, 0.25)}
    keys = rng.sample((b.HOSTNAME, b.ZONE, RACK), rng.choice((1, 1, 1, 2)))
    constraints = (b.spread(key, app=rng.choice(("work", "work", "db")), fields=fields) for key in keys)
    return {"topologySpreadConstraints": [item for each in constraints for item in each["topologySpreadConstraints"]]}


def random_rules(rng, odds):
    affinity = {}
    for make, share in ((b.anti_affinity, 1), (b.affinity, 0.5)):
        affinity |= make(random_term(rng))["affinity"] if rng.random() < odds * share else {}
    return {"affinity": affinity} | (random_spread(rng) if rng.random() < odds else {})


def bound_claim(rng, cluster, name, nodes):
    """A claim with its volume, which reaches one node, one zone or all."""
    labels, mode = rng.choice(nodes)["metadata"]["labels"], rng.choice(("ReadWriteMany",) * 3 + ("ReadWriteOncePod",))
    key, volume = rng.choice((b.HOSTNAME, b.ZONE, b.ZONE, "")), f"{cluster.namespace}-{name}"
    on = {key: labels[key]} if key in labels else None
    claim = b.claim(name, mode=mode, volumeName=volume)
    claim["metadata"]["annotations"] = {"pv.kubernetes.io/bind-completed": "yes"}
    return [cluster.create(b.volume(volume, mode=mode, on=on)), cluster.create(claim)]


def fill(rng, cluster, case, *, preempting):
    """Creates one case's context, and returns it as stored."""
    cluster.create(b.namespace(case))
    nodes = [cluster.create(random_node(rng, case, f"{case}-{index}")) for index in range(rng.randint(2, 5))]
    context = [*nodes, *bound_claim(rng, cluster, "data", nodes), *bound_claim(rng, cluster, "held", nodes)]
    for node in generated.some(rng, [node["metadata"]["name"] for node in nodes], 0.3):
        drivers = [{"name": b.DRIVER, "nodeID": node, "allocatable": {"count": 1}}]
        context.append(cluster.create(b.manifest("storage.k8s.io/v1", "CSINode", node, spec={"drivers": drivers})))
    for index in range(rng.randint(8, 14) if preempting else rng.randrange(6)):
        fields = (b.anti_affinity(random_term(rng)) if rng.random() < 0.15 else {}) | (
            b.mounting("held") if not index else {}
        )
        fields |= {"priorityClassName": rng.choice(("low", "low", "usual", "high"))} if preempting else {}
        labels = {"app": rng.choice(("work", "db")), "rev": rng.choice("12")}
        node, cpu = rng.choice(nodes)["metadata"]["name"], rng.choice(("1", "2") if preempting else ("500m", "1"))
        pod = cluster.create(b.pod(f"other-{index}", labels=labels, requests={"cpu": cpu}, nodeName=node, **fields))
        status = running_status(pod) | {"startTime": f"2026-01-01T00:{index * 7 % 60:02}:00Z"}
        context.append(cluster.patch("Pod", f"other-{index}", {"status": status}, subresource="status"))
    if preempting and rng.random() < 0.5:
        cluster.create(
            b.manifest("policy/v1", "PodDisruptionBudget", "db", spec={"selector": {"matchLabels": {"app": "db"}}})
        )
        status = {"disruptionsAllowed": rng.randrange(2), "currentHealthy": 1, "desiredHealthy": 1, "expectedPods": 1}
        context.append(cluster.patch("PodDisruptionBudget", "db", {"status": status}, subresource="status"))
    return context


def random_job(rng, case, *, preempting):
    fields = random_rules(rng, 0.25 if preempting else 0.55)
    fields |= rng.choice(({}, {}, b.mounting("data"), b.mounting("held"))) if rng.random() < 0.6 else {}
    fields |= {"tolerations": [TOLERATION]} if rng.random() < 0.3 else {}
    fields |= {"priorityClassName": rng.choice(("usual", "high"))} if preempting else {}
    fields["nodeSelector"] = {"case": case} | ({"pool": "a"} if rng.random() < 0.25 else {})
    cpu = rng.choice((3, 4) if preempting else ("500m", 1, 2))
    job = b.job("work", parallelism=1 if preempting else REPLICAS, requests={"cpu": cpu}, **fields)
    job["spec"]["template"]["metadata"] = {"labels": {"app": "work", "rev": "2", "new": "yes"}}
    return job


def ask(folder, command, case, objects):
    path = folder / "case.json"
    path.write_text(json.dumps({"apiVersion": "v1", "kind": "List", "items": [*CLASSES, *objects]}))
    return plugin(command, "job/work", "-n", case, "-f", path, "-o", "json").json["items"][0]


def submit(cluster, job):
    """Creates the pods that the Job's controller would."""
    for index in range(job["spec"]["parallelism"]):
        template = job["spec"]["template"]
        cluster.create(
            b.manifest("v1", "Pod", f"work-{index}", labels=template["metadata"]["labels"], spec=template["spec"])
        )


def outcomes(cluster):
    """By namespace: how many new pods are bound, the node that one is nominated for, and the pods being deleted."""
    found = {}
    for pod in cluster.list("Pod"):
        metadata = pod["metadata"]
        bound, nominated, victims = found.get(metadata["namespace"], (0, None, []))
        if "new" in metadata["labels"]:
            assert pod["spec"].get("nodeName") or pod["status"].get("conditions"), "the scheduler has yet to try it"
            bound, nominated = bound + ("nodeName" in pod["spec"]), pod["status"].get("nominatedNodeName") or nominated
        elif "deletionTimestamp" in metadata:
            victims = sorted([*victims, f"{metadata['namespace']}/{metadata['name']}"])
        found[metadata["namespace"]] = bound, nominated, victims
    return found


def test_placements_and_preemptions_are_those_of_the_scheduler(cluster, tmp_path):
    rng, inputs, predicted, reasons = Random(f"{SEED}/placement"), {}, {}, set()
    cluster.apply(*CLASSES)
    for index in range(CASES):
        case, preempting = f"case-{index}", index % 3 == 2
        cluster.namespace = case
        inputs[case] = [
            *fill(rng, cluster, case, preempting=preempting),
            job := random_job(rng, case, preempting=preempting),
        ]
        status, next_pod = (
            ask(tmp_path, "inspect", case, inputs[case])["status"],
            ask(tmp_path, "fit", case, inputs[case])["podSets"][0]["nextPod"],
        )
        reasons.update(finding["reason"] for finding in status["findings"])
        if preempts := next_pod.get("preempts"):
            if preempting:
                predicted[case] = [(0, preempts["node"], preempts["pods"])]
        elif status["verdict"] == "Unknown":
            assert [finding["reason"] for finding in status["findings"]] == ["PlacementOrderMatters"]
        elif status["verdict"] != "Ok" and depends_on_order(job):
            predicted[case] = [
                (count, None, []) for count in range(bool(next_pod["nodes"]), REPLICAS if next_pod["nodes"] else 1)
            ]
        else:
            predicted[case] = [(status["podSets"][0]["placeable"], None, [])]
        submit(cluster, job)
    cluster.namespace = None
    cluster.plane.scheduler.start()

    def agrees():
        real = outcomes(cluster)
        wrong = [case for case, allowed in predicted.items() if real[case] not in allowed]
        assert not wrong, "\n".join(
            f"real: {real[case]}\nours: {predicted[case]}\n{json.dumps(inputs[case])}" for case in wrong
        )
        return True

    eventually(agrees, interval=0.5)
    consistently(agrees, duration=2)
    assert len(predicted) > 0.9 * CASES and reasons >= {"NoRoom", "NoNodeFits", "PreemptsOthers"}
    assert {allowed[0][0] for allowed in predicted.values()} > {0, 1, REPLICAS}


def depends_on_order(job):
    """Where it does, and no order places all, the report gives the count of one order."""
    spec = job["spec"]["template"]["spec"]
    rules = len(spec.get("topologySpreadConstraints", [])) + len(spec["affinity"])
    return rules > 1 or "podAffinity" in spec["affinity"]
