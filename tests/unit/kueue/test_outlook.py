"""What a report says of a queued workload. The recorded cases in tests/conformance cover quota and preemption."""

import pytest

import footprint
from footprint.kueue.records import LOCAL_QUEUE
from footprint.library import DocumentReader
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s
from tests.support import kueue as k
from tests.unit.kinds.support import lws, spark
from tests.unit.kueue.support import QUEUE, outlook, reasons, running, status, statuses, waiting

STORED = tuple(map(k.stored, QUEUE))


def test_the_message_names_the_queue_flavor_resource_and_shortfall():
    later, never = (status(*QUEUE, *running("other", 6), k.job(cpu=cpu)) for cpu in (5, 9))
    assert later["message"] == "it waits in ClusterQueue shared: it needs 5 cpu and flavor plain has 2 free, 3 short"
    assert never["message"] == (
        "ClusterQueue shared can never admit it: it needs 9 cpu and flavor plain has at most 8, 1 short"
    )


CHECKED = k.cluster_queue(admissionChecksStrategy={"admissionChecks": [{"name": "budget"}]})


def check(controller="example.com/budget", active="True"):
    state = {"conditions": [{"type": "Active", "status": active}]}
    return k.stored(b.manifest(k.API, "AdmissionCheck", "budget", spec={"controllerName": controller}, status=state))


@pytest.mark.parametrize(
    ("objects", "says"),
    [
        ([k.job(queue="typo")], "LocalQueue typo does not exist"),
        ([k.local_queue(stopPolicy="Hold")], "LocalQueue main is held"),
        ([k.local_queue(cluster_queue="gone")], "ClusterQueue gone, which does not exist"),
        ([k.cluster_queue(stopPolicy="HoldAndDrain")], "ClusterQueue shared is held"),
        ([k.cluster_queue(namespaceSelector=None)], "has no namespaceSelector"),
        ([k.cluster_queue(namespaceSelector={"matchLabels": {"a": "b"}}), b.namespace("default")], "does not match"),
        ([k.cluster_queue(quotas={"plain": {"cpu": 8}, "gone": {"cpu": 8}})], "ResourceFlavor gone does not exist"),
        ([k.cluster_queue(quotas={"plain": {"memory": 8}})], "no resource group covers cpu"),
        ([k.flavor(topologyName="gone"), k.stored(k.topology("other", "rack"))], "Topology gone"),
        ([k.flavor(nodeTaints=[{"key": "spot", "effect": "NoSchedule"}])], "taint spot:NoSchedule of flavor plain"),
        ([CHECKED, check(active="False")], "AdmissionCheck budget is not active"),
        ([k.cluster_queue(cohortName="a"), b.manifest(k.API, "Cohort", "a", spec={"parentName": "a"})], "a cycle"),
        ([k.job(priority="typo"), k.stored(k.priority_class("high", 1))], "WorkloadPriorityClass typo does not exist"),
        ([k.job(topology="rack")], "flavor plain has no topology"),
        (waiting("work", 1, active=False), "is deactivated"),
    ],
)
def test_a_misconfiguration_is_named(objects, says):
    others = (k.stored(k.flavor("spare")), k.stored(k.local_queue("spare")), k.stored(k.cluster_queue("spare")))
    report = status(*others, *QUEUE, k.job(), *objects)
    assert (outlook(report), report["verdict"]) == ("Never", "OverQuota")
    assert says in reasons(report)["NeverAdmitted"]


def test_what_the_files_leave_out_is_not_called_missing():
    for objects in ((), (k.local_queue(),), (k.local_queue("other"),)):
        report = status(*objects, k.job())
        assert (outlook(report), report["verdict"], report["findings"]) == (None, "Ok", [])
    report = status(k.local_queue(), k.cluster_queue(), k.job())
    assert (report["verdict"], "ResourceFlavor plain is not in the input" in report["message"]) == ("Unknown", True)


def test_without_access_to_the_queues_it_says_so():
    cluster = new_cluster(Settings())
    cluster.set_access(LOCAL_QUEUE, "", "forbidden")
    for _, record in DocumentReader(cluster.catalog, "default").read([*waiting("work", 1), *running("other", 1)]):
        cluster.put(record)
    other, work = (report.status for report in s.all_reports(cluster)[:2])
    assert (other.verdict, work.verdict, work.kueue.outlook) == ("Ok", "Unknown", None)
    assert "localqueues.kueue.x-k8s.io is forbidden" in work.message


