"""What Kueue takes over, holds back and refuses."""

import pytest

from tests.support import builders as b
from tests.support import kueue as k
from tests.unit.kueue.support import QUEUE, configuration, outlook, reasons, running, status, statuses, waiting

DEFAULT = (*QUEUE, k.local_queue("default"))
BIG = {"requests": {"cpu": 9}}


@pytest.mark.parametrize("build", [b.job, b.cron_job, b.deployment, b.stateful_set, b.pod])
def test_every_kind_goes_to_the_default_queue_except_in_the_spared_namespaces(build):
    assert outlook(status(*DEFAULT, build("work", **BIG))) == "Never"
    spared = (k.with_metadata(obj, namespace="kube-system") for obj in (k.local_queue("default"), build("work", **BIG)))
    assert "kueue" not in status(*QUEUE, *spared)


def test_workloads_in_the_default_queue_share_its_quota():
    found = statuses(
        *DEFAULT, b.deployment("first", replicas=2, requests={"cpu": 3}), b.job("work", requests={"cpu": 3})
    )
    assert (outlook(found["first"]), outlook(found["work"])) == ("Now", "Later")


def test_only_enabled_integrations_take_workloads_over():
    only_jobs = configuration(integrations={"frameworks": ["batch/job"]})
    assert "kueue" not in status(*DEFAULT, b.deployment("work", **BIG), kueue_config=only_jobs)
    assert "kueue" not in status(*DEFAULT, b.deployment("work", **BIG), kueue_version="0.15")
    only_pods = configuration(integrations={"frameworks": ["pod"]})
    assert "batch/job is not among Kueue's integrations" in status(*QUEUE, k.job(), kueue_config=only_pods)["message"]
    by_pods = status(*DEFAULT, b.stateful_set("work", replicas=3, requests={"cpu": 4}), kueue_config=only_pods)
    assert by_pods["message"].startswith("1 of its 3 Workloads wait")


def test_a_job_with_no_queue_is_held_only_in_managed_namespaces():
    config = configuration(manageJobsWithoutQueueName=True, managedJobsNamespaceSelector={"matchLabels": {"a": "b"}})
    managed = k.with_metadata(b.namespace("default"), labels={"a": "b"})
    assert "it names no queue" in status(managed, b.job("work"), kueue_config=config)["message"]
    assert status(b.namespace("default"), b.job("work"), kueue_config=config)["verdict"] == "Ok"
    assert status(b.job("work"), kueue_config=config)["verdict"] == "Unknown"
    assert (
        "leaves out this namespace" in status(*QUEUE, b.namespace("default"), k.job(), kueue_config=config)["message"]
    )


def test_the_default_priority_class_needs_0_20():
    preempting = k.cluster_queue(preemption={"withinClusterQueue": "LowerPriority"})
    objects = (*QUEUE, preempting, k.priority_class("default", 100), *running("other", 8, priority=10), k.job())
    assert [outlook(status(*objects, kueue_version=version)) for version in ("0.19", "0.20")] == [
        "Later",
        "ByPreemption",
    ]


GATED = {f"{k.PREFIX}admission-gated-by": "example.com/approval"}


@pytest.mark.parametrize(
    ("change", "says"),
    [
        (lambda obj: k.with_metadata(obj, annotations=GATED), "until example.com/approval lifts that"),
        (
            lambda obj: (
                obj | {"status": {"conditions": [{"type": "QuotaReserved", "status": "False", "reason": "OnHold"}]}}
            ),
            "on hold",
        ),
        (
            lambda obj: obj | {"status": {"conditions": [{"type": "WaitingForReplacementPods", "status": "True"}]}},
            "replaced",
        ),
    ],
)
def test_a_workload_that_is_out_of_the_queue_takes_no_quota(change, says):
    job, kueue_workload = waiting("work", 8)
    found = statuses(*QUEUE, job, change(kueue_workload), k.job("behind", cpu=8))
    assert (outlook(found["work"]), outlook(found["behind"])) == ("Later", "Now")
    assert says in found["work"]["message"]


