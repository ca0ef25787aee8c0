"""A release in files: what is not counted, what is misspelt, what does not fit together, and the totals."""

import pytest
import yaml

from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding
from tests.support.plugin import plugin, saved

RESOURCES = {"requests": {"cpu": "1"}}


def custom(api_version, kind, **spec):
    return b.manifest(api_version, kind, "work", spec=spec)


@pytest.mark.parametrize(
    "obj",
    [
        custom("postgresql.cnpg.io/v1", "Cluster", instances=3),
        custom("serving.knative.dev/v1", "Service"),
        custom("sparkoperator.k8s.io/v1beta2", "ScheduledSparkApplication"),
        custom("example.com/v1", "Herd", roles=[{"template": {"spec": b.pod_spec()}}]),
        custom("example.com/v1", "Herd", broker={"resources": RESOURCES}),
        custom("example.com/v1", "Herd", broker={"resources": {"cpu": 2, "memory": "4Gi"}}),
        custom("kubevirt.io/v1", "VirtualMachine", runStrategy="Always"),
        custom("kubevirt.io/v1", "VirtualMachine", running=True),
        custom("gateway.networking.k8s.io/v1", "Gateway", gatewayClassName="istio-waypoint"),
        custom("example.com/v1", "Herd", sidecarResources={"limits": {b.GPU: 1}}),
    ],
)
def test_what_makes_pods_is_named_with_its_line(tmp_path, obj):
    path = saved(tmp_path, obj, b.job("other", requests={"cpu": 2}))
    result = plugin("inspect", "-f", path)
    assert result.status == 0
    assert (
        f"{path}:2: warning: {obj['kind'].lower()}/work:" in result.out and "--config file [NotCounted]" in result.out
    )
    assert result.lines[-2:] == [
        "In all: 2 workloads, 1 pod, 2 cpu",
        "These totals are partial: the pods of 1 workload are not known.",
    ]
    assert s.status(obj)["verdict"] == "Unknown" and s.namespace_status(obj)["notCounted"] == 1


@pytest.mark.parametrize(
    "obj",
    [
        custom("monitoring.coreos.com/v1", "ServiceMonitor", endpoints=[{"port": "web"}]),
        custom("serving.kserve.io/v1alpha1", "ClusterServingRuntime", **b.pod_spec()),
        custom("argoproj.io/v1alpha1", "WorkflowTemplate", templates=[{"container": {"resources": RESOURCES}}]),
        custom("kubevirt.io/v1", "VirtualMachine", runStrategy="Halted", template={"resources": RESOURCES}),
        custom("kubevirt.io/v1", "VirtualMachine", running=False),
        custom("gateway.networking.k8s.io/v1", "Gateway", gatewayClassName="gke-l7-global-external-managed"),
        custom("karpenter.sh/v1alpha5", "Provisioner", limits={"resources": {"cpu": 1000}}),
        custom("cluster.x-k8s.io/v1beta1", "Cluster"),
        custom("example.com/v1", "Disk", resources={"requests": {"storage": "1Gi"}}),
        custom("kyverno.io/v1", "ClusterPolicy", rules=[{"validate": {"pattern": {"spec": b.pod_spec()}}}]),
        custom("apiextensions.k8s.io/v1", "CustomResourceDefinition", default={"resources": RESOURCES}),
        custom("argoproj.io/v1alpha1", "Workflow") | {"status": {"phase": "Succeeded"}},
        {"apiVersion": "kustomize.config.k8s.io/v1beta1", "kind": "Kustomization"},
        b.service("x", ports=0) | {"spec": "spoilt"},
    ],
)
def test_what_makes_no_pods_is_passed_over(obj):
    assert s.reports(obj) == []


@pytest.mark.parametrize(
    "obj",
    [
        custom("helm.toolkit.fluxcd.io/v2", "HelmRelease", values={"resources": RESOURCES}),
        custom("kustomize.toolkit.fluxcd.io/v1", "Kustomization", path="./apps"),
        custom("argoproj.io/v1alpha1", "Application"),
        custom("argoproj.io/v1alpha1", "ApplicationSet"),
    ],
)
def test_a_release_is_to_be_rendered(obj):
    assert_finding(s.status(obj), "NotCounted", obj["kind"], "render it")