def test_v1beta1_has_its_own_field_names():
    def old(obj):
        return obj | {"apiVersion": "kueue.x-k8s.io/v1beta1"}

    queues = [
        old(k.cluster_queue(name, cohort="all", flavorFungibility={"whenCanBorrow": "Borrow"}))
        for name in ("shared", "peer")
    ]
    assert outlook(status(k.flavor(), k.local_queue(), *queues, k.job(cpu=12))) == "Now"
    mixed_up = status(k.flavor(), k.local_queue(), k.cluster_queue(cohort="all"), k.job())
    assert (mixed_up["verdict"], "is called `cohortName`" in mixed_up["message"]) == ("Unknown", True)


def test_each_gets_only_what_those_ahead_of_it_leave():
    found = statuses(
        *QUEUE, *waiting("new", 5, day=2), *waiting("old", 5), k.job("first", cpu=3), k.job("second", cpu=3)
    )
    assert {name: outlook(report) for name, report in found.items()} == {
        "old": "Now",
        "new": "Later",
        "first": "Now",
        "second": "Later",
    }


def test_nothing_of_another_namespace_is_named():
    theirs = k.with_metadata(k.local_queue(), namespace="secret")
    strict = k.cluster_queue(queueingStrategy="StrictFIFO")
    behind = status(*QUEUE, strict, theirs, *waiting("hidden", 9, "secret"), k.job())
    assert "behind a workload of another namespace" in behind["message"]
    preempting = k.cluster_queue(preemption={"withinClusterQueue": "LowerPriority"})
    victims = (*running("hidden", 4, "secret"), *running("ours", 4))
    preempts = status(*QUEUE, preempting, *victims, k.priority_class("high", 5), k.job(cpu=8, priority="high"))
    assert reasons(preempts)["PreemptsWorkloads"].endswith("preempting Job ours and 1 workload in another namespace")
    assert not any(word in str(report) for report in (behind, preempts) for word in ("secret", "hidden"))


def test_kueues_own_word_is_quoted_where_our_rules_do_not_explain_it():
    report = status(*QUEUE, *waiting("work", 1, refusal="waiting for all admitted workloads to be in PodsReady"))
    assert (report["verdict"], "PodsReady" in reasons(report)["QuotaNotReserved"]) == ("Unknown", True)
    assert list(reasons(status(*QUEUE, *running("other", 8), *waiting("work", 1, refusal="no")))) == ["WaitingInQueue"]


def test_partial_admission_is_judged_at_the_admitted_count():
    work = k.with_metadata(k.job(pods=6, cpu=2), annotations={f"{k.PREFIX}job-min-parallelism": "2"})
    report = status(*QUEUE, b.node("a", cpu=8), work)
    assert (report["verdict"], report["kueue"]["assignments"][0]["count"]) == ("Ok", 4)
    assert "4 of its 6 pods" in reasons(report)["PartiallyAdmitted"]


def test_what_cannot_be_seen_is_said():
    checked = status(*QUEUE, CHECKED, check(), k.job())
    assert (outlook(checked), "AdmissionCheck budget" in reasons(checked)["AdmissionUndecided"]) == ("Now", True)


def test_nodes_that_an_admission_check_provides_need_not_exist():
    report = status(*QUEUE, CHECKED, check(f"{k.PREFIX}provisioning-request"), b.node("a", cpu=1), k.job(cpu=4))
    assert (report["verdict"], report["conditions"][-1]["status"]) == ("Ok", "Unknown")


def test_undeclared_resources_can_be_ignored():
    config = {"kind": "Configuration", "resources": {"quotaCheckStrategy": "IgnoreUndeclared"}}
    work = k.queued(b.job("work", requests={"cpu": 1, "memory": "1Gi"}))
    assert outlook(status(*QUEUE, work)) == "Never"
    assert status(*QUEUE, work, kueue_config=config)["kueue"]["assignments"][0]["flavors"] == {"cpu": "plain"}


def test_a_deployment_is_admitted_pod_by_pod_and_a_leader_worker_set_replica_by_replica():
    two = (k.flavor("spare"), k.cluster_queue(quotas={"plain": {"cpu": 8}, "spare": {"cpu": 4}}))
    report = status(*QUEUE, *two, k.queued(b.deployment("work", replicas=3, requests={"cpu": 4})))
    assert [(item["count"], item["flavors"]["cpu"]) for item in report["kueue"]["assignments"]] == [
        (2, "plain"),
        (1, "spare"),
    ]
    assert status(*QUEUE, k.queued(lws(3, 2)))["message"].startswith("1 of its 3 Workloads wait")
    assert outlook(status(*QUEUE, k.queued(b.stateful_set("work", replicas=3, requests={"cpu": 4})))) == "Never"


