"""The plugin on a cluster that has no operator: reading it, judging files against it, and dry runs."""

import json
import os
import subprocess
import sys

import msgspec
import pytest

import footprint
from footprint.cli.live import listing
from footprint.sandbox.credentials import write_kubeconfig
from tests.support import builders as b
from tests.support import webhook
from tests.support.plugin import PROGRAM, on_terminal, plugin, saved
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(scheduler=True, controllers=True, fake_kubelet=True, nodes=b.standard_nodes(), crds=())


def ask(ns, *args):
    return plugin(*args, "--kubeconfig", ns.admin_kubeconfig, "-n", ns.namespace)


def run_all(ns, *objects, pods):
    ns.apply(*objects)
    eventually(lambda: len(ns.list("Pod", fields="status.phase=Running")), pods)
    for quota in (obj["metadata"]["name"] for obj in objects if obj["kind"] == "ResourceQuota"):
        eventually(lambda quota=quota: ns.get("ResourceQuota", quota)["status"]["used"]["pods"], str(pods))


def credentials(ns, tmp_path, user):
    return write_kubeconfig(tmp_path / "kubeconfig", ns.plane.url, ns.plane.ca, user, ns.namespace)


def viewer_token(ns):
    """Of someone who may see one namespace and nothing else."""
    ns.kubectl("create", "serviceaccount", "viewer")
    ns.kubectl("create", "rolebinding", "viewer", "--clusterrole=view", f"--serviceaccount={ns.namespace}:viewer")
    review = {"user": f"system:serviceaccount:{ns.namespace}:viewer"}
    review["resourceAttributes"] = {"namespace": ns.namespace, "verb": "list", "resource": "pods"}
    question = b.manifest("authorization.k8s.io/v1", "SubjectAccessReview", "", spec=review)
    eventually(lambda: ns.create(question)["status"]["allowed"])
    return ns.kubectl("create", "token", "viewer").strip()


def test_it_gives_the_reports_of_the_whole_cluster_page_by_page(cluster, ns, monkeypatch):
    run_all(ns, b.deployment("web", replicas=3, requests={"cpu": "100m"}), b.job("big", requests={"cpu": 99}), pods=3)
    monkeypatch.setattr(listing, "PAGE_SIZE", 2)

    def by_name(reports):
        return {(item["kind"], item["metadata"].get("namespace"), item["metadata"]["name"]): item for item in reports}

    def agrees():
        offline = msgspec.json.decode(msgspec.json.encode(footprint.inspect(cluster.dump())))
        assert by_name(ask(ns, "inspect", "-A", "-o", "json").json["items"]) == by_name(offline)
        return True

    eventually(agrees)
    result = ask(ns, "inspect")
    assert result.status == 1 and "deployment/web 3 0.3 Ok" in result.lines
    assert list(ask(ns, "inspect", "-l", "app=web", "-o", "json").statuses) == ["deployment-web"]
    pod = ns.list("Pod", labels="app=web")[0]["metadata"]["name"]
    assert ask(ns, "explain", f"pod/{pod}").lines[0] == f"Deployment {ns.namespace}/web: Ok"
    assert [item["name"] for item in ask(ns, "nodes", "-o", "json").json["items"]] == [
        "cpu-1",
        "cpu-2",
        "gpu-1",
        "gpu-2",
    ]
    assert "Reading pods" in on_terminal("nodes", "--kubeconfig", ns.admin_kubeconfig, columns=80)


def test_a_user_of_one_namespace_gets_the_rest_and_a_note(ns, tmp_path):
    run_all(ns, b.deployment("web", requests={"cpu": "100m"}), b.job("queued", spec={"suspend": True}), pods=1)
    kubeconfig = credentials(ns, tmp_path, {"token": viewer_token(ns)})

    result = plugin("inspect", "--kubeconfig", kubeconfig, "-o", "json")

    assert {name: status["verdict"] for name, status in result.statuses.items()} == {
        "deployment-web": "Ok",
        "job-queued": "Unknown",
    }
    assert result.status == 0 and "you may not list nodes and " in result.err and len(result.err) < 100
    assert result.statuses["job-queued"]["message"].startswith("admission and quota allow it")
    ns.kubectl("label", "namespace", ns.namespace, "pod-security.kubernetes.io/enforce=baseline")
    host = saved(tmp_path, b.job("host", hostPID=True))
    refused = plugin("inspect", "--kubeconfig", kubeconfig, "-f", host, "--cluster", "-o", "json").statuses["job-host"]
    assert refused["verdict"] == "Rejected" and "baseline" in refused["message"]
    assert "name a namespace of yours" in plugin("inspect", "--kubeconfig", kubeconfig, "-A").err


