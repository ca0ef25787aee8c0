"""What manifests/ installs, in both ways. No container runs here: that is for tests/e2e."""

import shutil

import pytest
import yaml
from pykube.exceptions import HTTPError

from footprint.sandbox.credentials import write_kubeconfig
from footprint.sandbox.process import environment
from tests.support import ROOT
from tests.support import builders as b
from tests.support.chart import CHART, run_helm
from tests.support.client import Client
from tests.support.convergence import our_annotations
from tests.support.credentials import NAME
from tests.support.observing import footprint_names
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(crds=(), controllers=True, nodes=[b.node("cpu-1")])

MANIFESTS = ROOT / "manifests"
IMAGE = "--set=image.repository=example.invalid/kube-footprint"
READ = ("list", "watch")

NODE_REPORTS = {"nodefootprints": {"create", "patch", "delete"}}
REPORTS = dict.fromkeys(("nodefootprints", "footprints", "namespacefootprints"), NODE_REPORTS["nodefootprints"])
REPORTS_AND_EVENTS = REPORTS | {"events": {"create"}}
ANNOTATING = REPORTS_AND_EVENTS | {"pods/status": {"patch"}}
LEASE = {"leases": {"create"}, f"leases/{NAME}": {"get", "update"}}

WIDGET = {"group": "example.com", "kind": "Widget", "plural": "widgets", "versions": ["v1"]}
LIMITED = {
    "replicas": 2,
    "annotate": False,
    "namespaces": ["team", "123"],  # YAML would read the second as a number
    "excludedNamespaces": ["123"],
    "config": {"kinds": [WIDGET | {"podSets": [{"template": "spec.template"}]}]},
    "kueueConfig": "kind: Configuration\nresources:\n  excludeResourcePrefixes: [example.com]\n",
    "extraArgs": ["--qps=500"],
}


def release(cluster, *args, values=None):
    result = run_helm(cluster.plane.env, *args, "--namespace=monitoring", values=values)
    assert result.returncode == 0, result.stderr


def identity(cluster, namespace, name=NAME):
    """A kubeconfig for a ServiceAccount."""
    plane, token = cluster.plane, cluster.post("ServiceAccount", name, "token", {}, namespace)["status"]["token"]
    path = plane.directory / f"{namespace}-{name}.kubeconfig"
    return write_kubeconfig(path, plane.url, plane.ca, {"token": token}, namespace)


def rights(kubeconfig, namespace, *, besides=()):
    """Resource to verbs, as the API server sums them up, without the reviews that anyone may ask for."""
    review = b.manifest("authorization.k8s.io/v1", "SelfSubjectRulesReview", None, spec={"namespace": namespace})
    found = {}
    for rule in Client(kubeconfig).create(review)["status"]["resourceRules"]:
        verbs = set(rule["verbs"]).difference(besides)
        for resource in rule["resources"]:
            if verbs and not resource.startswith("selfsubject"):
                found.setdefault("/".join([resource, *rule.get("resourceNames", ())]), set()).update(verbs)
    return found


def assert_pods_pass_restricted(cluster, namespace, count):
    with pytest.raises(HTTPError, match='violates PodSecurity "restricted'):
        Client(cluster.admin_kubeconfig, namespace).create(b.pod("unrestricted"))
    eventually(lambda: len(cluster.list("Pod", namespace, labels=f"app.kubernetes.io/name={NAME}")), count)


def installed(cluster):
    kinds = ("CustomResourceDefinition", "ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding")
    kinds += ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding")
    objects = [
        obj for kind in (*kinds, "ServiceAccount", "ConfigMap", "Service", "Deployment") for obj in cluster.list(kind)
    ]
    return [(obj["kind"], obj["metadata"]["name"]) for obj in objects if NAME in obj["metadata"]["name"]]


def deployed_flags(cluster, folder):
    """The Deployment's own flags, with its ConfigMap in a folder and its address left to the harness."""
    pod = cluster.get("Deployment", NAME, "monitoring")["spec"]["template"]["spec"]
    [container], [volume] = pod["containers"], pod["volumes"]
    for name, text in cluster.get("ConfigMap", volume["configMap"]["name"], "monitoring")["data"].items():
        (folder / name).write_text(text)
    mount = container["volumeMounts"][0]["mountPath"]
    return [flag.replace(mount, str(folder)) for flag in container["args"] if not flag.startswith("--listen")]


