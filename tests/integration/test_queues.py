"""The operator and the plugin follow Kueue's objects on a real API server. No Kueue runs, so the tests admit."""

import time

from footprint.controller.events import SETTLE_SECONDS
from footprint.sandbox.kueue_crds import write_kueue_crds
from tests.support import kueue as k
from tests.support.plugin import plugin
from tests.support.waiting import eventually


def test_the_outlook_follows_the_queues(start_cluster, start_operator, tmp_path):
    cluster = start_cluster()
    cluster.install_crds(write_kueue_crds(tmp_path))
    ours, theirs = cluster.new_namespace("ours"), cluster.new_namespace("theirs")
    for obj in (k.flavor(), k.cluster_queue()):
        cluster.create(obj)
    ours.create(k.local_queue())
    other = theirs.create(k.admitted(k.workload(theirs.create(k.job("other", cpu=6))), {"cpu": 6}))
    ours.create(k.workload(ours.create(k.job(cpu=4))))
    operator = start_operator(cluster)

    def outlook():
        return ours.get("Footprint", "job-work")["status"]["kueue"].get("outlook")

    def edit(**spec):
        cluster.replace(cluster.get("ClusterQueue", "shared") | {"spec": k.cluster_queue(**spec)["spec"]})

    eventually(outlook, "Later")
    time.sleep(SETTLE_SECONDS + 1)
    assert ours.list("Event") == []
    assert [operator.metric("kube_footprint_workloads", verdict=name) for name in ("OverQuota", "Waiting")] == [0, 1]
    assert operator.metric("kube_footprint_namespace_requests", namespace="ours", resource="cpu", state="queued") == 4
    assert ours.get("NamespaceFootprint", "ours")["status"]["queued"]["workloads"] == 1

    connection = ("--kubeconfig", cluster.admin_kubeconfig, "-o", "json")
    assert "has 2 free" in plugin("inspect", "-n", "ours", *connection).statuses["job-work"]["message"]
    (quota,) = plugin("queues", *connection).json["items"][0]["quotas"]
    assert (quota["used"], quota["waiting"]) == ("6", "4")

    edit(quotas={"plain": {"cpu": 3}})
    eventually(outlook, "Never")
    eventually(lambda: ["can never admit it" in event["message"] for event in ours.list("Event")], [True])
    edit(quotas={"plain": {"cpu": 10}})
    eventually(outlook, "Now")
    edit()
    eventually(outlook, "Later")
    theirs.delete("Workload.kueue.x-k8s.io", other["metadata"]["name"])
    eventually(outlook, "Now")

    unreadable = k.admitted(k.workload(k.stored(k.job("odd"))), {"cpu": 6})
    unreadable["spec"]["podSets"][0]["template"]["spec"]["containers"][0]["resources"]["requests"]["cpu"] = "lots"
    theirs.create(k.with_metadata(unreadable, ownerReferences=[]))
    eventually(outlook, "Later")

    ours.kubectl("create", "role", "queues", "--verb=list", "--resource=pods,localqueues,workloads")
    ours.kubectl("create", "rolebinding", "queues", "--role=queues", "--user=developer")
    as_developer = ("queues", "-n", "ours", "--as=developer", *connection)
    eventually(lambda: plugin(*as_developer).status, 0)
    own = plugin(*as_developer)
    assert [(item["name"], item["waiting"]) for item in own.json["localQueues"]] == [("main", 1)]
    assert (own.json["items"], "ask for `list` on clusterqueues" in " ".join(own.err.split())) == ([], True)
    assert [item["name"] for item in plugin("queues", "-n", "ours", *connection).json["items"]] == ["shared"]

    cluster.delete("ResourceFlavor", "plain")
    eventually(outlook, "Never")


def test_without_kueue_both_say_that_nothing_will_release_a_suspended_job(ns, operator):
    ns.create(k.job())
    message = "Kueue will not admit it: Kueue is not installed, so nothing will release it"
    eventually(lambda: ns.get("Footprint", "job-work")["status"]["message"], message)
    found = plugin("inspect", "-n", ns.namespace, "--kubeconfig", ns.admin_kubeconfig, "-o", "json").statuses
    assert found["job-work"]["message"] == message
