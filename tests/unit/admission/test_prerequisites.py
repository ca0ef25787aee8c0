"""ServiceAccounts, classes and Pod Security. The integration tests hold the rules against the API server."""

import pytest

from footprint.admission.records import SERVICE_ACCOUNT
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding
from tests.support.security import LOCKED_DOWN, NON_ROOT
from tests.unit.kinds.support import spark

ENFORCE = "pod-security.kubernetes.io/enforce"
NAMED = [
    ("serviceAccountName", b.service_account, "ServiceAccountMissing"),
    ("serviceAccount", b.service_account, "ServiceAccountMissing"),
    ("priorityClassName", b.priority_class, "PriorityClassMissing"),
    ("runtimeClassName", b.runtime_class, "RuntimeClassMismatch"),
]


def enforcing(level, version="latest"):
    return b.namespace("default", labels={ENFORCE: level, f"{ENFORCE}-version": version})


@pytest.mark.parametrize(("field", "build", "reason"), NAMED)
def test_an_object_is_missing_only_beside_a_stored_one_of_its_kind(field, build, reason):
    work, stored = b.job("work", **{field: "wanted"}), s.stored(build("other"))
    status = s.status(work, stored)
    assert (status["verdict"], status["podSets"][0]["admitted"]) == ("Rejected", False)
    assert_finding(status, reason, "wanted was not found")
    assert s.status(work, stored, build("wanted"))["findings"] == []
    for context in ([], [build("other")]):
        assert reason not in s.findings(s.status(work, *context))


def test_a_runtime_class_that_is_not_in_the_files_leaves_the_overhead_unknown():
    status = s.status(b.job("work", runtimeClassName="kata"))
    assert status["verdict"] == "Unknown" and "RuntimeClass kata is not in the files" in status["message"]


def test_what_every_cluster_has_is_never_missing():
    work = b.job("work", serviceAccountName="default", priorityClassName="system-node-critical")
    assert s.status(work, s.stored(b.service_account("a")), s.stored(b.priority_class("a")))["findings"] == []


def test_running_pods_stay_and_only_the_next_is_refused():
    work = b.deployment("work", replicas=2)
    status = s.status(enforcing("restricted"), *s.replicas(work, "a", "a"))
    assert status["verdict"] == "Ok"
    assert_finding(status, "NextPodRefused", "restricted", "allowPrivilegeEscalation=false")
    assert s.status(enforcing("restricted"), *s.replicas(work, "a"))["verdict"] == "Rejected"


def test_a_refused_workload_leaves_its_quota_to_the_next():
    refused = b.deployment("first", hostPID=True)
    assert s.status(enforcing("baseline"), b.quota(hard={"pods": 1}), refused, b.job("work"))["verdict"] == "Ok"


def test_the_message_says_what_to_change_and_where():
    containers = [b.container("app", securityContext=LOCKED_DOWN), b.container("log")]
    volumes = [{"name": "logs", "hostPath": {"path": "/var/log"}}]
    work = b.job("work", *containers, securityContext=NON_ROOT, volumes=volumes)
    assert s.findings(s.status(enforcing("restricted", "v1.30"), work)) == {
        "PodSecurityViolation": "the namespace's Pod Security level, restricted (v1.30), forbids hostPath volumes; "
        "requires allowPrivilegeEscalation=false, capabilities.drop=ALL in container log"
    }


@pytest.mark.parametrize(("version", "verdict"), [("1.34", "Rejected"), ("1.35", "Ok")])
def test_root_in_a_user_namespace_is_allowed_from_1_35(version, verdict):
    context = {"runAsUser": 0, "seccompProfile": {"type": "RuntimeDefault"}}
    work = b.job("work", b.container(securityContext=LOCKED_DOWN), securityContext=context, hostUsers=False)
    assert s.status(enforcing("restricted"), work, kube_version=version)["verdict"] == verdict


def test_a_level_that_only_warns_refuses_nothing():
    namespace = b.namespace("default", labels={"pod-security.kubernetes.io/warn": "restricted"})
    assert s.status(namespace, b.job("work", hostNetwork=True))["findings"] == []


@pytest.mark.parametrize("access", ["forbidden", "failing"])
def test_an_account_that_cannot_be_looked_up_is_taken_to_exist(access):
    cluster = new_cluster(Settings())
    cluster.set_access(SERVICE_ACCOUNT, "", access)
    s.put(cluster, b.job("work", serviceAccountName="runner"))
    status = s.all_reports(cluster)[0].status
    assert (status.verdict, [found.reason for found in status.findings]) == ("Ok", ["PrerequisiteNotChecked"])
    assert status.findings[0].message.endswith(f"as listing serviceaccounts is {access}")


def test_a_spark_driver_needs_its_account():
    status = s.status(spark({"serviceAccount": "spark"}), s.stored(b.service_account("default")))
    assert_finding(status, "ServiceAccountMissing", "driver: ServiceAccount spark")


def test_an_old_revision_under_an_unknown_owner_casts_no_doubt():
    owner = s.foreign("work")
    old = s.stored(b.replica_set("old", replicas=0, runtimeClassName="kata"), owner=owner)
    assert s.status(old, s.stored(b.replica_set("new"), owner=owner))["verdict"] == "Ok"
    assert s.reports(old) == []