def widget_crd():
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    spec = {
        "group": "example.com",
        "scope": "Namespaced",
        "names": {"kind": "Widget", "plural": "widgets"},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    return b.manifest("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.example.com", spec=spec)


def test_kubectl_installs_and_removes_it(cluster, ns):
    cluster.kubectl("apply", "-k", MANIFESTS)

    assert_pods_pass_restricted(cluster, NAME, 1)
    operator = identity(cluster, NAME)
    eventually(lambda: rights(operator, "default", besides=READ), ANNOTATING)
    eventually(lambda: rights(operator, NAME, besides=READ), ANNOTATING | LEASE)
    assert not {"secrets", "configmaps", "*"} & rights(operator, NAME).keys()

    ns.create(b.manifest("v1", "ServiceAccount", "viewer"))
    viewer, account = identity(ns, ns.namespace, "viewer"), f"--serviceaccount={ns.namespace}:viewer"

    def visible_reports():
        return {name: verbs for name, verbs in rights(viewer, "default").items() if name in REPORTS}

    cluster.kubectl("create", "clusterrolebinding", "viewer", "--clusterrole=view", account)
    eventually(visible_reports, {"footprints": {"get", *READ}, "namespacefootprints": {"get", *READ}})
    cluster.kubectl("create", "clusterrolebinding", "node-viewer", f"--clusterrole={NAME}-view-nodes", account)
    eventually(visible_reports, {name: {"get", *READ} for name in REPORTS})

    cluster.kubectl("delete", "-k", MANIFESTS, "--wait=false")

    eventually(lambda: installed(cluster), [])
    assert "deletionTimestamp" in cluster.get("Namespace", NAME)["metadata"]


def test_helm_installs_upgrades_limits_and_removes_it(cluster, start_operator, tmp_path):
    cluster.create(b.namespace("monitoring", labels={"pod-security.kubernetes.io/enforce": "restricted"}))
    team, excluded, other = map(cluster.new_namespace, ("team", "123", "other"))
    older = shutil.copytree(CHART, tmp_path / "older")
    (older / "generated/crds.yaml").write_text((CHART / "generated/crds.yaml").read_text().replace("- fp\n", "- old\n"))

    def short_names():
        return cluster.get("CustomResourceDefinition", "footprints.kube-footprint.io")["spec"]["names"]["shortNames"]

    release(cluster, "install", "any-name", older, IMAGE, "--set=replicas=0")

    assert short_names() == ["old"]
    operator = identity(cluster, "monitoring")
    eventually(lambda: rights(operator, "other", besides=READ), ANNOTATING)

    release(cluster, "upgrade", "any-name", CHART, IMAGE, values=LIMITED)

    assert short_names() == ["fp"]
    assert_pods_pass_restricted(cluster, "monitoring", 2)
    eventually(lambda: rights(operator, "team", besides=READ), REPORTS_AND_EVENTS)
    eventually(lambda: rights(operator, "other", besides=READ), NODE_REPORTS)
    assert rights(operator, "monitoring", besides=READ) == NODE_REPORTS | LEASE
    assert "pods" not in rights(operator, "other")

    (tmp_path / "widgets.yaml").write_text(yaml.safe_dump(widget_crd()))
    team.install_crds(tmp_path / "widgets.yaml")
    template = {"spec": b.pod_spec(limits={"cpu": 1, "example.com/licence": 1})}
    team.create(b.manifest("example.com/v1", "Widget", "custom", spec={"template": template}))
    for ns in (team, excluded, other):
        ns.create(b.pod("solo", requests={"cpu": 1}, nodeName="cpu-1"))

    running = start_operator(cluster, *deployed_flags(cluster, tmp_path), kubeconfig=operator)

    eventually(lambda: footprint_names(team), {"pod-solo", "widget-custom"})
    assert team.get("Footprint", "widget-custom")["status"]["requests"] == {"cpu": "1"}  # by Kueue's configuration
    node = eventually(lambda: cluster.get("NodeFootprint", "cpu-1")["status"])
    assert (node["partial"], node["reserved"]["cpu"]) == (True, "2")
    eventually(lambda: team.list("Event", fields="involvedObject.name=custom,reason=NoNodeFits"))
    assert footprint_names(excluded) == footprint_names(other) == set()
    assert our_annotations(team.get("Pod", "solo")) == {}
    assert running.metric("kube_footprint_watch_forbidden") == 0
    assert running.metric("kube_footprint_writes_total", result="refused") == 0
    running.stop()

    release(cluster, "uninstall", "any-name")

    eventually(lambda: installed(cluster), [])


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"image": {"repository": ""}}, "set image.repository"),
        ({"anotate": False}, "anotate"),
        ({"annotate": "false"}, "/annotate"),
        ({"resources": {"limits": {"memroy": "1Gi"}}}, "memroy"),
        ({"namespaces": ["a,b"]}, "/namespaces/0"),
        ({"config": {"kinds": [LIMITED["config"]["kinds"][0] | {"plural": "*"}]}}, "/config/kinds/0/plural"),
        ({"extraArgs": ["--namespace=team"]}, "extraArgs cannot hold --namespace=team"),
    ],
)
def test_the_chart_refuses_a_mistake(values, complaint, tmp_path):
    result = run_helm(environment(tmp_path), "template", CHART, values={"image": {"repository": "ours"}} | values)

    assert result.returncode != 0
    assert complaint in result.stderr
