"""The chart's optional values. What they render is offered to a real API server."""

import shutil

import pytest
import yaml

from footprint.sandbox.process import environment
from tests.support import builders as b
from tests.support.chart import CHART, IMAGE, only, rendered, run_helm

pytestmark = pytest.mark.cluster(crds=())

SELECTOR = {"app.kubernetes.io/name": "kube-footprint"}
ZONES = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}
ARM = {"matchExpressions": [{"key": "kubernetes.io/arch", "operator": "In", "values": ["arm64"]}]}
EVERYTHING = {
    "image": IMAGE["image"] | {"pullPolicy": "Always"},
    "namespaceOverride": "123",  # YAML would read it as a number
    "config": {"ignoredResources": ["example.com/licence"]},
    "extraEnv": [{"name": "NO_PROXY", "value": "*"}],
    "priorityClassName": "system-cluster-critical",
    "affinity": {"nodeAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [ARM]}}},
    "topologySpreadConstraints": [ZONES, ZONES | {"topologyKey": "rack", "labelSelector": {"matchLabels": {"a": "b"}}}],
    "commonLabels": {"team": "007", "app.kubernetes.io/name": "ignored"},
    "commonAnnotations": {"example.com/note": "true"},
    "podLabels": {"team": "pods"},
    "podAnnotations": {"example.com/pod": "a: b\nc"},
    "service": {"annotations": {"prometheus.io/scrape": "true"}},
    "serviceAccount": {"annotations": {"example.com/role": "none"}},
    "podDisruptionBudget": {"enabled": True, "minAvailable": "50%"},
    "networkPolicy": {"enabled": True, "ingressFrom": [{"namespaceSelector": {"matchLabels": {"a": "b"}}}]},
    "serviceMonitor": {"enabled": True, "namespace": "prom", "labels": {"release": "prom"}, "interval": "1m30s"},
    "prometheusRule": {"enabled": True, "alertLabels": {"team": "a"}, "disabledAlerts": ["WorkloadsCannotRun"]},
    "dashboard": {"enabled": True, "annotations": {"grafana_folder": "Capacity"}},
}


@pytest.fixture(scope="module")
def objects():
    return [obj for obj in rendered(EVERYTHING) if obj["kind"] != "CustomResourceDefinition"]


def test_the_api_server_accepts_every_object(cluster, objects):
    cluster.create(b.namespace("123"))
    for obj in objects:
        if not obj["apiVersion"].startswith("monitoring.coreos.com/"):
            cluster.create(obj, dry_run=True)


def test_common_labels_and_annotations_are_everywhere_but_in_selectors(objects):
    for obj in objects:
        assert obj["metadata"]["labels"].items() >= (SELECTOR | {"team": "007"}).items()
        assert obj["metadata"]["annotations"]["example.com/note"] == "true"
    for kind in ("Deployment", "PodDisruptionBudget", "ServiceMonitor"):
        assert only(objects, kind)["spec"]["selector"] == {"matchLabels": SELECTOR}
    assert only(objects, "Service")["spec"]["selector"] == SELECTOR
    assert only(objects, "NetworkPolicy")["spec"]["podSelector"] == {"matchLabels": SELECTOR}
    assert "prometheus.io/scrape" in only(objects, "Service")["metadata"]["annotations"]
    assert "example.com/role" in only(objects, "ServiceAccount")["metadata"]["annotations"]


def test_the_pod_gets_its_values(objects):
    template = only(objects, "Deployment")["spec"]["template"]
    pod, (container,) = template["spec"], template["spec"]["containers"]

    assert template["metadata"]["labels"] == SELECTOR | {"team": "pods"}
    assert template["metadata"]["annotations"].keys() == {"example.com/note", "example.com/pod", "checksum/config"}
    assert (container["env"], container["imagePullPolicy"]) == (EVERYTHING["extraEnv"], "Always")
    assert (pod["affinity"], pod["priorityClassName"]) == (EVERYTHING["affinity"], "system-cluster-critical")
    selectors = [constraint["labelSelector"]["matchLabels"] for constraint in pod["topologySpreadConstraints"]]
    assert selectors == [SELECTOR, {"a": "b"}]


def test_the_optional_objects_get_their_values(objects):
    budget, monitor = only(objects, "PodDisruptionBudget")["spec"], only(objects, "ServiceMonitor")
    assert (budget["minAvailable"], "maxUnavailable" in budget) == ("50%", False)
    assert only(objects, "NetworkPolicy")["spec"]["ingress"][0]["from"] == EVERYTHING["networkPolicy"]["ingressFrom"]
    assert (monitor["metadata"]["namespace"], monitor["metadata"]["labels"]["release"]) == ("prom", "prom")
    (endpoint,), (port,) = monitor["spec"]["endpoints"], only(objects, "Service")["spec"]["ports"]
    assert (endpoint["port"], endpoint["interval"]) == (port["name"], "1m30s")
    alerts = {r["alert"]: r for group in only(objects, "PrometheusRule")["spec"]["groups"] for r in group["rules"]}
    assert "WorkloadsCannotRun" not in alerts
    assert alerts["KubeFootprintNotWriting"]["labels"] == {"severity": "warning", "team": "a"}


def test_an_overridden_namespace_replaces_that_of_the_release_everywhere(objects):
    assert "monitoring" not in yaml.safe_dump(objects).replace("monitoring.coreos.com", "")
    assert "system:serviceaccount:123:kube-footprint" in str(only(objects, "ValidatingAdmissionPolicy"))


def test_as_a_subchart(tmp_path):
    shutil.copytree(CHART, tmp_path / "charts" / "kube-footprint")
    dependency = {"name": "kube-footprint", "version": "*", "alias": "footprint", "condition": "footprint.enabled"}
    parent = {
        "apiVersion": "v2",
        "name": "platform",
        "version": "9.9.9",
        "appVersion": "9",
        "dependencies": [dependency],
    }
    (tmp_path / "Chart.yaml").write_text(yaml.safe_dump(parent))
    shared = {"global": {"anything": "at all"}}

    assert rendered(shared | {"footprint": EVERYTHING | {"enabled": True}}, tmp_path) == rendered(EVERYTHING)
    assert rendered(shared | {"footprint": {"enabled": False}}, tmp_path) == []


def test_the_config_takes_node_pools_and_device_classes():
    config = {"nodePools": [{"name": "gpus"}], "gpuDeviceClasses": ["gpu.example.com"]}
    (config_map,) = (obj for obj in rendered(IMAGE | {"config": config}) if obj["kind"] == "ConfigMap")
    assert yaml.safe_load(config_map["data"]["config.yaml"]).items() >= config.items()


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"admissionPolicy": None}, "admissionPolicy"),
        ({"commonLabels": {"replicas": 2}}, "/commonLabels/replicas"),
        ({"serviceMonitor": {"enable": True}}, "enable"),
        ({"serviceMonitor": {"interval": "30"}}, "/serviceMonitor/interval"),
        ({"podDisruptionBudget": {"minAvailable": "1"}}, "/podDisruptionBudget/minAvailable"),
        ({"prometheusRule": {"enabled": True, "disabledAlerts": ["Typo"]}}, "there is no alert Typo"),
    ],
)
def test_a_mistake_is_refused(values, complaint, tmp_path):
    result = run_helm(environment(tmp_path), "template", CHART, values=IMAGE | values)

    assert result.returncode != 0
    assert complaint in result.stderr