def test_a_stored_object_is_counted_by_its_pods_as_the_operator_would():
    owner = custom("postgresql.cnpg.io/v1", "Cluster")
    pod = s.running("work-1", owner=owner, requests={"cpu": 1})
    assert s.reports(s.stored(owner), pod) == s.reports(pod)
    status = s.status(owner, pod)
    assert status["reserved"] == {"cpu": "1"}
    assert_finding(status, "NotCounted", "the pods that it has now")


@pytest.mark.parametrize(
    ("work", "line", "fix"),
    [
        (b.deployment("work", nodeselector={"pool": "gpu"}), "nodeselector:", "`nodeSelector`"),
        (b.job("work", toleration=[{"key": "a"}]), "toleration:", "`tolerations`"),
        (b.cron_job("work", initcontainers=[b.container("a")]), "initcontainers:", "`initContainers`"),
        (b.pod("work", priorityClass="high"), "priorityClass:", "`priorityClassName`"),
        (b.deployment("work", spec={"replica": 3}), "replica:", "`replicas`"),
        (b.deployment("work", affinity={"podAntiaffinity": {"a": 1}}), "podAntiaffinity:", "`podAntiAffinity`"),
        (b.stateful_set("work", spec={"volumeClaimTemplate": [{}]}), "volumeClaimTemplate:", "`volumeClaimTemplates`"),
        (b.deployment("work", spec={"nodeSelector": {"pool": "gpu"}}), "nodeSelector:", "in the pod's spec"),
        (b.job("work", b.container(tolerations=[{"key": "a"}])), "tolerations:", "in the pod's spec"),
        (b.job("work", env=[{"name": "a"}]), "env:", "belongs in a container"),
        (b.job("work", b.container(livenessProbe={"httpget": {"port": 1}})), "httpget:", "`httpGet`"),
        (b.job("work", futureField=1), "futureField:", "not a field in Kubernetes 1."),
        (b.job("work") | {"parallelism": 2}, "parallelism: 2", "not a field"),
        (b.job("work", b.container(limit={"cpu": 1})), "limit:", "`resources.limits`"),
    ],
)
def test_a_misspelt_field_is_named_with_its_line(tmp_path, work, line, fix):
    path = saved(tmp_path, work)
    (row,) = [row for row in plugin("inspect", "-f", path, "-o", "csv").out.splitlines() if "UnknownField" in row]
    assert fix in row and line in path.read_text().splitlines()[int(row.rpartition(",")[2]) - 1]


@pytest.mark.parametrize(
    "written", [{"resource": RESOURCES}, {"resources": {"request": {}}}, {"resources": {"limit": {}}}]
)
def test_misspelt_resources_leave_no_figure_to_give(written):
    assert_finding(s.status(b.job("work", b.container() | written)), "Unreadable", "did you mean")


def test_valid_and_empty_fields_are_left_alone():
    fields = {
        "serviceAccount": "a",
        "hostname": "a",
        "priority": 0,
        "hostUsers": False,
        "afinity": {},
    }
    assert s.status(b.stateful_set("work", b.container(restartPolicyRules=[{}]), **fields))["findings"] == []


def test_workloads_that_fit_only_alone_are_told_that_one_is_left_short(tmp_path):
    jobs = [b.job(name, parallelism=2, requests={"cpu": 3}) for name in ("a", "b", "c")]
    files = saved(tmp_path, b.node("a", cpu=14), *jobs)
    result = plugin("inspect", "-f", files, "-o", "json")
    assert [(item["verdict"], list(s.findings(item))) for item in result.statuses.values()] == [
        ("Unknown", ["NoRoomTogether", "PlacementOrderMatters"])
    ] * 3
    assert "with job/b and job/c" in result.statuses["job-a"]["message"]
    alone = plugin("inspect", "-f", files, "--alone", "-o", "json").statuses
    assert [(item["verdict"], item["findings"]) for item in alone.values()] == [("Ok", [])] * 3
    assert result.statuses == s.statuses(b.node("a", cpu=14), *jobs)