def test_a_gate_on_a_manifest_holds_from_0_19():
    work = k.with_metadata(k.job(), annotations=GATED)
    assert [outlook(status(*QUEUE, work, kueue_version=version)) for version in ("0.18", "0.19")] == ["Now", "Later"]


@pytest.mark.parametrize(("pods", "others", "expected"), [(8, 0, "Now"), (7, 2, "Later"), (9, 0, "Never")])
def test_an_elastic_job_needs_only_what_it_adds_and_keeps_its_flavor(pods, others, expected):
    def elastic(count):
        return k.with_metadata(k.stored(k.job(pods=count)), annotations={f"{k.PREFIX}elastic-job": "true"})

    two = (k.flavor("spare"), k.cluster_queue(quotas={"plain": {"cpu": 8}, "spare": {"cpu": 99}}))
    objects = (*QUEUE, *two, *running("other", others), elastic(pods), k.admitted(k.workload(elastic(4)), {"cpu": 4}))
    replacement = {f"{k.PREFIX}workload-slice-replacement-for": "default/job-work"}
    next_slice = k.with_metadata(k.workload(elastic(pods)), name="next", annotations=replacement)
    for report in (status(*objects), status(*objects, next_slice)):
        assert outlook(report) == expected
        assert [item["count"] for item in report["kueue"].get("assignments", ())] == [pods] * (expected == "Now")


@pytest.mark.parametrize(
    ("annotations", "says"),
    [
        ({"slice-required-topology": "rack"}, "must be set together"),
        ({"slice-size": "2"}, "must be set together"),
        ({"slice-required-topology": "rack", "slice-size": "5"}, "above the 4 pods"),
        ({"slice-required-topology": "rack", "slice-size": "0"}, "at least 1"),
        ({"required-topology": "rack", "preferred-topology": "rack"}, "exclude each other"),
        ({"group-name": "all"}, "needs a required or preferred topology"),
        ({"slice-required-topology-constraints": '[{"topology":"a","size":4},{"topology":"b","size":3}]'}, "divide"),
    ],
)
def test_topology_annotations_that_the_webhook_refuses(annotations, says):
    work = k.job(pods=4)
    work["spec"]["template"]["metadata"] = {
        "annotations": {f"{k.PREFIX}podset-{key}": value for key, value in annotations.items()}
    }
    report = status(work)
    assert (report["verdict"], says in reasons(report)["RefusedByKueue"]) == ("Rejected", True)


def test_a_queued_ray_service_must_be_elastic_or_upgrade_in_place():
    def service(**spec):
        head = {"headGroupSpec": {"template": {"spec": {"containers": [b.container()]}}}}
        return k.queued(b.manifest("ray.io/v1", "RayService", "work", spec={"rayClusterConfig": head, **spec}))

    elastic = k.with_metadata(service(), annotations={f"{k.PREFIX}elastic-job": "true"})
    assert [status(work)["verdict"] for work in (service(), service(upgradeStrategy={"type": "None"}), elastic)] == [
        "Rejected",
        "Ok",
        "Ok",
    ]
    assert status(service(), kueue_version="0.19")["verdict"] == "Ok"


@pytest.mark.parametrize(
    ("rules", "says"),
    [
        ([{"name": "multikueue"}, {"name": "again"}], "again is its second MultiKueue check"),
        ([{"name": "multikueue", "onFlavors": ["plain"]}], "skips a flavor"),
        ([{"name": "multikueue"}, {"name": "provisioning"}], "a provisioning check beside multikueue"),
    ],
)
def test_multikueue_checks_that_make_a_queue_inactive(rules, says):
    controllers = {"multikueue": "multikueue", "again": "multikueue", "provisioning": "provisioning-request"}
    checks = (
        b.manifest(k.API, "AdmissionCheck", name, spec={"controllerName": k.PREFIX + by})
        for name, by in controllers.items()
    )
    queue = k.cluster_queue(
        quotas={"plain": {"cpu": 8}, "spare": {"cpu": 8}}, admissionChecksStrategy={"admissionChecks": rules}
    )
    assert says in status(*QUEUE, k.flavor("spare"), queue, *checks, k.job())["message"]
