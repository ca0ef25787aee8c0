"""One namespace's objects cost others a bounded amount of work, and show their owner nothing of other namespaces."""

import msgspec
import pytest

from footprint.core.effort import OPERATOR_BUDGET, Effort, TooMuchWork
from footprint.report.reporter import Reporter
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s
from tests.support import hostile

NODES = [b.node(f"n{index}", cpu=64, labels={b.ZONE: f"z{index % 3}"}) for index in range(100)]
CLASS = b.storage_class("disk", default=True)


def evaluated(*objects, budget=OPERATOR_BUDGET):
    """The status of the workload named `work`, and what it read. The cluster must be left as it was."""
    cluster = new_cluster(Settings())
    s.put(cluster, *objects)
    reporter = Reporter(cluster, budget)
    (key,) = (key for key in cluster.namespace("default").tops if key.name == "work")
    before = [reporter.node(name) for name in cluster.nodes]
    evaluation = reporter.workload(key)
    assert [reporter.node(name) for name in cluster.nodes] == before
    return msgspec.json.decode(msgspec.json.encode(evaluation.report.status)), evaluation.topics


def elsewhere(obj):
    return obj | {"metadata": obj["metadata"] | {"namespace": "other"}}


def test_an_inner_budget_is_part_of_the_outer_unless_it_is_apart():
    effort = Effort()
    effort.spend(10**12)
    with effort.limited(10):
        with effort.apart(100):
            effort.spend(100)
        with effort.limited(100):
            effort.spend(6)
        with pytest.raises(TooMuchWork), effort.limited(100):
            effort.spend(5)
        with pytest.raises(TooMuchWork):
            effort.spend(0)
    effort.spend(10**12)


@pytest.mark.parametrize("claims", [10, 30])
def test_an_evaluation_that_runs_out_is_unknown_and_keeps_its_figures(claims):
    status, topics = evaluated(*NODES, CLASS, *hostile.growing_stateful_set("work", claims, 10_000))

    assert status["verdict"] == "Unknown"
    s.assert_finding(status, "TooMuchWork", "not judged in full")
    assert (status["reserved"], status["podSets"][0]["placeable"]) == ({"cpu": "10m"}, 1)
    assert len(topics) < 100


def test_the_same_set_gets_its_answer_where_the_nodes_run_out_first():
    status, _ = evaluated(b.node("a", cpu="200m"), CLASS, *hostile.growing_stateful_set("work", 30, 10_000))
    assert (status["verdict"], status["autoscaling"]["reachableReplicas"]) == ("Ok", 20)


@pytest.mark.parametrize("budget", [0, 100, 300, 1000, 3000])
def test_wherever_the_budget_ends_no_condition_claims_more_than_was_checked(budget):
    container = b.container(requests={"cpu": "40"}, env=[b.downward_env("HEAP", "limits.memory")])
    work = b.stateful_set("work", container, replicas=101, **b.spread(app="work"))
    assert evaluated(*NODES, work)[0]["verdict"] == "NoRoom"

    status, _ = evaluated(*NODES, work, budget=budget)

    assert (status["verdict"], status["reserved"]) == ("Unknown", {"cpu": "4040"})
    assert s.conditions(status)["Schedulable"] == "Unknown" and "placeable" not in status["podSets"][0]
    assert evaluated(*NODES, work, b.quota(hard={"pods": 5}), budget=budget)[0]["verdict"] == "OverQuota"


def test_a_large_deployment_that_only_resources_bind_is_judged_within_the_budget():
    work = b.deployment("work", replicas=2000, requests={"cpu": "2"})
    running = s.replicas(work, *(f"n{index % 100}" for index in range(2000)))
    assert evaluated(*NODES, *running, b.pod_autoscaler("work", 1, 3100))[0]["findings"] == []


@pytest.mark.parametrize(("cpu", "reasons"), [(4, []), (1, ["RolloutBlocked"])])
def test_old_pods_that_leave_no_room_still_stall_an_update(cpu, reasons):
    work = b.deployment("work", replicas=2, requests={"cpu": "2"})
    status, _ = evaluated(b.node("a", cpu=cpu), b.node("b", cpu=2), *s.replicas(work, "a", "a"))
    assert list(s.findings(status)) == reasons


