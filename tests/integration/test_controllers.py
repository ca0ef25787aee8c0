"""Verdicts against whether the real controllers are being refused pods, now or once a release is applied."""

import pytest

from tests.support import builders as b
from tests.support.plugin import plugin, saved
from tests.support.waiting import consistently, eventually

pytestmark = pytest.mark.cluster(
    scheduler=True, controllers=True, fake_kubelet=True, nodes=[b.node("a", cpu=99)], crds=()
)

ONE = {"requests": {"cpu": 1}}


def ask(ns, *args):
    return plugin(*args, "--kubeconfig", ns.admin_kubeconfig, "-n", ns.namespace, "-o", "json")


def verdicts(ns, *args):
    return {name.partition("-")[2]: found["verdict"] for name, found in ask(ns, "inspect", *args).statuses.items()}


def if_applied(ns, tmp_path, *objects):
    return verdicts(ns, "--cluster", "-f", saved(tmp_path, *objects))


def is_refused(ns):
    return bool(ns.list("Event", fields="reason=FailedCreate"))


def running(ns):
    return ns.list("Pod", fields="status.phase=Running")


def wait_for(ns, pods, cpu=None):
    eventually(lambda: len(running(ns)), pods)
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"], {"cpu": str(pods if cpu is None else cpu)})


def start(ns, *objects, quota, pods):
    ns.apply(b.quota(hard={"cpu": quota}))
    wait_for(ns, 0)
    ns.apply(*objects)
    wait_for(ns, pods)


def end(ns, pod, phase="Succeeded"):
    ns.patch("Pod", pod["metadata"]["name"], {"status": {"phase": phase}}, subresource="status")


def run_now(ns, name):
    """Owned by the CronJob, as a scheduled run is."""
    ns.kubectl("create", "job", name, "--from=cronjob/work")


def new_image():
    return b.container(image="example.invalid/next", **ONE)


def test_a_cron_jobs_runs_overlap(ns):
    start(ns, b.cron_job("work", **ONE), quota=1, pods=0)
    run_now(ns, "first")
    wait_for(ns, 1)
    assert verdicts(ns) == {"work": "Ok"}

    run_now(ns, "second")

    eventually(lambda: is_refused(ns))
    status = ask(ns, "inspect").statuses["cronjob-work"]
    assert (status["verdict"], status["count"]) == ("OverQuota", 1) and status["message"].startswith("Job second: ")


