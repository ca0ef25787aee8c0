"""Prerequisites, object quotas and disruption budgets, against the real API server and controllers."""

import json
from collections import Counter
from random import Random

import pytest
from pykube.exceptions import HTTPError

from tests.support import builders as b
from tests.support import generated, security
from tests.support.generated import SCALE, SEED, VERSIONS
from tests.support.plugin import plugin, saved
from tests.support.waiting import eventually

# The sandbox turns ServiceAccount admission off, unless it is told which plugins to turn off.
pytestmark = pytest.mark.cluster(
    scheduler=True,
    controllers=True,
    fake_kubelet=True,
    nodes=[b.node("a", cpu=8)],
    api_flags={"disable-admission-plugins": "TaintNodesByCondition"},
)

ENFORCE = "pod-security.kubernetes.io/enforce"
STANDARDS = ("latest", "v1.7", "v1.18", "v1.21", "v1.22", "v1.24", "v1.26", "v1.28", "v1.30", "v1.31", "v1.33", "v1.40")
FAST = "fast.storageclass.storage.k8s.io"


@pytest.fixture
def ns(ns):
    eventually(lambda: ns.exists("ServiceAccount", "default"))
    return ns


def ask(ns, tmp_path, *objects, command=("inspect", "--cluster")):
    scope = ("--kubeconfig", ns.admin_kubeconfig, "-n", ns.namespace)
    return plugin(*command, "-f", saved(tmp_path, *objects), *scope, "-o", "json")


def reasons(status):
    return {finding["reason"] for finding in status["findings"] if finding["severity"] != "info"}


def refusal(ns, obj, *, dry_run=False):
    try:
        ns.create(obj, dry_run=dry_run)
    except HTTPError as error:
        return error
    return None


def with_quota(ns, hard):
    ns.create(b.quota(hard=hard))
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"].keys(), hard.keys())


def complaints(ns):
    """The StatefulSet controller only logs a refused revision."""
    log = (ns.plane.directory / "kube-controller-manager.log").read_text().splitlines()
    return [*(event["message"] for event in ns.list("Event")), *(line for line in log if ns.namespace in line)]


def failed_creations(ns):
    return " ".join(event["message"] for event in ns.list("Event", fields="reason=FailedCreate"))


@pytest.mark.parametrize("version", VERSIONS)
def test_pod_security_refuses_the_pods_that_the_api_server_does(start_cluster, version):
    rng, cluster = Random(f"{SEED}/{version}"), start_cluster(version=version, crds=())
    policies = [
        {ENFORCE: level, f"{ENFORCE}-version": each} for level in ("baseline", "restricted") for each in STANDARDS
    ]
    namespaces = [cluster.create(b.namespace(f"case-{index}", labels=labels)) for index, labels in enumerate(policies)]
    outcomes, disagreements = Counter(), []
    for namespace in namespaces:
        cluster.namespace = namespace["metadata"]["name"]
        for pod in (security.random_pod(rng) for _ in range(15 * SCALE)):
            error = refusal(cluster, pod, dry_run=True)
            if error is None or error.code == 403:  # or else it is not a valid pod
                status = generated.predict([namespace, pod], cluster.namespace, version)
                outcomes[bool(error)] += 1
                if ("PodSecurityViolation" in reasons(status)) != bool(error):
                    disagreements.append(f"real: {error}\nours: {status['message']}\n{json.dumps([namespace, pod])}")
    assert not disagreements, "\n\n".join(disagreements)
    assert min(outcomes[True], outcomes[False]) > outcomes.total() / 5


