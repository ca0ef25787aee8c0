"""Kinds that come with a CRD, which may be installed or removed at any time."""

import yaml

from tests.support import builders as b
from tests.support.waiting import eventually

JOBSET = "jobset.x-k8s.io"


def install(cluster, tmp_path, group, version, kind):
    """A CRD that takes any content, which is all that the operator asks of one."""
    plural = f"{kind.lower()}s"
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": group,
        "scope": "Namespaced",
        "names": {"kind": kind, "plural": plural},
        "versions": [{"name": version, "served": True, "storage": True, "schema": schema}],
    }
    path = tmp_path / f"{plural}.yaml"
    crd = b.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", f"{plural}.{group}", spec=spec)
    path.write_text(yaml.safe_dump(crd))
    cluster.install_crds(path)


def job_set(name):
    job = b.job("unused", parallelism=2, requests={"cpu": 1})["spec"]
    workers = {"name": "workers", "replicas": 3, "template": {"spec": job}}
    return b.manifest(f"{JOBSET}/v1alpha2", "JobSet", name, spec={"replicatedJobs": [workers]})


def test_a_crd_is_picked_up_and_dropped_without_a_restart(cluster, ns, operator, tmp_path):
    pid = operator.pid
    for name in ("first", "second"):
        install(cluster, tmp_path, JOBSET, "v1alpha2", "JobSet")
        owner = ns.create(job_set(name))
        child = ns.create(b.owned_by(b.job(f"{name}-workers-0", parallelism=2, requests={"cpu": 1}), owner))
        eventually(lambda name=name: ns.get("Footprint", f"jobset-{name}")["status"]["requests"], {"cpu": "6"})
        assert [report["metadata"]["name"] for report in ns.list("Footprint")] == [f"jobset-{name}"]

        cluster.delete("CustomResourceDefinition", f"jobsets.{JOBSET}")
        eventually(lambda: ns.list("Footprint"), [])
        eventually(lambda: f"jobsets.{JOBSET}: absent" in operator.get("/readyz")[1])
        ns.delete("Job", child["metadata"]["name"])

    eventually(lambda: [operator.get(path)[0] for path in ("/healthz", "/readyz")], [200, 200])
    ns.create(b.pod("after"))
    eventually(lambda: ns.exists("Footprint", "pod-after"))
    assert operator.pid == pid


def test_what_kueue_booked_is_shown_and_compared(cluster, ns, operator, tmp_path):
    install(cluster, tmp_path, "kueue.x-k8s.io", "v1beta1", "Workload")
    job = ns.create(b.job("train", parallelism=2, limits={"cpu": 4}))
    # An older Kueue put a LimitRange's default request before the limit.
    assignment = {"name": "main", "count": 2, "resourceUsage": {"cpu": "1"}}
    kueue_workload = b.manifest(
        "kueue.x-k8s.io/v1beta1",
        "Workload",
        "job-train-1a2b3",
        spec={"queueName": "research", "podSets": [{"name": "main", "count": 2}]},
        status={
            "admission": {"clusterQueue": "gpus", "podSetAssignments": [assignment]},
            "conditions": [{"type": "Admitted", "status": "True"}],
        },
    )
    ns.create(b.owned_by(kueue_workload, job))

    expected = {"queue": "research", "clusterQueue": "gpus", "admitted": True, "booked": {"cpu": "1"}}
    expected |= {"outlook": "Now", "assignments": [{"podSet": "main", "count": 2, "flavors": {}}]}
    eventually(lambda: ns.get("Footprint", "job-train")["status"]["kueue"], expected)
    (finding,) = ns.get("Footprint", "job-train")["status"]["findings"]
    assert finding["reason"] == "KueueMismatch"
    assert "0.5 cpu" in finding["message"]


def test_the_config_files_add_a_kind_and_kueues_transformations(start_cluster, start_operator, tmp_path):
    cluster = start_cluster()
    install(cluster, tmp_path, "argoproj.io", "v1alpha1", "Rollout")
    pod_set = {"template": "spec.template", "count": "spec.replicas"}
    rollouts = {"group": "argoproj.io", "kind": "Rollout", "plural": "rollouts", "versions": ["v1alpha1"]}
    credits = {"input": b.GPU, "strategy": "Replace", "outputs": {"example.com/credits": "10"}}
    kueue = {"kind": "Configuration", "resources": {"transformations": [credits]}}
    files = {
        "config": {
            "apiVersion": "kube-footprint.io/v1alpha1",
            "kind": "Config",
            "kinds": [rollouts | {"podSets": [pod_set]}],
        },
        "kueue-config": {"kind": "ConfigMap", "data": {"controller_manager_config.yaml": yaml.safe_dump(kueue)}},
    }
    for flag, document in files.items():
        (tmp_path / flag).write_text(yaml.safe_dump(document))
    start_operator(cluster, *(f"--{flag}={tmp_path / flag}" for flag in files), kubeconfig=cluster.admin_kubeconfig)

    template = {"spec": b.pod_spec(limits={b.GPU: 1})}
    cluster.create(b.manifest("argoproj.io/v1alpha1", "Rollout", "web", spec={"replicas": 3, "template": template}))
    report = eventually(lambda: cluster.get("Footprint", "rollout-web")["status"])
    assert (report["requests"], report["reserved"]) == ({"example.com/credits": "30"}, {b.GPU: "3"})