def test_the_files_share_what_a_quota_has_left(tmp_path):
    hard = {"cpu": 10, "requests.storage": "10Gi", "services": 5}
    quota = s.counted(b.quota(hard=hard), {"cpu": "5", "requests.storage": "1Gi", "services": "0"})
    claims = {"volumeClaimTemplates": [b.claim("data", size="3Gi")]}
    sets = [b.stateful_set(name, spec=claims, requests={"cpu": 3}) for name in "ab"]
    context = quota, b.node("a"), b.storage_class("disk", default=True)
    scaler = b.pod_autoscaler("a", 1, 1, kind="StatefulSet")
    result = plugin("inspect", "-f", saved(tmp_path, *context, b.claim("extra", size="2Gi"), scaler, *sets))
    assert result.status == 1 and result.out.count("[OverQuotaTogether]") == 2
    assert result.lines[-7:] == [
        "In all: 2 workloads, 2 pods, 6 cpu",
        "",
        "AGAINST RESOURCE NEW IN-USE LIMIT LEFT",
        "quota/quota cpu 6 5 10 1 short",
        "quota/quota requests.storage 8Gi 1Gi 10Gi 1Gi",
        "nodes cpu 6 0 16 10",
        "nodes pods 2 0 110 108",
    ]


@pytest.mark.parametrize(("hard", "reasons"), [("8Gi", []), ("7Gi", ["OverQuotaTogether", "PlacementOrderMatters"])])
def test_a_claim_in_the_files_is_charged_once_however_many_workloads_arrive(hard, reasons):
    quota = s.counted(b.quota(hard={"requests.storage": hard}), {"requests.storage": "0"})
    sets = [
        b.stateful_set(name, spec={"volumeClaimTemplates": [b.claim("data", size="2Gi")]})
        for name in ("a", "b", "work")
    ]
    context = quota, b.node("a"), b.storage_class("disk", default=True), b.claim("extra", size="2Gi")
    assert list(s.findings(s.status(*context, *sets))) == reasons


def test_the_totals_give_the_autoscalers_maximum(tmp_path):
    path = saved(tmp_path, b.deployment("web", requests={"cpu": 1}), b.pod_autoscaler("web", 1, 6))
    assert plugin("inspect", "-f", path).lines[-2] == "With every autoscaler at its maximum: 6 cpu"
    assert "at its autoscaler's maximum of 6 6 cpu" in plugin("explain", "-f", path).lines


def test_a_proposed_namespace_keeps_the_labels_that_it_does_not_name(tmp_path):
    live = s.stored(b.namespace("default", labels={"pod-security.kubernetes.io/enforce": "baseline"}))
    (tmp_path / "all.yaml").write_text(yaml.safe_dump_all([live, b.namespace("default"), b.job("work", hostPID=True)]))
    assert plugin("inspect", "-f", tmp_path / "all.yaml", "-o", "json").statuses["job-work"]["verdict"] == "Rejected"


def test_a_suspended_job_does_not_run_with_the_others():
    first, held = b.job("first", requests={"cpu": 9}), b.job("work", requests={"cpu": 9}, spec={"suspend": True})
    assert s.statuses(b.node("a"), held, b.job("small"), first)["job-first"]["findings"] == []


def test_workloads_that_compete_for_volumes_are_told_so():
    disks = (
        b.storage_class("local", provisioner="kubernetes.io/no-provisioner"),
        b.volume("only", storageClassName="local"),
    )
    data = {"volumeClaimTemplates": [b.claim("data", storageClassName="local")]}
    objects = b.node("a"), *map(s.stored, disks), b.stateful_set("first", spec=data), b.stateful_set("work", spec=data)
    s.assert_finding(s.status(*objects), "NoRoomTogether", "statefulset/first")
    assert s.status(*objects)["verdict"] == "Unknown"
