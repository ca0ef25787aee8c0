"""Quotas on storage and on numbers of objects. The integration tests hold the rules against the real programs."""

import pytest

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

FAST = "fast.storageclass.storage.k8s.io"


def database(name="work", replicas=3, **claim):
    return b.stateful_set(
        name, replicas=replicas, spec={"volumeClaimTemplates": [b.claim("data", size="10Gi", **claim)]}
    )


def refused(*objects):
    return [item["message"] for item in s.namespace_status(*objects)["findings"] if item["reason"] == "QuotaExceeded"]


@pytest.mark.parametrize(
    ("hard", "claim", "allows"),
    [
        ({"requests.storage": "25Gi"}, {}, 2),
        ({"persistentvolumeclaims": 1}, {}, 1),
        ({"count/persistentvolumeclaims": 2}, {}, 2),
        ({f"{FAST}/requests.storage": "10Gi"}, {}, 1),
        ({f"{FAST}/persistentvolumeclaims": 0}, {"storageClassName": "fast"}, 0),
        ({f"{FAST}/persistentvolumeclaims": 0}, {"storageClassName": "slow"}, 3),
        ({f"{FAST}/persistentvolumeclaims": 0}, {"storageClassName": ""}, 3),
    ],
)
def test_claim_templates_count_under_their_class_or_the_default(hard, claim, allows):
    status = s.status(database(**claim), b.storage_class("fast", default=True), b.quota(hard=hard))
    assert (status["podSets"][0]["quotaAllows"], status["verdict"]) == (allows, "Ok" if allows == 3 else "OverQuota")


def test_a_claim_left_by_an_earlier_pod_is_counted_once():
    left = s.stored(b.claim("data-work-1", size="10Gi"))
    assert s.status(database(), left, b.quota(hard={"requests.storage": "30Gi"}))["verdict"] == "Ok"
    assert s.status(database(), left, b.quota(hard={"requests.storage": "29Gi"}))["verdict"] == "OverQuota"


def test_ephemeral_volumes_count_for_each_pod():
    volume = {"name": "scratch", "ephemeral": {"volumeClaimTemplate": {"spec": b.claim("x", size="4Gi")["spec"]}}}
    work = b.job("work", parallelism=3, volumes=[volume])
    assert s.pod_set(work, b.quota(hard={"requests.storage": "9Gi"}))["quotaAllows"] == 2


def test_a_refused_claim_stops_the_workload_that_mounts_it():
    quota = s.counted(b.quota(hard={"requests.storage": "5Gi"}), {"requests.storage": "2Gi"})
    objects = quota, b.claim("first", size="2Gi"), b.claim("second", size="2Gi")
    assert s.status(*objects, b.deployment("work", **b.mounting("first")))["verdict"] == "Ok"
    status = s.status(*objects, b.deployment("work", **b.mounting("second")))
    assert status["verdict"] == "OverQuota" and "its PersistentVolumeClaim second" in status["message"]


@pytest.mark.parametrize(
    ("entry", "obj"),
    [
        ("services", b.service("x")),
        ("services.loadbalancers", b.service("x", type="LoadBalancer")),
        ("services.nodeports", b.service("x", type="NodePort")),
        ("secrets", b.manifest("v1", "Secret", "x")),
        ("count/configmaps", b.manifest("v1", "ConfigMap", "x")),
        ("count/serviceaccounts", b.service_account("x")),
        ("count/ingresses.networking.k8s.io", b.manifest("networking.k8s.io/v1", "Ingress", "x")),
        ("count/networkpolicies.networking.k8s.io", b.manifest("networking.k8s.io/v1", "NetworkPolicy", "x")),
        ("count/gateways.gateway.networking.k8s.io", b.manifest("gateway.networking.k8s.io/v1", "Gateway", "x")),
    ],
)
def test_a_new_object_is_refused_and_a_stored_one_is_not(entry, obj):
    full, roomy = (s.counted(b.quota(hard={entry: 2}), {entry: used}) for used in "21")
    (message,) = refused(full, obj)
    assert f"no room for {obj['kind']} x" in message and entry in message
    assert not refused(roomy, obj) and not refused(full, s.stored(obj)) and not refused(full, s.stored(obj), obj)


def test_a_quota_with_no_status_counts_the_known_objects():
    objects = b.quota(hard={"services": 2}), s.stored(b.service("old")), b.service("a"), b.service("b")
    assert [message.split(": ")[0] for message in refused(*objects)] == [
        "ResourceQuota quota has no room for Service b"
    ]
    assert s.namespace_status(*objects)["quotas"][0]["used"] == {"services": "2"}


@pytest.mark.parametrize(
    ("entry", "build", "what"),
    [
        ("count/deployments.apps", b.deployment, "this Deployment"),
        ("count/replicasets.apps", b.deployment, "its next ReplicaSet"),
        ("count/controllerrevisions.apps", b.stateful_set, "its next ControllerRevision"),
        ("count/jobs.batch", b.job, "this Job"),
        ("count/jobs.batch", b.cron_job, "its next Job"),
    ],
)
def test_workloads_and_what_their_controllers_make_count_too(entry, build, what):
    statuses = s.statuses(b.quota(hard={entry: 1}), build("first"), build("second"))
    assert [status["verdict"] for status in statuses.values()] == ["Ok", "OverQuota"]
    assert what in list(statuses.values())[1]["message"]


def test_a_full_count_of_replica_sets_blocks_the_next_update():
    quota = s.counted(b.quota(hard={"count/replicasets.apps": 3}), {"count/replicasets.apps": "3"})
    status = s.status(quota, *s.replicas(b.deployment("work"), "a"))
    assert status["verdict"] == "Ok"
    assert_finding(status, "RolloutBlocked", "ReplicaSet of its next update")


@pytest.mark.parametrize(("jobs", "warns"), [(3, True), (4, False)])
def test_a_cron_jobs_history_must_leave_room_for_a_run(jobs, warns):
    status = s.status(b.quota(hard={"count/jobs.batch": jobs}), b.cron_job("work"))
    assert (status["verdict"], list(s.findings(status))) == ("Ok", ["NextPodRefused"] * warns)


def test_a_quota_with_a_scope_counts_no_other_object():
    assert not refused(b.quota(hard={"count/services": 0}, scopes=["NotTerminating"]), b.service("x"))