@pytest.mark.parametrize(
    ("field", "build", "reason"),
    [
        ("serviceAccountName", b.service_account, "ServiceAccountMissing"),
        ("priorityClassName", b.priority_class, "PriorityClassMissing"),
        ("runtimeClassName", b.runtime_class, "RuntimeClassMismatch"),
    ],
)
def test_a_missing_prerequisite_stops_the_pods_until_it_is_there(ns, tmp_path, field, build, reason):
    work, needed = b.job("work", **{field: ns.namespace}), build(ns.namespace)
    assert reasons(ask(ns, tmp_path, work).statuses["job-work"]) == {reason}
    assert ask(ns, tmp_path, work, needed).statuses["job-work"]["verdict"] == "Ok"
    refused, excused = (ask(ns, tmp_path, work, *more, command=("inspect", "--dry-run")) for more in ([], [needed]))
    assert refused.status == 1 and "DryRunRefused" in reasons(refused.statuses["job-work"])
    assert excused.status == 0 and reasons(excused.statuses["job-work"]) == {"IncompleteData"}

    ns.create(work)
    eventually(lambda: ns.namespace in failed_creations(ns))
    ns.create(needed)
    eventually(lambda: refusal(ns, b.pod("probe", **{field: ns.namespace}), dry_run=True) is None)


def test_a_dry_run_that_a_full_quota_refuses_is_an_error_unless_its_own_pods_fill_it(ns, tmp_path):
    with_quota(ns, {"pods": 1})
    ns.create(holder := b.deployment("holder", spec={"strategy": {"type": "Recreate"}}))
    eventually(lambda: ns.list("Pod"))
    new, own = (ask(ns, tmp_path, work, command=("inspect", "--dry-run")) for work in (b.job("new"), holder))
    assert (new.status, reasons(new.statuses["job-new"])) == (1, {"DryRunRefused", "QuotaExceeded"})
    assert (own.status, reasons(own.statuses["deployment-holder"])) == (0, {"IncompleteData"})


def test_a_stricter_namespace_keeps_its_pods_and_refuses_the_next(ns, tmp_path):
    ns.create(b.deployment("web"))
    (pod,) = eventually(lambda: ns.list("Pod", fields="status.phase=Running"))
    stricter = b.namespace(ns.namespace, labels={ENFORCE: "restricted"})
    result = ask(ns, tmp_path, stricter, command=("what-if",))
    (change,) = result.json["items"]
    assert (result.status, change["after"]["verdict"], change["atRestart"]["verdict"]) == (1, "Ok", "Rejected")

    ns.apply(stricter)
    eventually(lambda: refusal(ns, b.pod("probe"), dry_run=True))
    ns.delete("Pod", pod["metadata"]["name"])
    eventually(lambda: "violates PodSecurity" in failed_creations(ns))


def random_object(rng, name):
    service_type = rng.choice(("ClusterIP", "NodePort", "LoadBalancer", "LoadBalancer"))
    without_ports = {"allocateLoadBalancerNodePorts": rng.random() < 0.5} if service_type == "LoadBalancer" else {}
    storage_class = rng.choice(
        ({}, {"storageClassName": "fast"}, {"storageClassName": "slow"}, {"storageClassName": ""})
    )
    return rng.choice(
        (
            *[b.service(name, ports=rng.randint(1, 3), type=service_type, **without_ports)] * 2,
            *[b.claim(name, size=rng.choice(("1Gi", "2500Mi", "3G")), **storage_class)] * 3,
            b.manifest("v1", rng.choice(("Secret", "ConfigMap")), name),
            b.disruption_budget(name, {"app": name}, maxUnavailable=1),
        )
    )


def test_a_quota_refuses_the_objects_that_the_api_server_does(cluster, tmp_path):
    rng = Random(SEED)
    counts = ("services", "services.nodeports", "services.loadbalancers", "secrets", "count/configmaps")
    counts += ("persistentvolumeclaims", f"{FAST}/persistentvolumeclaims", "count/poddisruptionbudgets.policy")
    choices = dict.fromkeys(counts, ("0", "1", "2")) | dict.fromkeys(
        ("requests.storage", f"{FAST}/requests.storage"), ("2Gi", "5Gi")
    )
    cluster.apply(b.storage_class("fast", default=True))
    eventually(lambda: cluster.create(b.claim("probe"), dry_run=True)["spec"].get("storageClassName"), "fast")
    outcomes = Counter()
    for ns in [cluster.new_namespace() for _ in range(12 * SCALE)]:
        ns.create(old := random_object(rng, "a"))
        with_quota(ns, {entry: rng.choice(choices[entry]) for entry in rng.sample(sorted(choices), 4)})
        # One that exists is applied again, unless it is of a kind that is never read.
        again = [] if old["kind"] in ("Secret", "ConfigMap") else [old]
        objects = [random_object(rng, f"b{index}") for index in range(4)]
        reports = ask(ns, tmp_path, *again, *objects).json["items"]
        said = " ".join(finding["message"] for report in reports for finding in report["status"]["findings"])
        assert f"{old['kind']} a:" not in said
        for obj in objects:
            error = refusal(ns, obj)
            assert error is None or "exceeded quota" in str(error)
            assert (f"{obj['kind']} {obj['metadata']['name']}:" in said) == bool(error), (said, error, objects)
            outcomes[bool(error)] += 1
    assert min(outcomes[True], outcomes[False]) >= 5