@pytest.mark.parametrize("kind", ["cron_job", "deployment"])
def test_a_mended_template_does_not_help_a_child_that_keeps_the_old_one(ns, kind):
    ns.apply(b.limit_range(max={"cpu": 1}))
    eventually(lambda: ns.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"])
    build = getattr(b, kind)
    ns.apply(build("work", limits={"cpu": 2}))
    if kind == "cron_job":
        run_now(ns, "first")
    eventually(lambda: is_refused(ns))

    ns.apply(build("work", limits={"cpu": 1}, spec={"paused": True} if kind == "deployment" else {}))

    consistently(lambda: ns.list("Pod"), [], duration=1)
    assert verdicts(ns) == {"work": "Rejected"}


def test_a_run_that_is_ending_needs_no_room(ns):
    start(ns, b.cron_job("work", parallelism=2, **ONE), quota=2, pods=0)
    run_now(ns, "first")
    wait_for(ns, 2)
    end(ns, running(ns)[0])
    wait_for(ns, 1)
    ns.create(b.pod("other", **ONE))
    wait_for(ns, 2)
    eventually(lambda: ns.get("Job", "first")["status"]["succeeded"], 1)

    assert verdicts(ns) == {"work": "Ok", "other": "Ok"} and not is_refused(ns)


def test_a_work_queue_that_has_run_dry_replaces_no_failed_pod(ns):
    start(ns, b.job("work", parallelism=3, **ONE), quota=3, pods=3)
    first, second, _ = running(ns)
    end(ns, first)
    eventually(lambda: ns.get("Job", "work")["status"]["succeeded"], 1)
    end(ns, second, "Failed")
    wait_for(ns, 1)
    ns.create(b.pod("other", requests={"cpu": 2}))
    wait_for(ns, 2, cpu=3)

    assert verdicts(ns) == {"work": "Ok", "other": "Ok"}


def test_a_replication_controller(ns):
    work = b.replica_set("work", replicas=3, spec={"selector": {"app": "work"}}, **ONE)
    start(ns, work | {"apiVersion": "v1", "kind": "ReplicationController"}, quota=2, pods=2)
    (pod_set,) = ask(ns, "inspect", "rc/work").statuses["replicationcontroller-work"]["podSets"]
    assert (pod_set["count"], pod_set["quotaAllows"]) == (3, 2)


@pytest.mark.parametrize(("spare", "verdict"), [(0, "OverQuota"), (1, "Ok")])
@pytest.mark.parametrize(
    ("build", "spec"),
    [(b.deployment, {}), (b.daemon_set, {"updateStrategy": {"rollingUpdate": {"maxSurge": 1, "maxUnavailable": 0}}})],
)
def test_a_new_image_needs_room_to_surge(ns, tmp_path, build, spec, spare, verdict):
    old, new = build("work", spec=spec, **ONE), build("work", new_image(), spec=spec)
    start(ns, old, quota=1 + spare, pods=1)
    assert (if_applied(ns, tmp_path, old), if_applied(ns, tmp_path, new)) == ({"work": "Ok"}, {"work": verdict})

    ns.apply(new)

    if spare:
        eventually(lambda: [pod["spec"]["containers"][0]["image"] for pod in ns.list("Pod")], [new_image()["image"]])
    else:
        eventually(lambda: is_refused(ns))
    eventually(lambda: verdicts(ns), {"work": verdict})


def test_a_new_image_meets_a_quota_that_its_old_pods_never_did(ns, tmp_path):
    spec = {"replicas": 2, "strategy": {"type": "Recreate"}}
    old, new = b.deployment("work", spec=spec, requests={"cpu": "1000m"}), b.deployment("work", new_image(), spec=spec)
    start(ns, old, quota=2, pods=2)
    lower = b.quota(hard={"cpu": "500m"})  # room for none: a recount that races with creation can let in one too many
    (change,) = ask(ns, "what-if", "-f", saved(tmp_path, lower, old)).json["items"]
    assert (change["after"]["verdict"], change["atRestart"]["verdict"]) == ("Ok", "OverQuota")
    assert if_applied(ns, tmp_path, lower, new) == {"work": "OverQuota"}

    ns.apply(lower)
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["hard"], {"cpu": "500m"})
    ns.apply(new)

    eventually(lambda: (len(running(ns)), verdicts(ns)), (0, {"work": "OverQuota"}))


def test_scaling_down_makes_room_for_the_rest_of_the_release(ns, tmp_path):
    start(ns, b.deployment("blue", replicas=4, **ONE), quota=4, pods=4)
    release = b.deployment("blue", replicas=1, requests={"cpu": 2}), b.deployment("green", replicas=2, **ONE)
    assert if_applied(ns, tmp_path, release[0]) == {"blue": "Ok"}
    assert if_applied(ns, tmp_path, b.deployment("blue", replicas=2, **ONE), release[1]) == {
        "blue": "Ok",
        "green": "Ok",
    }

    ns.apply(release[0])
    ns.kubectl("rollout", "status", "deployment/blue", "--timeout=60s")
    ns.apply(release[1])
    eventually(lambda: sorted(pod["metadata"]["labels"]["app"] for pod in running(ns)), ["blue", "green", "green"])


def test_a_finished_job_starts_over_only_as_a_helm_hook(ns, tmp_path):
    job, web = b.job("migrate", **ONE), b.replica_set("web", **ONE)
    start(ns, job, quota=1, pods=1)
    end(ns, running(ns)[0])
    wait_for(ns, 0)
    eventually(lambda: ns.get("Job", "migrate")["status"]["completionTime"])
    hook = job | {"metadata": job["metadata"] | {"annotations": {"helm.sh/hook": "pre-upgrade"}}}

    assert if_applied(ns, tmp_path, job, web) == {"web": "Ok"}
    assert if_applied(ns, tmp_path, hook) == {"migrate": "Ok"}

    ns.apply(job, web)
    eventually(lambda: [pod["metadata"]["labels"].get("app") for pod in running(ns)], ["web"])


