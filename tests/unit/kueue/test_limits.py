"""No limit of ours, and no object that cannot be read, makes Kueue's answer a guess."""

import pytest

from footprint.core.model import Key, Unreadable
from footprint.kueue import queues
from footprint.kueue.records import KUEUE_WORKLOAD, LOCAL_QUEUE
from footprint.library import DocumentReader
from footprint.settings import Settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s
from tests.support import kueue as k
from tests.unit.kueue.support import QUEUE, outlook, reasons, running, status, statuses, waiting


def quota_of(cpu, **spec):
    return k.cluster_queue(quotas={"plain": {"cpu": cpu}}, **spec)


def judged(objects, *records, absent=False):
    cluster = new_cluster(Settings())
    cluster.set_access(KUEUE_WORKLOAD, "", "watched")
    cluster.set_access(LOCAL_QUEUE, "", "absent" if absent else "watched")
    for record in (*records, *(record for _, record in DocumentReader(cluster.catalog, "default").read(objects))):
        cluster.put(record)
    return next(report.status for report in s.all_reports(cluster) if report.metadata.name.endswith("-work"))


def with_bad_template(kueue_workload):
    template = {"spec": {"containers": [{"name": "main", "resources": {"requests": {"cpu": "lots"}}}]}}
    return kueue_workload | {"spec": kueue_workload["spec"] | {"podSets": [{"name": "main", "template": template}]}}


@pytest.mark.parametrize(("replicas", "quota"), [(200, 100), (5000, 1500)])
def test_every_pod_of_a_deployment_is_judged_and_takes_its_quota(replicas, quota):
    work = k.stored(k.queued(b.deployment("work", replicas=replicas, requests={"cpu": 1})))
    found = statuses(*QUEUE, quota_of(quota), work, k.job("behind"))
    assert found["work"]["message"].startswith(f"{replicas - quota} of its {replicas} Workloads wait")
    assert outlook(found["behind"]) == "Later"


def test_the_pods_of_a_cron_jobs_next_run_are_not_each_given_the_same_quota():
    work = b.cron_job("work", requests={"cpu": 3})
    job = work["spec"]["jobTemplate"]["spec"]
    job["parallelism"], job["template"]["metadata"] = 3, {"labels": {f"{k.PREFIX}queue-name": "main"}}
    assert status(*QUEUE, work)["message"].startswith("1 of its 3 Workloads wait")


def long_line():
    """450 different jobs that may preempt and gain too little by it, and then three of which one fits."""
    queue = quota_of(100, preemption={"withinClusterQueue": "LowerPriority"})
    held = (*running("low", 1), *running("high", 94, priority=9))
    asks = (waiting(f"big-{number}", f"{7000 + number}m", priority=5)[1] for number in range(450))
    hopeless = (k.with_metadata(kueue_workload, ownerReferences=[]) for kueue_workload in asks)
    return (*QUEUE, queue, *held, *hopeless, *(k.job(f"small-{number}", cpu=4) for number in range(3)))


def test_in_a_long_queue_one_quota_goes_to_one_workload():
    found = statuses(*long_line())
    assert [outlook(found[f"small-{number}"]) for number in range(3)] == ["Now", "Later", "Later"]


def test_past_the_budget_none_is_told_now_and_other_cohorts_keep_their_answers(monkeypatch):
    monkeypatch.setattr(queues, "PLUGIN_BUDGET", 5000)
    found = statuses(
        *long_line(),
        k.cluster_queue("apart"),
        k.local_queue("apart", "apart"),
        k.job(queue="apart"),
        k.job("large", cpu=50),
    )
    for number in range(3):
        report = found[f"small-{number}"]
        assert (outlook(report), report["verdict"], list(reasons(report))) == (None, "Unknown", ["TooMuchWork"])
    assert (outlook(found["large"]), outlook(found["work"])) == ("Later", "Now")


def test_an_admitted_workload_with_a_template_that_cannot_be_read_keeps_its_quota():
    _, held = running("other", 6, "theirs")
    assert "has 2 free" in judged([*QUEUE, with_bad_template(held), k.job(cpu=4)]).message


def test_those_behind_a_workload_that_cannot_be_read_are_unknown_until_kueue_has_charged_it():
    ahead = with_bad_template(waiting("other", 6)[1])
    report = judged([*QUEUE, ahead, k.job(cpu=4)])
    assert (report.verdict, "cannot be read" in report.message) == ("Unknown", True)
    charged = ahead | {"status": {"resourceRequests": [{"name": "main", "resources": {"cpu": "6"}}]}}
    assert [judged([*QUEUE, charged, k.job(cpu=cpu)]).kueue.outlook for cpu in (2, 4)] == ["Now", "Later"]


def test_where_nothing_of_a_workload_can_be_read_the_queues_status_counts_or_the_answer_is_unknown():
    lost = Unreadable(key=Key(*KUEUE_WORKLOAD.id, "theirs", "other"), uid="1", path=(), message="not UTF-8")
    theirs = k.with_metadata(k.local_queue(), namespace="theirs")
    report = judged([*QUEUE, theirs, k.job(cpu=4)], lost)
    assert (report.verdict, "theirs" in str(report), "other" in report.message) == ("Unknown", False, False)
    reserved = [{"name": "plain", "resources": [{"name": "cpu", "total": "6"}]}]
    counted = k.cluster_queue() | {"status": {"reservingWorkloads": 1, "flavorsReservation": reserved}}
    assert "has 2 free" in judged([*QUEUE, counted, theirs, k.job(cpu=4)], lost).message
    elsewhere = (k.cluster_queue("apart"), k.with_metadata(k.local_queue(cluster_queue="apart"), namespace="theirs"))
    assert judged([*QUEUE, *elsewhere, k.job(cpu=4)], lost).verdict == "Ok"


def test_without_kueue_a_suspended_job_is_never_released_and_others_just_run():
    assert "Kueue is not installed, so nothing will release it" in judged([k.stored(k.job())], absent=True).message
    for work in (b.job("work"), b.deployment("work")):
        report = judged([k.queued(work)], absent=True)
        assert (report.verdict, report.kueue) == ("Ok", None)


def test_no_object_of_a_tenant_changes_the_figures_of_another():
    ours = (b.limit_range(defaultRequest={"cpu": "500m"}), b.job("work", limits={"cpu": 4}))
    image = b.container() | {"image": "registry.k8s.io/kueue/kueue:v0.14.0"}
    charged_as_of_old = k.admitted(k.workload(k.stored(k.queued(b.job("old", limits={"cpu": 2})))), {"cpu": "500m"})
    in_v1beta1 = k.stored(k.local_queue()) | {"apiVersion": "kueue.x-k8s.io/v1beta1"}
    theirs = (ours[0], b.deployment("kueue", image), k.stored(b.pod("kueue", image)), charged_as_of_old, in_v1beta1)
    assert status(*ours, *(k.with_metadata(obj, namespace="theirs") for obj in theirs)) == status(*ours)
