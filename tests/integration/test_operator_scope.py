"""Limits on where and what the operator writes, and taking all of it away again."""

import json

import pytest

from tests.support import builders as b
from tests.support.convergence import our_annotations, stored_reports, wait_until_converged, wait_until_idle
from tests.support.credentials import NAME, operator_kubeconfig
from tests.support.observing import FAST, footprint_names, log_records, populate, restrict, run_once, settle, writes
from tests.support.operator import Operator
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())


def node_status(cluster, name):
    return cluster.get("NodeFootprint", name)["status"]


def bind_only_in(cluster, *namespaces):
    """As the chart does when it is given namespaces."""
    binding = cluster.get("ClusterRoleBinding", f"{NAME}-namespaced")
    cluster.delete("ClusterRoleBinding", f"{NAME}-namespaced")
    for ns in namespaces:
        ns.create(binding | {"kind": "RoleBinding", "metadata": {"name": NAME}})


def test_no_annotate_needs_no_write_access_to_pods(cluster, ns, start_operator):
    populate(ns)
    kubeconfig = operator_kubeconfig(cluster)
    restrict(cluster, "pods/status")
    before = ns.get("Pod", "solo")

    operator = start_operator(cluster, *FAST, "--no-annotate", kubeconfig=kubeconfig)

    wait_until_converged(cluster, annotations=False)
    wait_until_idle(operator)
    assert ns.get("Pod", "solo") == before
    assert writes(operator, kind="Pod") == 0
    assert {record["level"] for record in log_records(operator)} == {"INFO"}
    operator.kill()
    assert run_once(operator, *FAST, "--no-annotate", "--clean-up").returncode == 0
    assert stored_reports(cluster) == []


def test_an_excluded_namespace_counts_on_nodes_and_gets_nothing(cluster, ns, start_operator):
    ns.create(b.job("old"))
    with Operator(cluster, *FAST):
        eventually(lambda: footprint_names(ns), {"job-old"})
    other = cluster.new_namespace()
    ns.create(b.pod("hog", limits={b.GPU: 8}, nodeName="gpu-1"))
    ns.create(b.job("too-big", requests={"cpu": "1000"}))
    other.create(b.job("train", parallelism=2, limits={b.GPU: 8}))

    operator = start_operator(cluster, *FAST, "--exclude-namespace", ns.namespace)

    wait_until_converged(cluster, excluded={ns.namespace})
    assert node_status(cluster, "gpu-1")["free"][b.GPU] == "0"
    assert not node_status(cluster, "gpu-1").get("partial")
    assert other.get("Footprint", "job-train")["status"]["verdict"] == "NoRoom"

    ns.delete("Pod", "hog")
    wait_until_converged(cluster, excluded={ns.namespace})
    wait_until_idle(operator)
    assert other.get("Footprint", "job-train")["status"]["verdict"] == "Ok"
    assert ns.list("Event") == []


def test_limited_to_some_namespaces_it_says_that_node_figures_are_partial(cluster, ns, start_operator):
    second, unseen = cluster.new_namespace(), cluster.new_namespace()
    for each in (ns, second, unseen):
        each.create(b.pod("solo", requests={"cpu": "1"}, nodeName="cpu-2"))
    ns.patch("Pod", "solo", {"status": {"phase": "Running"}}, subresource="status")
    ns.create(b.job("may-fit", requests={"cpu": "1"}))
    ns.create(b.job("too-big", requests={"cpu": "1000"}))
    kubeconfig = operator_kubeconfig(cluster)
    bind_only_in(cluster, ns, second)
    flags = (*FAST, "--namespace", ns.namespace, "--namespace", second.namespace)

    operator = start_operator(cluster, *flags, kubeconfig=kubeconfig)
    second.create(b.pod("later", requests={"cpu": "2"}, nodeName="cpu-2"))

    eventually(lambda: node_status(cluster, "cpu-2")["reserved"], {"cpu": "4"})
    wait_until_idle(operator)
    assert node_status(cluster, "cpu-2")["partial"]
    assert "other namespaces are not counted" in node_status(cluster, "cpu-2")["findings"][0]["message"]
    verdicts = {report["metadata"]["name"]: report["status"]["verdict"] for report in ns.list("Footprint")}
    assert verdicts == {"pod-solo": "Ok", "job-may-fit": "Unknown", "job-too-big": "NoNodeFits"}
    assert footprint_names(second) == {"pod-solo", "pod-later"}
    assert all(map(our_annotations, second.list("Pod")))
    assert unseen.list("Footprint") == unseen.list("NamespaceFootprint") == []
    assert not our_annotations(unseen.get("Pod", "solo"))
    assert {record["level"] for record in log_records(operator)} == {"INFO"}

    operator.kill()
    assert run_once(operator, *flags, "--clean-up").returncode == 0
    assert ns.list("Footprint") == second.list("Footprint") == cluster.list("NodeFootprint") == []
    assert not any(map(our_annotations, second.list("Pod")))


def test_clean_up_removes_all_of_ours_and_nothing_else(cluster, ns):
    populate(ns)
    ns.create(b.pod("done"))
    before = ns.patch("Pod", "solo", {"metadata": {"annotations": {"example.com/theirs": "kept"}}})
    with Operator(cluster, *FAST) as operator:
        settle(cluster)
    ns.patch("Pod", "done", {"status": {"phase": "Succeeded"}}, subresource="status")

    def clean_up(**env):
        result = run_once(operator, *FAST, "--clean-up", **env)
        return result.returncode, json.loads(result.stderr.splitlines()[-1])

    with Proxy(cluster) as proxy:
        outage = proxy.inject("DELETE ", 503)
        status, last = clean_up(KUBECONFIG=proxy.kubeconfig)
        assert (status, outage.hits) == (1, 15), "five attempts in each of three namespaces, or kinds"
        assert "run it again" in last["message"]
        outage.end()

        proxy.inject("GET /api/v1/pods", 429, times=1)
        proxy.inject("DELETE ", 500, times=2)
        proxy.inject("PATCH .*/pods/solo", 403, times=1)
        status, last = clean_up(KUBECONFIG=proxy.kubeconfig)
        assert (status, last["refusals"]) == (1, 1)
        assert stored_reports(cluster) == []

    status, last = clean_up()
    assert (status, last["removed"]) == (0, 1)
    assert not any(map(our_annotations, cluster.list("Pod")))
    assert ns.get("Pod", "solo")["metadata"]["annotations"] == before["metadata"]["annotations"]

    cluster.delete("CustomResourceDefinition", "footprints.kube-footprint.io")
    eventually(lambda: not cluster.exists("CustomResourceDefinition", "footprints.kube-footprint.io"))
    status, last = clean_up()
    assert (status, last["removed"]) == (0, 0)