def test_claims_of_any_ordinal_tie_their_pod():
    work, _ = hostile.growing_stateful_set("work", 1, 1)
    work["spec"] |= {"replicas": 2, "ordinals": {"start": 50_000}}
    far = [s.bound_claim(f"data-0-work-{number}", on={b.ZONE: "gone"}) for number in (49_999, 50_001, 50_002)]

    assert s.pod_set(NODES[0], CLASS, work, *far[0], *far[2])["placeable"] == 2
    assert s.pod_set(NODES[0], CLASS, work, *far[1])["placeable"] == 1


def test_terms_on_keys_that_no_node_has_cost_nothing():
    repelling = elsewhere(s.running("p", node="n0", **hostile.repelling_everything(f"k{n}" for n in range(2000))))
    assert evaluated(NODES[0], repelling, b.job("work"), budget=200)[0]["verdict"] == "Ok"
    assert evaluated(b.node("n0", labels={"k7": "x"}), repelling, b.job("work"), budget=400)[0]["verdict"] == "NoRoom"


def test_terms_on_real_keys_are_judged_within_the_budget():
    objects = (NODES[0], s.running("p", node="n0", **hostile.repelling_everything([b.ZONE] * 2000)), b.job("work"))
    assert evaluated(*objects)[0]["verdict"] == "NoRoom"
    assert evaluated(*objects, budget=1000)[0]["verdict"] == "Unknown"


def test_a_pod_may_have_many_terms_of_its_own():
    work = b.job("work", **b.anti_affinity(*(b.pod_term(app=str(index)) for index in range(100))))
    assert s.status(b.node("a"), work, s.running("p", labels={"app": "99"}))["verdict"] == "NoRoom"


CROSS = {"scopeSelector": {"matchExpressions": [{"scopeName": "CrossNamespacePodAffinity", "operator": "Exists"}]}}
HIGH = {"scopeSelector": {"matchExpressions": [{"scopeName": "PriorityClass", "operator": "In", "values": ["high"]}]}}
TERM = b.pod_term(secret="yes", fields={"namespaces": ["other"]})
PORT = b.container(ports=[{"containerPort": 80, "hostPort": 80}])
BASELINE = b.namespace("default", labels={"pod-security.kubernetes.io/enforce": "baseline"})
PROBES = {
    "affinity": (b.job("work", **b.affinity(TERM)), b.quota(hard={"pods": 0}, **CROSS)),
    "anti-affinity": (b.job("work", **b.anti_affinity(TERM)), b.quota(hard={"pods": 0}, **CROSS)),
    "no request": (b.job("work", **b.affinity(TERM)), b.quota(hard={"requests.cpu": 0}, **CROSS)),
    "host port": (b.job("work", PORT), BASELINE),
    "preemption": (b.job("work", requests={"cpu": 16}, priorityClassName="high"), b.quota(hard={"pods": 0}, **HIGH)),
}


@pytest.mark.parametrize(("work", "ban"), PROBES.values(), ids=PROBES)
def test_a_pod_that_would_be_refused_learns_nothing_of_other_namespaces(work, ban):
    def told(*others):
        secret = s.running("p", PORT | {"resources": {"requests": {"cpu": "1"}}}, labels={"secret": "yes"}, priority=0)
        plain = s.running("p", requests={"cpu": "1"}, priority=5000)
        return [
            s.status(b.node("a"), b.priority_class("high"), work, elsewhere(pod), *others) for pod in (secret, plain)
        ]

    first, second = told()
    assert first != second
    first, second = told(ban)
    assert first == second and first["verdict"] in ("OverQuota", "Rejected")


def test_a_quota_that_only_bounds_such_pods_hides_nothing():
    status = s.status(b.node("a"), PROBES["affinity"][0], b.quota(hard={"pods": 1}, **CROSS))
    assert s.outcome(status)[0] == "NoRoom"
