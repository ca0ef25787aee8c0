"""Folders as teams keep them: with kustomizations, charts and files that are none of ours."""

import pytest
import yaml

from footprint.sandbox import kubectl
from tests.support import builders as b
from tests.support.plugin import plugin

API = b.deployment("api", replicas=3, requests={"cpu": "2"}, spec={"strategy": {"type": "Recreate"}})
PATCH = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "api"}, "spec": {"replicas": 5}}
CHART = {"charts/db/Chart.yaml": {"name": "db"}, "charts/db/templates/a.yaml": "{{- if .Values.on }}\n"}
OVERLAYS = {
    "base/kustomization.yaml": {"resources": ["api.yaml"]},
    "base/api.yaml": API,
    "prod/kustomization.yaml": {"namespace": "prod", "resources": ["../base"], "patches": [{"path": "more/up.yaml"}]},
    "prod/more/up.yaml": PATCH,
    "test/Kustomization": {"namespace": "test", "bases": ["../base"]},
}


@pytest.fixture
def tree(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(kubectl().parent))
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(content if isinstance(content, str) else yaml.safe_dump(content))

    return write


@pytest.mark.parametrize("flags", ["-k prod", "-f prod", "-Rf prod", "-f prod/kustomization.yaml"])
def test_an_overlay_is_built(tree, flags):
    tree(OVERLAYS)
    result = plugin("inspect", *flags.split())
    assert (result.lines[1], result.lines[-1], result.err) == (
        "deployment/api 5 10 Ok",
        "In all: 1 workload, 5 pods, 10 cpu",
        "",
    )


@pytest.mark.parametrize("path", ["prod/more", "prod/more/up.yaml"])
def test_a_patch_is_never_a_workload(tree, path):
    tree(OVERLAYS)
    result = plugin("inspect", "-f", path)
    assert result.status == 2 and "build that with -k prod" in result.err


def test_a_tree_counts_each_overlay_and_no_base_patch_or_component(tree):
    component = {"apiVersion": "kustomize.config.k8s.io/v1alpha1", "kind": "Component", "patches": [{"path": "p.yaml"}]}
    unused = {"prod/more/old.yaml": PATCH, "big/kustomization.yaml": component, "big/p.yaml": PATCH}
    tree(OVERLAYS | unused | {"plain/job.yaml": b.job("run", requests={"cpu": 1})})
    result = plugin("inspect", "-Rf", ".")
    assert result.lines[1:4] == ["default job/run 1 1 Ok", "prod deployment/api 5 10 Ok", "test deployment/api 3 6 Ok"]
    assert result.lines[-1] == "In all: 3 workloads, 9 pods, 17 cpu"
    assert "no kustomization names prod/more/old.yaml" in result.err and "big" in result.err


def test_diff_builds_both_sides(tree):
    tree(OVERLAYS | {"next/kustomization.yaml": {"resources": ["../prod"], "replicas": [{"name": "api", "count": 6}]}})
    assert "deployment/api 5 -> 6 10 -> 12 Ok" in plugin("diff", "prod", "next").lines
    assert plugin("diff", "-k", "prod", "next") == plugin("diff", "prod", "next")


@pytest.mark.parametrize("pattern", ["test", "./test/", "envs/test", "te?t"])
def test_a_path_is_excluded(tree, pattern):
    tree({f"envs/{name}": content for name, content in OVERLAYS.items()} | {"ci/job.tpl.yaml": "{{"})
    assert "--exclude" in plugin("inspect", "-Rf", ".").err
    result = plugin("inspect", "-Rf", ".", "--exclude", pattern, "--exclude", "*.tpl.yaml", "-o", "json")
    assert [item["metadata"]["namespace"] for item in result.json["items"]] == ["prod", "prod"]


def test_a_release_that_another_overlay_replaces_gets_a_note(tree):
    release = b.manifest("helm.toolkit.fluxcd.io/v2", "HelmRelease", "db", spec={})
    tree({"a.yaml": release, "b.yaml": release | {"spec": {"values": {"replicas": 3}}}})
    assert "HelmRelease default/db replaces the one at a.yaml" in plugin("inspect", "-f", ".").err


@pytest.mark.parametrize(
    ("files", "name", "note"),
    [
        (CHART, "chart/charts.db", "charts/db was passed over: it is a Helm chart"),
        ({"ui/main.jsonnet": "{}"}, "jsonnet/ui.main.jsonnet", "it is Jsonnet"),
        ({"helmfile.yaml": {"releases": [{"name": "a"}]}}, "helmfile/helmfile.yaml", "it is a helmfile"),
        ({"x/kustomization.yaml": {"helmCharts": [{"name": "a"}]}}, "kustomization/x", "--enable-helm"),
        (
            {"x/kustomization.yaml": {"generators": ["g.yaml"]}, "x/g.yaml": {"apiVersion": "a.io/v1", "kind": "G"}},
            "kustomization/x",
            "needs a plugin",
        ),
    ],
)
def test_what_is_not_rendered_makes_the_totals_partial(tree, files, name, note):
    tree(files | {"web.yaml": API})
    result = plugin("inspect", "-Rf", ".")
    assert result.status == 0 and note in result.err
    assert f"warning: {name}:" in result.out and "render it" in result.out
    assert result.lines[-2:] == [
        "In all: 2 workloads, 3 pods, 6 cpu",
        "These totals are partial: the pods of 1 workload are not known.",
    ]


@pytest.mark.parametrize(
    "remote",
    [
        {"resources": ["https://example.invalid/a.yaml"]},
        {"components": ["git@example.invalid:a/b"]},
        {"configMapGenerator": [{"name": "a", "files": ["key=https://example.invalid/a"]}]},
        {"transformers": ["apiVersion: builtin\nkind: PatchTransformer\npath: https://example.invalid/a\n"]},
    ],
)
def test_only_k_fetches(tree, remote, monkeypatch):
    tree({"base/kustomization.yaml": remote, "prod/kustomization.yaml": {"resources": ["../base"]}})
    monkeypatch.setenv("PATH", "")
    result = plugin("inspect", "-f", "prod")
    assert result.status == 2 and "example.invalid" in result.err and "which only -k does" in result.err


def test_what_cannot_be_built_is_refused(tree, monkeypatch):
    tree(OVERLAYS | CHART | {"bad/kustomization.yaml": {"resources": ["gone.yaml"]}})
    result = plugin("inspect", "-f", "bad")
    assert result.status == 2 and "cannot build the kustomization in bad" in result.err and "gone.yaml" in result.err
    assert "helm template charts/db" in plugin("inspect", "-f", "charts/db").err
    monkeypatch.setenv("PATH", "")
    assert "need kubectl or kustomize" in plugin("inspect", "-f", "prod").err
