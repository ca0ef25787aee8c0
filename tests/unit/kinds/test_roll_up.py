"""Children count once, under their top owner, and each live pod joins its own pod set."""

from tests.support import Json
from tests.support.builders import cron_job, deployment, job, quota, replica_set, stateful_set
from tests.unit.kinds.support import (
    app_wrapper,
    jobset,
    live_pod,
    lws,
    mpi_job,
    pytorch_job,
    ray,
    ray_spec,
    replicated_job,
    reports,
    role,
    runtime,
    spark,
    stored,
    template,
    train_job,
    with_metadata,
)

JOB_LABEL = "jobset.sigs.k8s.io/replicatedjob-name"
INDEX_LABEL = "leaderworkerset.sigs.k8s.io/worker-index"


def existing(top: Json, *others: Json) -> dict[str, tuple[int, int]]:
    """Each pod set's live pods and its count. Under a quota with no room, it is allowed just the pods that it has."""
    (report,) = reports(top, *others, quota(hard={"pods": 0}))
    assert report["spec"]["workloadRef"]["kind"] == top["kind"]
    assert report["status"]["live"]["pods"] == sum(obj["kind"] == "Pod" for obj in others)
    return {item["name"]: (item["quotaAllows"], item["count"]) for item in report["status"]["podSets"]}


def test_cron_job_to_job() -> None:
    top = stored(cron_job("work", parallelism=3))
    run = stored(job("work-1", parallelism=3), top)
    assert existing(top, run, live_pod("a", run), live_pod("b", run)) == {"main": (2, 3)}


def test_jobset_to_job() -> None:
    top = stored(jobset(replicated_job("a", template(), replicas=2), replicated_job("b", template(), parallelism=3)))
    child = stored(job("work-b-0", parallelism=3), top)
    pods = [live_pod(name, child, {JOB_LABEL: "b"}) for name in "xy"]
    assert existing(top, child, *pods) == {"a": (0, 2), "b": (2, 3)}


def test_train_job_to_jobset_to_job() -> None:
    jobs = replicated_job("data", template()), replicated_job("node", template(), step="trainer")
    top = stored(train_job(trainer={"numNodes": 4}))
    middle = stored(jobset(*jobs), top)
    child = stored(job("work-node-0", parallelism=4), middle)
    pod = live_pod("x", child, {JOB_LABEL: "node"})
    assert existing(top, runtime(*jobs, policy={}), middle, child, pod) == {"data": (0, 1), "node": (1, 4)}


def test_kubeflow_roles() -> None:
    top = stored(pytorch_job(Master=role(1), Worker=role(3)))
    pod = live_pod("x", top, {"training.kubeflow.org/replica-type": "worker"})
    assert existing(top, pod) == {"master": (0, 1), "worker": (1, 3)}


def test_mpi_job_to_launcher_job() -> None:
    top = stored(mpi_job(Launcher=role(1), Worker=role(3)))
    launcher = stored(job("work-launcher"), top)
    label = "training.kubeflow.org/job-role"
    pods = live_pod("l", launcher, {label: "launcher"}), live_pod("w", top, {label: "worker"})
    assert existing(top, launcher, *pods) == {"launcher": (1, 1), "worker": (1, 3)}


def test_ray_job_to_cluster_and_submitter() -> None:
    spec = ray_spec({"groupName": "cpu", **role(2)}, {"groupName": "GPU", **role(2)})
    top = stored(ray("RayJob", {"rayClusterSpec": spec}))
    cluster, submitter = stored(ray("RayCluster", spec, "work-x"), top), stored(job("work"), top)
    pods = (
        live_pod("h", cluster, {"ray.io/node-type": "head", "ray.io/group": "headgroup"}),
        live_pod("w", cluster, {"ray.io/node-type": "worker", "ray.io/group": "GPU"}),
        live_pod("s", submitter, {"batch.kubernetes.io/job-name": "work"}),
    )
    expected = {"head": (1, 1), "cpu": (0, 2), "gpu": (1, 2), "submitter": (1, 1)}
    assert existing(top, cluster, submitter, *pods) == expected


def test_leader_worker_set_to_stateful_set_to_leader_to_stateful_set() -> None:
    top = stored(lws(2, 3, leader=template()))
    leaders = stored(stateful_set("work", replicas=2), top)
    leader = live_pod("work-0", leaders, {INDEX_LABEL: "0"})
    workers = stored(stateful_set("work-0", replicas=2), leader)
    pods = [live_pod(f"work-0-{index}", workers, {INDEX_LABEL: index}) for index in "12"]
    assert existing(top, leaders, leader, workers, *pods) == {"leader": (1, 2), "worker": (2, 4)}


def test_kueues_group_labels_do_not_part_pods_from_their_owner() -> None:
    top = stored(stateful_set("work", replicas=2))
    pod = live_pod("work-0", top, {"kueue.x-k8s.io/pod-group-name": "statefulset-work-1a2b3"})
    pod = with_metadata(pod, annotations={"kueue.x-k8s.io/pod-group-total-count": "2"})
    assert existing(top, pod) == {"main": (1, 2)}


def test_spark_application_to_driver_to_executors() -> None:
    top = stored(spark(None, {"instances": 3}))
    driver = live_pod("work-driver", top, {"spark-role": "driver"})
    executors = [live_pod(name, driver, {"spark-role": "executor"}) for name in "xy"]
    assert existing(top, driver, *executors) == {"driver": (1, 1), "executor": (2, 3)}


def test_app_wrapper_to_what_it_wraps() -> None:
    first, second = (pytorch_job(name, Master=role(1), Worker=role(3)) for name in ("first", "second"))
    web = deployment("web", replicas=2)
    top = stored(app_wrapper(first, second, web))
    first, second, web = (stored(obj, top) for obj in (first, second, web))
    web_set = stored(replica_set("web-1", replicas=2), web)
    labels = {"training.kubeflow.org/job-name": "second", "training.kubeflow.org/replica-type": "worker"}
    pods = live_pod("x", second, labels), live_pod("y", web_set, {"app": "web"})
    expected = {"work-0": (0, 1), "work-1": (0, 3), "work-2": (0, 1), "work-3": (1, 3), "work-4": (1, 2)}
    assert existing(top, first, second, web, web_set, *pods) == expected
