"""What the operator needs is not there: permissions, its own CRDs, room under the cap, or a readable kind."""

import json

import pytest

import footprint
from tests.support import ROOT
from tests.support import builders as b
from tests.support.convergence import our_annotations, wait_until_idle
from tests.support.credentials import operator_kubeconfig
from tests.support.observing import (
    FAST,
    RAY_CLUSTERS,
    footprint_names,
    install_ray_clusters,
    log_records,
    populate,
    ray_cluster,
    readiness,
    report_versions,
    restrict,
    settle,
    wait_until_listening,
    writes,
)
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes())


def test_forbidden_kinds_are_skipped_until_they_are_allowed(cluster, ns, start_operator):
    populate(ns)
    kubeconfig = operator_kubeconfig(cluster)
    restrict(cluster, "jobs")
    restrict(cluster, "limitranges", "list")  # which is no use without watch

    operator = start_operator(cluster, *FAST, kubeconfig=kubeconfig)

    for resource in ("jobs.batch", "limitranges"):
        eventually(lambda resource=resource: operator.metric("kube_footprint_watch_forbidden", resource=resource))
        assert f"{resource}: forbidden" in operator.get("/readyz")[1]
    eventually(lambda: ns.get("Footprint", "deployment-web")["status"]["verdict"], "Unknown")
    wait_until_idle(operator)
    assert "limitranges is forbidden" in ns.get("Footprint", "deployment-web")["status"]["message"]
    assert footprint_names(ns) == {"deployment-web", "pod-solo"}
    assert sorted(record["resource"] for record in log_records(operator, "forbidden")) == ["jobs.batch", "limitranges"]

    operator_kubeconfig(cluster)  # applies the shipped rules again

    settle(cluster)
    assert operator.metric("kube_footprint_watch_forbidden") == 0


def test_the_cap_is_kept_and_visible(cluster, ns, start_operator):
    others = sum(report.kind == "Footprint" for report in footprint.inspect(cluster.dump()))
    operator = start_operator(cluster, *FAST, "--max-reports", str(others + 3))
    for name in ("x", "y", "z"):
        ns.create(b.deployment(name))
    settle(cluster)
    for name in ("a", "b"):
        ns.create(b.deployment(name))

    eventually(lambda: operator.metric("kube_footprint_reports_over_cap"), 2)
    wait_until_idle(operator)
    assert footprint_names(ns) == {"deployment-x", "deployment-y", "deployment-z"}
    assert ns.get("NamespaceFootprint", ns.namespace)["status"]["workloads"] == 5
    assert log_records(operator, "--max-reports is reached")
    status, text = operator.get("/readyz")
    assert (status, "2 workloads have no Footprint" in text) == (200, True)

    versions = report_versions(cluster)
    operator.kill()
    operator.start()
    wait_until_idle(operator)
    assert report_versions(cluster) == versions

    ns.delete("Deployment", "x")
    ns.delete("Deployment", "y")
    settle(cluster)
    assert operator.metric("kube_footprint_reports_over_cap") == 0


def test_our_crds_are_waited_for_at_the_start_and_later(start_cluster, start_operator):
    cluster = start_cluster(crds=(), nodes=b.standard_nodes())
    ns = cluster.new_namespace()
    populate(ns)
    operator = start_operator(cluster, *FAST, wait=False)
    wait_until_listening(operator)

    eventually(lambda: len(log_records(operator, "install the CRDs")), 3)
    eventually(lambda: operator.metric("kube_footprint_workloads"), 3)
    assert readiness(operator) == 503
    assert "footprints.kube-footprint.io: absent" in operator.get("/readyz")[1]
    assert writes(operator) == 0
    assert not our_annotations(ns.get("Pod", "solo"))

    cluster.install_crds(ROOT / "crds")
    settle(cluster, operator)

    cluster.delete("CustomResourceDefinition", "footprints.kube-footprint.io")
    eventually(lambda: len(log_records(operator, "install the CRDs")), 4)
    assert readiness(operator) == 503
    ns.delete("Job", "batch")

    cluster.install_crds(ROOT / "crds")
    settle(cluster, operator)


def test_an_object_nested_too_deeply_for_python_stops_nothing(cluster, ns, start_operator):
    install_ray_clusters(cluster)

    def create(name):  # by hand, since the client is Python too
        body = json.dumps(ray_cluster(name) | {"junk": "DEEP"}).replace('"DEEP"', "[" * 5000 + "]" * 5000)
        url = f"{cluster.plane.url}/apis/ray.io/v1/namespaces/{ns.namespace}/rayclusters"
        cluster.http.session.post(url, data=body, headers={"Content-Type": "application/json"}).raise_for_status()

    create("listed")
    start_operator(cluster, *FAST)
    create("watched")

    eventually(lambda: footprint_names(ns), {"raycluster-listed", "raycluster-watched"})
    cluster.delete("CustomResourceDefinition", RAY_CLUSTERS)
    eventually(lambda: footprint_names(ns), set())