def test_a_snapshot_answers_as_the_cluster_does(ns, tmp_path):
    def web(password):
        main = b.container(requests={"cpu": 1}, env=[{"name": "PASSWORD", "value": password}])
        return b.deployment("web", main, replicas=2)

    ns.apply(b.quota(hard={"pods": 2}))
    ns.kubectl("apply", "-f", saved(tmp_path, web("hunter2")))
    run_all(ns, b.quota(hard={"pods": 2}), pods=2)
    (snapshot := tmp_path / "cluster.json").write_text(ask(ns, "snapshot").out)
    assert "hunter2" not in snapshot.read_text()

    def both(*args):
        live = ask(ns, *args, "-o", "json", *["--cluster"] * ("-f" in args)).statuses
        assert plugin(*args, "-o", "json", "-n", ns.namespace, "--against", snapshot).statuses == live
        return live

    assert both("inspect")["deployment-web"]["live"]["pods"] == 2
    # Only a new password starts a rollout, for which the quota has no room.
    assert both("inspect", "-f", saved(tmp_path, web("hunter2")))["deployment-web"]["verdict"] == "Ok"
    assert both("inspect", "-f", saved(tmp_path, web("hunter3")))["deployment-web"]["verdict"] == "OverQuota"
    # It holds no claim, and knows that the cluster had none.
    job = saved(tmp_path, b.job("new", volumes=[{"name": "a", "persistentVolumeClaim": {"claimName": "gone"}}]))
    assert "PersistentVolumeClaim gone was not found" in json.dumps(both("inspect", "-f", job))


def test_exec_credentials_and_contexts(ns, tmp_path, capfd):
    ns.create(b.job("queued", spec={"suspend": True}))
    api = "client.authentication.k8s.io/v1"
    answer = json.dumps({"apiVersion": api, "kind": "ExecCredential", "status": {"token": viewer_token(ns)}})

    def through(script, *flags):
        user = {
            "exec": {"apiVersion": api, "command": sys.executable, "args": ["-c", script], "interactiveMode": "Never"}
        }
        return plugin("inspect", "--kubeconfig", credentials(ns, tmp_path, user), "-o", "json", *flags)

    assert list(through(f"print({answer!r})", "--context", "sandbox").statuses) == ["job-queued"]
    for result, message in (
        (through("exit('session expired')"), "failed with exit status 1"),
        (through(f"print({answer!r})", "--context", "other"), "other"),
        (plugin("inspect", "--kubeconfig", credentials(ns, tmp_path, {"token": "old"})), "log in again"),
    ):
        assert result.status == 2 and message in result.err and result.err.count("\n") == 1
    assert "session expired" in capfd.readouterr().err


def test_a_server_that_is_down_gets_one_line(ns, tmp_path):
    closed = ns.plane.reserve_port()
    kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", f"https://{closed.address}", ns.plane.ca, {"token": "t"})
    result = plugin("inspect", "--kubeconfig", kubeconfig)
    assert result.status == 2 and result.err.startswith(f"error: cannot reach https://{closed.address}")


def test_kubectl_finds_the_plugin_and_its_completion(ns):
    ns.create(b.deployment("web", replicas=0))
    env = ns.plane.env | {"PATH": f"{PROGRAM.parent}{os.pathsep}{os.defpath}"}

    def kubectl(*args):
        return subprocess.run([ns.plane.bin / "kubectl", *args], env=env, capture_output=True, text=True).stdout

    assert "deployment/web" in kubectl("footprint", "inspect", "-n", ns.namespace)
    assert kubectl("__complete", "footprint", "explain", "-n", ns.namespace, "deploy/w").split() == ["deploy/web", ":4"]


def judged(ns, tmp_path, *objects, flag="--cluster"):
    return ask(ns, "inspect", "-f", saved(tmp_path, *objects), flag, "-o", "json").statuses


