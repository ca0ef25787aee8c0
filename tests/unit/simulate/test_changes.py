"""What a change does to the workloads that run: harm to others, the three-way merge, and a rolling upgrade."""

import json

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.plugin import plugin, saved

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def running(name, *nodes, cpu=1, namespace="default", **fields):
    owner = s.stored(b.deployment(name, replicas=len(nodes), requests={"cpu": cpu}, **fields), namespace=namespace)
    pods = [s.running(f"{name}-{n}", node=node, owner=owner, requests={"cpu": cpu}) for n, node in enumerate(nodes)]
    for pod in pods:
        pod["metadata"] |= {"namespace": namespace, "labels": {"app": name}}
    return [owner, *pods]


def new_reasons(result):
    return {
        item["workloadRef"]["name"]: {each["reason"] for each in item["newFindings"]} for item in result.json["items"]
    }


@pytest.mark.parametrize(
    ("spare", "status", "harm"), [(1, 1, {"Preempted", "LosesPods", "NoRoom"}), (3, 0, {"Preempted"})]
)
def test_harm_in_another_namespace_is_shown_by_every_command(tmp_path, spare, status, harm):
    nodes = b.node("a", cpu=4), b.node("b", cpu=spare)
    high = s.stored(b.manifest("scheduling.k8s.io/v1", "PriorityClass", "high") | {"value": 10})
    dump = saved(
        tmp_path, *nodes, high, *running("db", "a", cpu=3, namespace="data", spec={"strategy": {"type": "Recreate"}})
    )
    new = saved(tmp_path, b.job("urgent", requests={"cpu": 4}, priorityClassName="high"))
    (empty := tmp_path / "empty.yaml").touch()
    for argv in (["what-if", "-f", new], ["diff", empty, new]):
        result = plugin(*argv, "-n", "default", "--against", dump, "-o", "json")
        assert (result.status, new_reasons(result)) == (status, {"db": harm, "urgent": {"PreemptsOthers"}})
    result = plugin("inspect", "-f", new, "-n", "default", "--against", dump, "-o", "json")
    assert (result.status, set(s.findings(result.statuses["deployment-db"]))) == (status, harm)


def test_deleted_pods_go_back_to_the_node_that_they_have_emptied(tmp_path):
    waiting = s.stored(b.job("big", requests={"cpu": 4}, nodeSelector={b.HOSTNAME: "a"}))
    dump = saved(tmp_path, b.node("a", cpu=4), b.node("b", cpu=1), *running("web", "a", "a", cpu=2), waiting)
    result = plugin("what-if", "--delete", "pod/web-0", "--delete", "pod/web-1", "--against", dump, "-o", "json")
    assert all(
        item["after"]["verdict"] != "Ok" for item in result.json["items"] if item["workloadRef"]["name"] == "big"
    )


def applied_before(manifest, **live_pod_fields):
    live = s.stored(json.loads(json.dumps(manifest)), annotations={LAST_APPLIED: json.dumps(manifest)})
    live["spec"]["template"]["spec"] |= live_pod_fields
    return live


def test_a_patched_field_stays_and_a_dropped_one_goes():
    nodes, selector = [b.node("a", labels={"pool": "general"})], {"nodeSelector": {"pool": "gpu"}}
    plain = b.deployment("work", requests={"cpu": 1})
    assert s.status(*nodes, applied_before(plain, **selector), plain)["verdict"] == "NoNodeFits"
    assert (
        s.status(*nodes, applied_before(b.deployment("work", requests={"cpu": 1}, **selector)), plain)["verdict"]
        == "Ok"
    )


def test_a_patched_request_stays_beside_those_of_the_manifest():
    plain = b.deployment("work", requests={"cpu": 1})
    live = applied_before(plain)
    live["spec"]["template"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = "1Gi"
    assert s.status(live, b.deployment("work", requests={"cpu": 2}))["reserved"] == {"cpu": "2", "memory": "1Gi"}


@pytest.mark.parametrize(("surge", "blocked"), [(0, ["step 1 of 2, node a"]), (1, [])])
def test_a_rolling_upgrade_names_the_first_step_that_blocks(tmp_path, surge, blocked):
    spec = {"selector": {"matchLabels": {"app": "web"}}, "maxUnavailable": 1}
    budget = b.manifest("policy/v1", "PodDisruptionBudget", "web", spec=spec)
    web = running("web", "a", "a", "b", "b", cpu=2)
    web[0]["spec"]["template"]["metadata"] = {"labels": {"app": "web"}}
    dump = saved(tmp_path, b.node("a", cpu=4), b.node("b", cpu=4), *web, budget)
    result = plugin("what-if", "--remove-node", "a,b", "--rolling", "--surge", surge, "--against", dump, "-o", "json")
    findings = [each for item in result.json["items"] for each in item["newFindings"]]
    assert [each["message"].partition(":")[0] for each in findings if each["reason"] == "DrainBlocked"] == blocked
    assert result.status == len(blocked)


def test_an_outage_tells_who_loses_every_pod(tmp_path):
    dump = saved(
        tmp_path, b.node("a", cpu=4), b.node("b", cpu=2), *running("one", "a", cpu=2), *running("two", "a", "b", cpu=2)
    )

    def left(*flags):
        lost_a = plugin("outage", *flags, "--against", dump, "-o", "json").json["items"][0]
        return {each["name"]: each["podsLeft"] for each in lost_a["stranded"]}

    assert left() == {"one": 0, "two": 1}
    assert left("--only-down") == {"one": 0}