@pytest.mark.parametrize(("storage", "pods"), [("25Gi", 2), ("30Gi", 3)])
def test_a_stateful_set_gets_the_pods_whose_claims_fit(ns, tmp_path, storage, pods):
    ns.create(b.claim("data-db-1", size="10Gi"))
    with_quota(ns, {"requests.storage": storage})
    template = {key: value for key, value in b.claim("data", size="10Gi").items() if key in ("metadata", "spec")}
    work = b.stateful_set(
        "db", replicas=3, spec={"podManagementPolicy": "Parallel", "volumeClaimTemplates": [template]}
    )
    assert ask(ns, tmp_path, work).statuses["statefulset-db"]["podSets"][0]["quotaAllows"] == pods

    ns.create(work)
    eventually(lambda: (len(ns.list("Pod")), "exceeded quota" in failed_creations(ns)), (pods, pods < 3))


@pytest.mark.parametrize(
    ("entry", "build"),
    [
        ("count/deployments.apps", b.deployment),
        ("count/replicasets.apps", b.deployment),
        ("count/controllerrevisions.apps", b.stateful_set),
        ("count/jobs.batch", b.job),
    ],
)
def test_a_count_of_objects_stops_the_second_workload(ns, tmp_path, entry, build):
    with_quota(ns, {entry: 1})
    statuses = ask(ns, tmp_path, build("first"), build("second")).statuses
    assert [status["verdict"] for status in statuses.values()] == ["Ok", "OverQuota"]

    ns.create(build("first"))
    eventually(lambda: len(ns.list("Pod")), 1)
    assert ask(ns, tmp_path, build("first")).status == 0
    if refusal(ns, build("second")) is None:
        eventually(lambda: any("exceeded quota" in line and "second" in line for line in complaints(ns)))
    assert len(ns.list("Pod")) == 1


def test_an_update_whose_replica_set_is_refused_is_foreseen_and_then_seen(ns, tmp_path):
    with_quota(ns, {"count/replicasets.apps": 1})
    ns.apply(b.deployment("web"))
    eventually(lambda: ns.get("ResourceQuota", "quota")["status"]["used"], {"count/replicasets.apps": "1"})
    eventually(lambda: len(ns.list("Pod")), 1)
    updated = b.deployment("web", b.container(image="new"))
    assert ask(ns, tmp_path, b.deployment("web")).statuses["deployment-web"]["verdict"] == "Ok"
    assert ask(ns, tmp_path, updated).statuses["deployment-web"]["verdict"] == "OverQuota"

    ns.apply(updated)
    scope = ("--kubeconfig", ns.admin_kubeconfig, "-n", ns.namespace, "-o", "json")
    eventually(lambda: plugin("inspect", *scope).statuses["deployment-web"]["verdict"], "OverQuota")
    (change,) = ask(ns, tmp_path, b.quota(hard={"count/replicasets.apps": 2}), command=("what-if",)).json["items"]
    assert change["after"]["verdict"] == "Ok"


@pytest.mark.parametrize("command", ["inspect", "what-if"])
def test_a_service_that_a_quota_refuses_fails_even_with_no_workload_beside_it(ns, tmp_path, command):
    with_quota(ns, {"services": 0})
    service = b.service("web")
    service["metadata"]["namespace"] = ns.namespace
    result = plugin(command, "--cluster", "-f", saved(tmp_path, service), "--kubeconfig", ns.admin_kubeconfig)
    assert (result.status, "no room for Service web" in result.out) == (1, True)
    assert refusal(ns, service) is not None