def test_a_file_replaces_its_live_namesake(ns, tmp_path):
    def db(cpu, replicas=2):
        return b.stateful_set("db", replicas=replicas, requests={"cpu": cpu})

    run_all(ns, b.quota(hard={"requests.cpu": 2, "pods": 9}), db(1), pods=2)

    # A StatefulSet makes its missing pods before it replaces any, so smaller pods free nothing here.
    for manifest, expected in ((db(1), 2), (db(1, 3), 2), (db("500m", 4), 2), (db(2), 1), (db(1, None), 2)):
        (status,) = judged(ns, tmp_path, manifest).values()
        assert (status["count"], status["podSets"][0]["quotaAllows"]) == (manifest["spec"]["replicas"] or 2, expected)


def test_a_rollout_that_cannot_start_is_found_even_if_its_pods_are_smaller(ns, tmp_path):
    run_all(
        ns, b.quota(hard={"requests.cpu": 2, "pods": 9}), b.deployment("web", replicas=2, requests={"cpu": 1}), pods=2
    )
    smaller = b.deployment("web", replicas=2, requests={"cpu": "100m"})

    assert judged(ns, tmp_path, smaller)["deployment-web"]["rollout"]["blocked"]

    ns.apply(smaller)
    eventually(lambda: any("exceeded quota" in event["message"] for event in ns.list("Event")))


def test_the_workloads_of_a_release_are_judged_together(ns, tmp_path):
    run_all(ns, b.quota(hard={"requests.cpu": 3, "pods": 9}), pods=0)
    quota_bound = [b.job(name, requests={"cpu": 2}) for name in ("a", "b")]
    node_bound = [b.job(name, requests={"cpu": 0}, limits={b.GPU: 8}) for name in ("c", "d", "e")]

    statuses = judged(ns, tmp_path, *quota_bound, *node_bound)

    # Those that are applied first usually win, so only the last of each kind is sure to be in a race.
    for name, reason in (("job-b", "OverQuotaTogether"), ("job-e", "NoRoomTogether")):
        assert statuses[name]["verdict"] == "Unknown"
        assert reason in {each["reason"] for each in statuses[name]["findings"]}


def test_a_dry_run_counts_what_webhooks_add_and_stores_nothing(ns, tmp_path):
    ns.create(b.limit_range(defaultRequest={"cpu": "200m"}))
    job = b.job("meshed", parallelism=2)
    job["spec"]["template"]["metadata"] = {"labels": webhook.LABEL}
    claims = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": b.claim("data")["spec"]}]}
    db = b.stateful_set("db", b.container(volumeMounts=[{"name": "data", "mountPath": "/data"}]), spec=claims)

    with webhook.injecting(ns, b.container("proxy", requests={"cpu": "300m"})):
        eventually(lambda: ns.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"])
        statuses = judged(ns, tmp_path, job, db, flag="--dry-run")
        assert not ns.list("Pod")
        run_all(ns, job, pods=2)
        live = ask(ns, "inspect", "--dry-run", "-o", "json").statuses["job-meshed"]

    meshed = statuses["job-meshed"]
    assert (meshed["reserved"], meshed["requests"]) == ({"cpu": "1"}, {"cpu": "400m"})  # Kueue sees only the template
    assert meshed["podSets"][0]["containers"][0]["sources"] == {"requests.cpu": "LimitRange/defaults"}
    assert live["reserved"] == live["live"]["reserved"] == meshed["reserved"]
    assert [finding["reason"] for finding in statuses["statefulset-db"]["findings"]] == [
        "NoNodeFits"
    ]  # no StorageClass


def test_a_refused_dry_run_is_a_rejection_only_if_it_is_about_the_pod(ns, tmp_path):
    ns.kubectl("label", "namespace", ns.namespace, "pod-security.kubernetes.io/enforce=restricted")
    job = b.job("root")
    eventually(lambda: judged(ns, tmp_path, job, flag="--dry-run")["job-root"]["verdict"], "Rejected")
    finding = judged(ns, tmp_path, job, flag="--dry-run")["job-root"]["findings"][0]
    assert finding["reason"] == "DryRunRefused" and "violates PodSecurity" in finding["message"]

    ns.kubectl("label", "namespace", ns.namespace, "pod-security.kubernetes.io/enforce-")
    path = saved(tmp_path, job)
    kubeconfig = credentials(ns, tmp_path, {"token": viewer_token(ns)})
    result = plugin("inspect", "-f", path, "--dry-run", "--kubeconfig", kubeconfig, "-o", "json")
    status = result.statuses["job-root"]
    assert result.status == 1
    assert status["verdict"] == "Unknown" and any("no dry run" in item["message"] for item in status["findings"])