def test_a_cron_job_is_queued_by_its_job_template():
    work = b.cron_job("work", requests={"cpu": 9})
    work["spec"]["jobTemplate"]["metadata"] = {"labels": {f"{k.PREFIX}queue-name": "main"}}
    assert outlook(status(*QUEUE, work)) == "Never"


def test_kueue_refuses_a_spark_size_in_kubernetes_units():
    queue = (
        *QUEUE,
        k.cluster_queue(quotas={"plain": {"cpu": 8, "memory": "8Gi"}}),
        k.queued(spark({"memory": "512Mi"})),
    )
    assert "cannot read the size 512Mi" in status(*queue)["message"]
    assert outlook(status(*queue, kueue_version="0.19.5")) == "Now"


def test_a_cluster_queues_status_stands_in_for_workloads_that_are_not_known():
    reserved = [{"name": "plain", "resources": [{"name": "cpu", "total": "7"}]}]
    queue = k.cluster_queue() | {"status": {"reservingWorkloads": 2, "flavorsReservation": reserved}}
    assert "has 1 free" in status(k.flavor(), k.local_queue(), queue, k.job(cpu=2))["message"]


def test_one_admission_changes_few_waiting_reports():
    line = [obj for day in range(1, 29) for obj in waiting(f"job-{day}", 5, day=day)]
    before, after = (statuses(*QUEUE, b.node("a", cpu=8), *running("other", cpu), *line) for cpu in (4, 6))
    assert [name for name in before if before[name] != after[name]] == ["job-1", "other"]
    assert after["job-2"]["message"].endswith("others are ahead of it, and it needs cpu 5 of flavor plain")


def test_a_namespace_tells_running_from_queued():
    objects = [*QUEUE, *running("other", 6), b.pod("plain", requests={"cpu": 1}), k.job(cpu=5), k.job("big", cpu=9)]
    report = footprint.inspect(objects)[-1].status
    assert (report.requests, report.blocked) == ({"cpu": "21"}, 1)
    assert (report.running.workloads, report.running.requests) == (2, {"cpu": "7"})
    assert (report.queued.workloads, report.queued.reserved) == (2, {"cpu": "14"})


def test_a_resource_quota_that_others_will_free_is_no_error():
    quota = b.quota(hard={"requests.cpu": 8}) | {
        "status": {"hard": {"requests.cpu": "8"}, "used": {"requests.cpu": "6"}}
    }
    assert list(reasons(status(*QUEUE, quota, *running("other", 6), k.job(cpu=5)))) == ["WaitingInQueue"]


LIMITED = (b.limit_range(defaultRequest={"cpu": "500m"}), b.job("work", limits={"cpu": 4}))


@pytest.mark.parametrize(
    ("namespace", "image", "cpu"),
    [
        ("kueue-system", "registry.k8s.io/kueue/kueue:v0.19.2", "500m"),
        ("kueue-system", "mirror.example:5000/kueue:v0.18.6@sha256:0f", "500m"),
        ("kueue-system", "registry.k8s.io/kueue/kueue:v0.19.3", "4"),
        ("kueue-system", "registry.k8s.io/kueue/kueue:main", "4"),
        ("tenant", "registry.k8s.io/kueue/kueue:v0.19.2", "4"),
    ],
)
def test_the_version_is_read_from_kueues_image(namespace, image, cpu):
    manager = k.with_metadata(b.deployment("manager", b.container() | {"image": image}), namespace=namespace)
    assert status(*LIMITED, manager)["requests"] == {"cpu": cpu}
    assert status(*LIMITED, manager, kueue_version="0.20.0")["requests"] == {"cpu": "4"}
    assert status(*LIMITED, manager, kueue_defaulting="limits-first")["requests"] == {"cpu": "4"}


def test_a_workloads_charge_says_nothing_of_the_order_of_defaults():
    """A tenant can write a Workload, and must not change the figures of others by it."""
    job = k.stored(k.queued(b.job("a", limits={"cpu": 2})))
    assert status(k.admitted(k.workload(job), {"cpu": "500m"}), *LIMITED)["requests"] == {"cpu": "4"}


def test_a_cluster_that_serves_only_v1beta1_has_an_older_kueue():
    assert status(*LIMITED, STORED[1] | {"apiVersion": "kueue.x-k8s.io/v1beta1"})["requests"] == {"cpu": "500m"}