def test_a_release_whose_pods_need_each_other_is_foreseen_to_run(ns, tmp_path):
    release = b.deployment("app", **b.affinity(b.pod_term(app="db"))), b.deployment("db")
    assert [status["verdict"] for status in ask(ns, tmp_path, *release).statuses.values()] == ["Ok", "Ok"]
    ns.apply(*release)
    eventually(lambda: [pod["spec"].get("nodeName") for pod in ns.list("Pod")], ["a", "a"])


@pytest.mark.parametrize("retries", [0, 1])
def test_a_job_fails_by_an_eviction_if_a_drain_says_so(ns, tmp_path, retries):
    ns.create(b.job("once", spec={"backoffLimit": retries}))
    eventually(lambda: [pod["status"]["phase"] for pod in ns.list("Pod")], ["Running"])
    changes = ask(ns, tmp_path, b.node("spare"), command=("what-if", "--remove-node", "a")).json["items"]
    ours = [
        finding["reason"] for item in changes if item["namespace"] == ns.namespace for finding in item["newFindings"]
    ]
    assert ours == ["JobWouldFail", "LosesPods"] * (not retries)

    ns.kubectl("delete", "pods", "--all", "-n", ns.namespace)
    eventually(lambda: ns.get("Job", "once")["status"].get("failed"), 1)
    conditions = ns.get("Job", "once")["status"].get("conditions", [])
    assert any(condition["type"] == "FailureTarget" for condition in conditions) == bool(ours)


def test_a_budget_is_called_blocking_if_the_controller_allows_no_disruption(ns, tmp_path):
    bounds = [{"minAvailable": value} for value in (2, 3, "66%", "67%", "100%")]
    bounds += [{}, *({"maxUnavailable": value} for value in (0, 1, "0%", "1%"))]
    works = [b.deployment(f"w{index}", replicas=3) for index in range(len(bounds))]
    budgets = [b.disruption_budget(f"w{index}", {"app": f"w{index}"}, **bound) for index, bound in enumerate(bounds)]
    statuses = ask(ns, tmp_path, *works, *budgets).statuses
    ours = ["EvictionBlocked" in reasons(status) for status in statuses.values()]
    assert 0 < sum(ours) < len(ours)

    ns.apply(*works, *budgets)
    eventually(lambda: [item["status"]["currentHealthy"] for item in ns.list("PodDisruptionBudget")], [3] * len(bounds))
    assert [item["status"]["disruptionsAllowed"] == 0 for item in ns.list("PodDisruptionBudget")] == ours


def test_the_operator_publishes_it_and_follows_each_change(ns, operator):
    def published():
        return ns.get("Footprint", "deployment-web")["status"]

    with_quota(ns, {"cpu": 3})
    ns.create(b.deployment("web", requests={"cpu": 1}, serviceAccountName="runner"))
    eventually(lambda: reasons(published()), {"ServiceAccountMissing"})
    ns.create(b.service_account("runner"))
    eventually(lambda: (published()["verdict"], published()["live"]["pods"], reasons(published())), ("Ok", 1, set()))

    ns.create(b.pod_autoscaler("web", 1, 5))
    ns.create(b.disruption_budget("keep", {"app": "web"}, minAvailable=1))
    ns.kubectl("label", "namespace", ns.namespace, f"{ENFORCE}=restricted")
    eventually(lambda: reasons(published()), {"ScaleUpBlocked", "EvictionBlocked", "NextPodRefused"})
    assert (published()["autoscaling"]["reservedAtMax"], published()["autoscaling"]["reachableReplicas"]) == (
        {"cpu": "5"},
        3,
    )

    ns.kubectl("label", "namespace", ns.namespace, f"{ENFORCE}-")
    ns.kubectl("scale", "deployment/web", "--replicas=5")  # as the autoscaler would
    eventually(lambda: (published()["verdict"], len(ns.list("Pod"))), ("OverQuota", 3))
    assert "EvictionBlocked" not in reasons(published())
