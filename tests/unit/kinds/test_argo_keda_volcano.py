"""The expected values are model-derived from each controller's source. None of the three was run."""

import pytest

from tests.support import builders as b
from tests.support import kueue as k
from tests.unit.kinds.support import counts, live_pod, reports, status, stored, template, with_metadata


def rollout(**spec):
    return b.manifest("argoproj.io/v1alpha1", "Rollout", "work", spec={"strategy": {"canary": {}}, **spec})


def routed(*steps, **canary):
    """A canary whose stable set shrinks. A number sets the weight, and anything else the canary's scale."""
    listed = [{"setWeight": step} if isinstance(step, int) else {"setCanaryScale": step} for step in steps]
    return {"canary": {"trafficRouting": {"nginx": {}}, "dynamicStableScale": True, "steps": listed, **canary}}


def volcano_job(*tasks, **spec):
    return b.manifest("batch.volcano.sh/v1alpha1", "Job", "work", spec={"tasks": list(tasks), **spec})


def scaled_job(**spec):
    own = {"jobTargetRef": {"parallelism": 2, "template": template()}, **spec}
    return b.manifest("keda.sh/v1alpha1", "ScaledJob", "work", spec=own)


@pytest.mark.parametrize(
    ("strategy", "peak"),
    [
        ({"canary": {}}, 10),
        ({"canary": {"maxSurge": 1}}, 9),
        ({"canary": {"trafficRouting": {"nginx": {}}}}, 16),
        ({"blueGreen": {"activeService": "web"}}, 16),
        (routed(), 16),
        (routed(25, 50, 75), 10),
        (routed(10, 50), 12),
        (routed(25, 50, 75, minPodsPerReplicaSet=4), 12),
        (routed(25, {"replicas": 6}, {"matchTrafficWeight": True}, 50, 75), 14),
        (routed({"replicas": 11}, dynamicStableScale=False), 19),
    ],
)
def test_a_rollouts_peak_follows_its_strategy(strategy, peak):
    report = status(rollout(replicas=8, template=template(), strategy=strategy))
    assert (counts(report), report["rollout"]["peakPods"]) == ({"main": 8}, peak)
    scaler = b.pod_autoscaler("work", 8, 9, kind="Rollout")
    scaler["spec"]["scaleTargetRef"]["apiVersion"] = "argoproj.io/v1alpha1"
    scaled = status(rollout(template=template(), strategy=strategy), scaler)
    assert scaled["rollout"] == report["rollout"]


def test_a_rollout_can_take_the_template_of_a_deployment():
    work = rollout(replicas=3, workloadRef={"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"})
    source, own = reports(work, b.deployment("web", replicas=0, requests={"cpu": 2}))
    assert (source["status"]["count"], own["status"]["reserved"]) == (0, {"cpu": "6"})
    assert "Deployment web was not found" in status(work)["message"]


def test_a_volcano_job_has_a_pod_set_for_each_task():
    work = stored(
        volcano_job({"name": "ps", "replicas": 1, "template": template(2)}, {"replicas": 4, "template": template()})
    )
    pod = live_pod("work-ps-0", work, {"volcano.sh/task-spec": "ps"}, cpu=2)
    report = status(work, pod, b.quota(hard={"cpu": 5}))
    assert (counts(report), report["reserved"]) == ({"ps": 1, "default1": 4}, {"cpu": "6"})
    assert [item["quotaAllows"] for item in report["podSets"]] == [1, 3]
    assert reports(work | {"status": {"state": {"phase": "Completed"}}}) == []


def test_a_volcano_jobs_pods_get_its_priority_class():
    work = volcano_job({"replicas": 1, "template": template()}, priorityClassName="high")
    assert "PriorityClass high" in status(work, stored(b.priority_class("low")))["message"]


def test_a_volcano_job_leaves_a_batch_job_its_name():
    names = [item["metadata"]["name"] for item in reports(volcano_job(), b.job("work"))]
    assert names[0] == "job-work" and names[1].startswith("job.")


def test_a_scaled_job_is_judged_at_its_most_jobs():
    report = status(scaled_job(minReplicaCount=1, maxReplicaCount=10), b.quota(hard={"cpu": 9}))
    assert (report["verdict"], report["count"]) == ("Ok", 2)
    assert (report["autoscaling"]["reservedAtMax"], report["autoscaling"]["reachableReplicas"]) == ({"cpu": "20"}, 4)


def test_a_scaled_job_counts_the_jobs_that_run():
    work = stored(scaled_job())
    jobs = [stored(b.job(name, parallelism=2, requests={"cpu": 1}), work) for name in "abc"]
    jobs[0]["status"] = {"conditions": [{"type": "Complete", "status": "True"}]}
    assert (status(work)["count"], status(work, *jobs)["count"]) == (0, 4)
    assert status(with_metadata(work, annotations={"autoscaling.keda.sh/paused": "true"}))["verdict"] == "Ok"


