import pytest
import yaml

from footprint.core.manifest.field import Field, InputError
from footprint.kinds.custom import read_kinds
from tests.support import ROOT, Json
from tests.support.builders import anti_affinity, limit_range, manifest, node, pod_spec, pod_term, quota, replica_set
from tests.unit.kinds.support import container_names, counts, live_pod, status, stored, template

ROLLOUT = {
    "group": "argoproj.io",
    "kind": "Rollout",
    "plural": "rollouts",
    "versions": ["v1alpha1"],
    "podSets": [{"template": "spec.template", "count": "spec.replicas"}],
}
HERD = ROLLOUT | {
    "podSets": [
        {"name": "lead", "template": "spec.roles[0].pods", "selector": {"role": "lead"}},
        {"name": "rest", "template": "spec.roles[1].pods", "count": "spec.roles[1].size"},
    ]
}


def config(*kinds: Json) -> Json:
    return {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config", "kinds": list(kinds)}


def rollout(**spec: object) -> Json:
    return manifest("argoproj.io/v1alpha1", "Rollout", "work", spec=spec)


def test_it_is_charged_from_its_admitted_pods() -> None:
    work = rollout(replicas=3, template={"spec": pod_spec(limits={"cpu": 4})})
    defaults = limit_range(defaultRequest={"cpu": "500m"})
    report = status(work, defaults, config=config(ROLLOUT), kueue_defaulting="limitrange-first")
    assert (counts(report), report["requests"]) == ({"main": 3}, {"cpu": "12"})


def test_a_missing_count_is_one_and_a_missing_role_is_left_out() -> None:
    assert counts(status(rollout(template=template()), config=config(ROLLOUT))) == {"main": 1}
    assert counts(status(rollout(roles=[{"pods": template()}]), config=config(HERD))) == {"lead": 1}


def test_children_roll_up_and_pods_join_their_set() -> None:
    work = stored(rollout(roles=[{"pods": template()}, {"pods": template(), "size": 4}]))
    child = stored(replica_set("work-1", replicas=3), work)
    pods = [live_pod("a", child, {"role": "lead"}), live_pod("b", child), live_pod("c", child)]
    report = status(work, child, *pods, quota(hard={"pods": 0}), config=config(HERD))
    assert [(item["count"], item["quotaAllows"]) for item in report["podSets"]] == [(1, 1), (4, 2)]


def test_an_object_with_no_template_blames_the_path() -> None:
    (kind,) = read_kinds(Field([ROLLOUT]))
    with pytest.raises(InputError, match=r"spec.template: is missing; the config file"):
        kind.read(Field(rollout(workloadRef={"name": "web"})))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"podsets": []}, "kinds[0].podsets: unknown key; did you mean `podSets`?"),
        ({"group": "argoproj.io/v1alpha1"}, "kinds[0].group: must be an API group with no version"),
        ({"kind": None}, "kinds[0].kind: is required"),
        ({"plural": "Rollouts"}, "kinds[0].plural: must be a plural in lower case"),
        ({"versions": "v1"}, "kinds[0].versions: must be a list"),
        ({"podSets": []}, "kinds[0].podSets: must list at least one"),
        ({"podSets": [{"count": "spec.n"}]}, "kinds[0].podSets[0].template: is required"),
        ({"podSets": [{"template": "{.spec.template}"}]}, "kinds[0].podSets[0].template: '{.spec.template}' is not"),
        ({"podSets": [{"template": "spec.roles[*]"}]}, "kinds[0].podSets[0].template: 'spec.roles[*]' is not a path"),
        ({"podSets": [{"template": "spec", "count": 3}]}, "kinds[0].podSets[0].count: must be the path"),
        ({"podSets": [{"template": "spec", "selector": []}]}, "kinds[0].podSets[0].selector: must be a mapping"),
        ({"podSets": [{"template": "a"}, {"template": "b"}]}, "kinds[0].podSets[1].name: another pod set is named"),
        ({"podSets": [{"template": "a", "pod": {}}]}, "kinds[0].podSets[0].pod: is for a kind with no pod template"),
        ({"podSets": [{"pod": {}}]}, "kinds[0].podSets[0].pod.containers: must list at least one"),
        ({"podSets": [{"pod": {"containers": [{}]}}]}, "kinds[0].podSets[0].pod.containers[0].name: is required"),
        ({"group": "batch", "kind": "Job"}, "kinds[0].kind: Job of batch is already built in"),
        ({"group": "apps", "plural": "deployments"}, "kinds[0].plural: deployments of apps is already built in"),
        ({}, "kinds[1].kind: Rollout of argoproj.io is listed twice"),
    ],
)
def test_a_mistake_names_its_key(change: Json, message: str) -> None:
    with pytest.raises(InputError) as caught:
        read_kinds(Field({"kinds": [ROLLOUT | change, ROLLOUT]})["kinds"])
    assert str(caught.value).startswith(message)


def monitoring(kind: str, *context: Json, **spec: object) -> Json:
    example = yaml.safe_load((ROOT / "docs" / "examples" / "prometheus-config.yaml").read_text())
    return status(manifest("monitoring.coreos.com/v1", kind, "work", spec=spec), *context, config=example)


def test_the_example_config_counts_prometheus() -> None:
    own = {"requests": {"cpu": "1", "memory": "2Gi"}}
    reloader = {"name": "config-reloader", "resources": {"requests": {"cpu": "100m"}, "limits": {"cpu": "100m"}}}
    report = monitoring("Prometheus", replicas=2, shards=3, resources=own, containers=[reloader], thanos={})
    assert container_names(report, "main") == [
        "init-config-reloader",
        "prometheus",
        "config-reloader",
        "thanos-sidecar",
    ]
    assert (report["count"], report["podSets"][0]["reserved"]) == (6, {"cpu": "1100m", "memory": "2098Mi"})


def test_the_example_config_places_alertmanager_by_its_own_rules() -> None:
    apart = anti_affinity(pod_term(alertmanager="work"))
    report = monitoring("Alertmanager", node("a"), node("b"), replicas=3, **apart)
    assert (report["verdict"], report["podSets"][0]["placeable"]) == ("NoRoom", 2)
    assert report["podSets"][0]["reserved"] == {"cpu": "10m", "memory": "250Mi"}