def test_a_rollback_finds_its_pods_still_there(ns, tmp_path):
    old = b.deployment("work", b.container(env=[{"name": "MODEL", "value": "1.1"}], **ONE))
    new = b.deployment("work", b.container(env=[{"name": "MODEL", "value": "1.10"}], **ONE))
    start(ns, old, quota=1, pods=1)
    assert if_applied(ns, tmp_path, new) == {"work": "OverQuota"}
    ns.apply(new)
    eventually(lambda: is_refused(ns))

    assert if_applied(ns, tmp_path, old) == {"work": "Ok"}

    ns.apply(old)
    assert "successfully rolled out" in ns.kubectl("rollout", "status", "deployment/work", "--timeout=60s")


def test_what_others_have_added_is_no_change(ns, tmp_path):
    main = b.container(env=[{"name": "A", "value": "a"}], imagePullPolicy="", **ONE)
    path = saved(
        tmp_path, b.deployment("work", main), b.pod("bare", tolerations=[{"key": "team", "operator": "Exists"}], **ONE)
    )
    start(ns, quota=3, pods=0)
    ns.kubectl("apply", "-f", path)
    ns.kubectl("set", "env", "deployment/work", "B=b")
    ns.kubectl("rollout", "status", "deployment/work", "--timeout=60s")
    wait_for(ns, 2)
    ns.apply(b.quota(hard={"cpu": 1}))
    revisions = len(ns.list("ReplicaSet"))

    assert verdicts(ns, "--cluster", "-f", path) == {"work": "Ok", "bare": "Ok"}

    ns.kubectl("apply", "-f", path)
    consistently(lambda: len(ns.list("ReplicaSet")), revisions, duration=1)


@pytest.mark.parametrize(
    ("build", "spec"),
    [
        (b.replica_set, {}),
        (b.deployment, {"paused": True}),
        (b.stateful_set, {"updateStrategy": {"type": "OnDelete"}}),
        (b.stateful_set, {"updateStrategy": {"rollingUpdate": {"partition": 1}}}),
    ],
)
def test_a_smaller_template_frees_nothing_where_the_pods_stay(ns, tmp_path, build, spec):
    start(ns, build("work", spec={} if "paused" in spec else spec, **ONE), quota=1, pods=1)
    release = build("work", requests={"cpu": "100m"}, spec=spec), b.replica_set("extra", requests={"cpu": "500m"})

    assert if_applied(ns, tmp_path, *release)["extra"] == "OverQuota"

    ns.apply(*release)
    eventually(lambda: is_refused(ns))
    consistently(lambda: [pod["metadata"]["labels"]["app"] for pod in ns.list("Pod")], ["work"], duration=1)


@pytest.mark.parametrize(("labels", "verdict"), [({}, "Ok"), ({"kueue.x-k8s.io/queue-name": "team"}, "OverQuota")])
def test_suspending_a_job_frees_its_room_unless_kueue_admitted_it(ns, tmp_path, labels, verdict):
    job = b.job("work", spec={"suspend": True}, **ONE)
    job["metadata"]["labels"] = labels
    start(ns, job, quota=1, pods=0)
    flavor = {"template": {"spec": {"nodeSelector": {"kubernetes.io/os": "linux"}}}}
    ns.patch("Job", "work", {"spec": {"suspend": False} | flavor})
    wait_for(ns, 1)
    assert if_applied(ns, tmp_path, job, b.replica_set("extra", **ONE))["extra"] == verdict

    ns.patch("Job", "work", {"spec": {"suspend": not labels}})  # no Kueue runs here to admit it again
    ns.apply(b.replica_set("extra", **ONE))
    eventually(lambda: is_refused(ns) if labels else ns.list("Pod", labels="app=extra"))