def test_every_pod_of_a_volcano_job_mounts_its_volumes():
    tasks = [{"replicas": 2, "template": template()}, {"replicas": 1, "template": template()}]
    named = volcano_job(*tasks, volumes=[{"volumeClaimName": "absent"}])
    assert "absent was not found" in status(named, b.node("a"), stored(b.claim("other")))["message"]
    made = volcano_job(*tasks, volumes=[{"volumeClaim": b.claim("any", size="10Gi")["spec"]}])
    verdicts = [status(made, b.quota(hard={"requests.storage": size}))["verdict"] for size in ("9Gi", "10Gi")]
    assert verdicts == ["OverQuota", "Ok"]


def one_queue(cpu):
    return k.flavor(), k.cluster_queue(quotas={"plain": {"cpu": cpu}}), k.local_queue("team")


def test_each_job_of_a_scaled_job_goes_to_its_queue():
    labels = {"kueue.x-k8s.io/queue-name": "team"}
    work = with_metadata(scaled_job(minReplicaCount=3), labels=labels)
    outlooks = [status(work, *one_queue(cpu))["kueue"]["outlook"] for cpu in (1, 2, 6)]
    assert outlooks == ["Never", "Later", "Now"]
    assert status(with_metadata(scaled_job(), labels=labels), *one_queue(2))["verdict"] == "Ok"
    excluded = with_metadata(work, annotations={"scaledjob.keda.sh/job-excluded-labels": ",".join(labels)})
    assert "kueue" not in status(excluded, *one_queue(1))


def reasons(report):
    return [finding["reason"] for finding in report["findings"]]


@pytest.mark.parametrize("limit", [lambda cpu: b.quota(hard={"cpu": cpu}), lambda cpu: b.node("a", cpu=cpu)])
def test_a_canary_needs_room_for_its_largest_step(limit):
    work = rollout(replicas=8, template=template(), strategy=routed(10, 50))
    assert [reasons(status(work, limit(cpu))) for cpu in (11, 12)] == [["RolloutBlocked"], []]


@pytest.mark.parametrize(
    ("rule", "nodes", "blocked"), [("required", "a", True), ("required", "abc", False), ("preferred", "a", False)]
)
def test_a_rollout_may_keep_new_pods_off_the_nodes_of_old_ones(rule, nodes, blocked):
    strategy = {"blueGreen": {"antiAffinity": {f"{rule}DuringSchedulingIgnoredDuringExecution": {}}}}
    report = status(rollout(replicas=2, template=template(), strategy=strategy), *map(b.node, nodes))
    assert (report["verdict"], report["rollout"]["blocked"]) == ("Ok", blocked)


@pytest.mark.parametrize(
    ("scale_down", "phase", "is_stored", "pods", "verdict"),
    [
        ("never", "Healthy", False, 3, "Ok"),
        ("onsuccess", "", False, 3, "Ok"),
        ("onsuccess", "Healthy", False, 0, "Ok"),
        ("progressively", "", False, 0, "Ok"),
        ("progressively", "", True, 3, "Unknown"),
    ],
)
def test_a_rollout_scales_down_the_deployment_that_it_takes_over(scale_down, phase, is_stored, pods, verdict):
    reference = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web", "scaleDown": scale_down}
    web = b.deployment("web", replicas=3, requests={"cpu": 1})
    work = rollout(replicas=3, workloadRef=reference) | {"status": {"phase": phase}}
    source, own = (item["status"] for item in reports(work, stored(web) if is_stored else web))
    assert (source["count"], own["count"], own["verdict"]) == (pods, 3, verdict)


@pytest.mark.parametrize(
    ("tasks", "gang", "verdict"),
    [
        ([{"replicas": 6}], 2, "Unknown"),
        ([{"replicas": 6, "minAvailable": 2}], None, "Unknown"),
        ([{"replicas": 6}], 3, "NoRoom"),
        ([{"replicas": 3}], None, "NoRoom"),
        ([{"replicas": 1}, {"replicas": 5, "minAvailable": 1}], None, "Unknown"),
        ([{"replicas": 1}, {"replicas": 5, "minAvailable": 2}], None, "NoRoom"),
    ],
)
def test_a_volcano_job_starts_once_its_gang_has_room_or_quota(tasks, gang, verdict):
    work = volcano_job(*(task | {"template": template()} for task in tasks), minAvailable=gang)
    report, starts = status(work, b.node("a", cpu=2)), verdict == "Unknown"
    assert (report["verdict"], "ScaleUpBlocked" in reasons(report)) == (verdict, starts)
    assert {item.get("placeable") for item in report["podSets"]} == {None if starts else 0}
    assert status(work, b.quota(hard={"cpu": 2}))["verdict"] == ("Ok" if starts else "OverQuota")
