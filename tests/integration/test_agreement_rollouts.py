"""Generated Deployments, against whether the real controller-manager and scheduler finish their rollouts."""

import json
from random import Random

import pytest

from tests.support import builders as b
from tests.support import generated
from tests.support.generated import SCALE, SEED
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(crds=(), scheduler=True, controllers=True, fake_kubelet=True)

CASES = 30 * SCALE
KINDS = ("Node", "Pod", "ReplicaSet", "Deployment")


def random_case(rng, case):
    """Nodes, and a Deployment before and after its update. The nodes are of one size, so chance decides little."""
    cpu, count, zones = rng.choice((2, 3, 4)), rng.randint(1, 4), rng.choice(("a", "ab", "abc"))
    nodes = [
        b.node(f"{case}-{index}", cpu=cpu, labels={"case": case, b.ZONE: f"{case}-{zones[index % len(zones)]}"})
        for index in range(count)
    ]
    by_revision = rng.choice(({}, {}, {"matchLabelKeys": ["pod-template-hash"]}))
    fields = rng.choice(
        (
            {},
            b.anti_affinity(b.pod_term(rng.choice((b.HOSTNAME, b.ZONE)), app="work", fields=by_revision)),
            b.spread(rng.choice((b.HOSTNAME, b.ZONE)), app="work", fields=by_revision),
        )
    )
    ports = [{"containerPort": 80, "hostPort": 80}] if rng.random() < 0.25 else []
    surge, unavailable = rng.choice(((1, 0), (1, 0), ("25%", "25%"), (0, 1), (1, 1), ("100%", 0)))
    spec = {"strategy": {"rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}}}
    replicas, before = rng.choice((count, count, max(count - 1, 1), count + 1)), rng.choice((1, 2))
    versions = (
        b.deployment(
            "work",
            b.container(requests={"cpu": size}, ports=ports, args=[str(number)]),
            replicas=replicas,
            spec=spec,
            nodeSelector={"case": case},
            **fields,
        )
        for number, size in enumerate((before, rng.choice((before, before, 2))))
    )
    return nodes, *versions


def stored_by_case(cluster):
    objects = {}
    for obj in (obj for kind in KINDS for obj in cluster.list(kind)):
        metadata = obj["metadata"]
        objects.setdefault(metadata.get("namespace") or metadata["labels"]["case"], []).append(obj)
    return objects


def is_complete(deployment):
    status, wanted = deployment["status"], deployment["spec"]["replicas"]
    counts = [status.get(name) for name in ("replicas", "updatedReplicas", "availableReplicas")]
    return status.get("observedGeneration") == deployment["metadata"]["generation"] and counts == [wanted] * 3


def complete(cluster):
    return {item["metadata"]["namespace"] for item in cluster.list("Deployment") if is_complete(item)}


def test_a_rollout_stalls_exactly_when_we_said_that_it_would(cluster):
    rng, updates = Random(f"{SEED}/rollouts"), {}
    while len(updates) < CASES:
        nodes, first, second = random_case(rng, case := f"case-{len(updates)}")
        if generated.predict([*nodes, first], case)["verdict"] == "Ok":
            ns = cluster.new_namespace(case)
            for obj in (*nodes, first):
                ns.create(obj)
            updates[case] = ns, second
    eventually(lambda: complete(cluster), set(updates), interval=0.5)

    def update(paused):
        for ns, second in updates.values():
            ns.patch("Deployment", "work", {"spec": second["spec"] | {"paused": paused}})

    update(paused=True)
    before = stored_by_case(cluster)
    blocked = {case for case in updates if generated.predict(before[case], case)["rollout"]["blocked"]}
    assert CASES / 6 < len(blocked) < CASES * 5 / 6
    update(paused=False)

    def agrees():
        done, now = complete(cluster), stored_by_case(cluster)
        wrong = [case for case in updates if (case in done) == (case in blocked)]
        assert not wrong, "\n".join(f"{case}, blocked: {case in blocked}\n{json.dumps(now[case])}" for case in wrong)
        # Now that each has stalled or finished, the verdict says so, in our own words.
        verdicts = {case: generated.predict(now[case], case)["verdict"] for case in updates}
        assert verdicts == {case: "NoRoom" if case in blocked else "Ok" for case in updates}
        return True

    eventually(agrees, interval=1)
    consistently(agrees, duration=3)
