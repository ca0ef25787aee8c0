"""Files as people have them give the same result as a clean one, or a message that names the cause."""

import json
import subprocess

import pytest
import yaml

from footprint.cli.files import opening, reading
from footprint.sandbox import kubectl
from tests.support import builders as b
from tests.support.plugin import ISOLATED, installed, plugin, saved

CLEAN = """\
apiVersion: v1
kind: LimitRange
metadata: {name: defaults}
spec:
  limits:
  - type: Container
    defaultRequest: {memory: 1Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  annotations: {by: "Zoë 🚀"}
spec:
  replicas: 2
  template:
    spec:
      containers:
      - name: app
        resources:
          requests:
            cpu: 500m
"""
OBJECTS = list(yaml.safe_load_all(CLEAN))
AS_LIST = {"apiVersion": "v1", "kind": "List", "items": OBJECTS}
UNRELATED = "apiVersion: v1\nkind: Service\nmetadata: {name: web}\n"
ANCHORED = "x-small: &small {cpu: 500m}\nspec:\n  replicas"

SAME = {
    "crlf": CLEAN.replace("\n", "\r\n").encode(),
    "bom": CLEAN.encode("utf-8-sig"),
    "powershell": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "helm": f"---\n# Source: a.yaml\n---\nnull\n---\n{{}}\n---\n{UNRELATED}---\n{CLEAN}---\n".encode(),
    "nulls": (CLEAN + "          limits:\n      volumes: ~\n      nodeSelector:\n").encode(),
    "unquoted": CLEAN.replace("cpu: 500m", "cpu: .5").replace("1Gi", "1073741824").encode(),
    "exponent": CLEAN.replace("500m", "5e-1").encode(),
    "merge key": CLEAN.replace("spec:\n  replicas", ANCHORED).replace("   cpu: 500m", "   <<: *small").encode(),
    "yaml list": yaml.safe_dump(AS_LIST).encode(),
    "json list": json.dumps(AS_LIST, indent="\t").encode(),
    "json from powershell": json.dumps(AS_LIST, indent=4).encode("utf-16"),
    "json array": json.dumps(OBJECTS).encode(),
    "json stream": "\n".join(map(json.dumps, OBJECTS)).encode(),
    "json between dashes": "\n---\n".join(json.dumps(obj, ensure_ascii=False) for obj in OBJECTS).encode(),
}

BOMB = "a0: &a0 [x, x, x, x, x, x, x, x, x]\n" + "".join(
    f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]\n" for n in range(1, 12)
)
DEEP_BY_ALIAS = "a0: &a0 []\n" + "".join(f"a{n}: &a{n} [*a{n - 1}]\n" for n in range(1, 200))
CPU = "spec.template.spec.containers[0].resources.requests.cpu"

REFUSED = {
    "unit": (CLEAN.replace("1Gi", "1GB"), ":7: LimitRange defaults: spec.limits[0].defaultRequest.memory", "1Gi or 1G"),
    "comma": (CLEAN.replace("500m", "1,5"), f":22: Deployment web: {CPU}", "write 1.5"),
    "exponent": (CLEAN.replace("500m", '"1e999999999"'), ":22:", "exponent beyond"),
    "misspelt": (CLEAN.replace("requests:", "request:"), ":21:", "did you mean `requests`"),
    "outdented": (CLEAN.replace("          requests:", "        requests:"), ":21:", "belongs under `resources`"),
    "template value": (CLEAN.replace("500m", "{{ .Values.cpu }}"), ":22:", "not rendered"),
    "template block": ("{{- if .Values.on }}\n" + CLEAN, ":1:", "not rendered"),
    "template in quotes": (CLEAN.replace("500m", '"{{ .Values.cpu }}"'), CPU, "not rendered"),
    "tab": (CLEAN.replace("  replicas", "\treplicas"), ":15:", "not tabs"),
    "no separator": (CLEAN.replace("---\n", ""), ":9:", "put ---"),
    "old group": (CLEAN.replace("apps/v1", "extensions/v1beta1"), ":10:", "apiVersion: apps/v1"),
    "old group of a shared kind": (CLEAN.replace("apps/v1", "v1").replace("Deployment", "Job"), ":10:", "batch/v1"),
    "misspelt kind": (CLEAN.replace("Deployment", "Deploymnet"), ":10:", "`kind: Deployment`"),
    "plural kind": (CLEAN.replace("LimitRange", "LimitRanges"), ":2:", "`kind: LimitRange`"),
    "list in lower case": ("apiVersion: v1\nkind: list\nitems: []\n", ":2:", "`kind: List`"),
    "spaces around a kind": (CLEAN.replace("Deployment", '" Job "'), ":10:", "`kind: Job`"),
    "no-break space": (CLEAN.replace("apps/v1", "ray.io/v1").replace("Deployment", "RayJob\xa0"), ":10:", "RayJob`"),
    "space in a group": (CLEAN.replace("apps/v1", '" ray.io/v1"'), ":9:", "`apiVersion: ray.io/v1`"),
    "logs": ("{}\n{}\n==== START logs for container c of pod a/b ====\n\x1b", ":3:", "--output-directory"),
    "json comment": ("// exported\n" + json.dumps(AS_LIST, indent=1), ":3:", "JSON has no comments"),
    "full stop": (CLEAN.replace("apps/v1", "ray.io/v1").replace("Deployment", "RayJob."), ":10:", "mean RayJob?"),
    "no kind": (CLEAN.replace("kind: Deployment\n", ""), ":9:", "kind: is required"),
    "not an object": ("Error: chart not found\n", ":1:", "apiVersion"),
    "control character": (CLEAN + "\x1b[0m", ":23:", "control characters"),
    "json line": (json.dumps(AS_LIST, indent=1).replace("500m", "5x"), ":40:", "not a quantity"),
    "empty": ("# nothing\n---\n", "no object", ""),
    "alias bomb": (BOMB, ":7:", "aliases expand"),
    "recursive alias": ("a: &a [*a]", ":1:", "*a"),
    "deep": ("[" * 200_000, ":1:", "nest"),
    "deep blocks": ("- " * 200_000, ":1:", "levels deep"),
    "deep by alias": (DEEP_BY_ALIAS, ":100:", "levels deep"),
}


def inspected(tmp_path, content):
    (tmp_path / "in.yaml").write_bytes(content)
    return plugin("inspect", "-f", tmp_path / "in.yaml", "-o", "json")


@pytest.mark.parametrize("form", SAME)
def test_each_form_gives_the_clean_result(tmp_path, form):
    clean = inspected(tmp_path, CLEAN.encode())
    assert clean.statuses["deployment-web"]["reserved"] == {"cpu": "1", "memory": "2Gi"}
    assert inspected(tmp_path, SAME[form]) == clean


@pytest.mark.parametrize("fault", REFUSED)
def test_each_fault_is_named_with_its_line(tmp_path, fault):
    text, where, why = REFUSED[fault]
    result = inspected(tmp_path, text.encode())
    assert result.status == 2
    assert where in result.err and why in result.err


@pytest.mark.parametrize(
    "kind",
    ["Service", "Secret", "ConfigMap", "Endpoints", "Event", "PodTemplate", "DeploymentConfig", "Status", "List"],
)
def test_other_real_kinds_are_not_taken_for_misspellings(tmp_path, kind):
    other = f"---\napiVersion: v1\nkind: {kind}\nmetadata: {{name: other}}\n"
    assert inspected(tmp_path, (CLEAN + other).encode()).status == 0


def test_a_legacy_encoding_is_refused(tmp_path):
    result = inspected(tmp_path, CLEAN.replace(" 🚀", "").encode("cp1252"))
    assert result.status == 2 and ":13: this is neither UTF-8" in result.err


def test_a_file_past_the_size_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(opening, "MAX_BYTES", 100)
    assert "is larger than" in inspected(tmp_path, CLEAN.encode()).err


def test_a_bad_object_costs_no_other_answer(tmp_path):
    path = saved(tmp_path, b.job("bad", requests={"memory": "1GB"}), b.job("good", requests={"cpu": 1}))
    result = plugin("inspect", "-f", path, "-o", "json", "--fail-on", "never")
    assert result.status == 2
    assert {name: status["verdict"] for name, status in result.statuses.items()} == {
        "job-bad": "Unknown",
        "job-good": "Ok",
    }


def test_yaml_is_read_as_kubectl_reads_it(tmp_path):
    (path := tmp_path / "odd.yaml").write_text("""
        apiVersion: example.com/v1
        kind: Odd
        metadata: {name: odd}
        spec:
          numbers: [1e3, 0755, 0o17, 08, 1_000, 0x10, -0b11, 1:30, .5, 1., +1, 1E, 129e6, _1, 1e999, 2024-01-01, =]
          words: [y, n, Yes, NO, on, tRue, ~, Null, "", 'no', !!str 1, !!int "2", !other 3]
          keys: {1: a, on: b}
          base: &base {a: 1, b: 1}
          more: &more {a: 3, c: 3}
          merges: [{a: 2, <<: *base}, {<<: *base, a: 2}, {<<: [*base, *more]}, {"<<": *base}]
          twice: {a: {p: 1}, a: {q: 2}}
    """)
    command = [kubectl(), "label", "--local", "-f", path, "a=b", "-o", "json"]
    theirs = json.loads(subprocess.run(command, env=ISOLATED, capture_output=True, check=True).stdout)
    assert reading.read_file(str(path))[0].value["spec"] == theirs["spec"]


@pytest.mark.parametrize(
    ("text", "note"),
    [
        (CLEAN + "          requests: {memory: 2Gi}\n", ":23: `requests` replaces the one on line 21"),
        (f"{CLEAN}---\n{CLEAN.replace('500m', '1')}", "Deployment default/web replaces the one at"),
        (
            CLEAN.replace("  limits:", "  limit:"),
            ":5: LimitRange default/defaults: spec.limit is not a field",
        ),
        (CLEAN.replace("name: defaults", "name: My_App"), "would refuse the name 'My_App'"),
    ],
)
def test_what_may_surprise_gets_a_note(tmp_path, text, note):
    result = inspected(tmp_path, text.encode())
    assert result.status == 0 and note in result.err


def test_generated_names_stay_apart(tmp_path):
    job = b.job("") | {"metadata": {"generateName": "run-"}}
    assert len(plugin("inspect", "-f", saved(tmp_path, job, job), "-o", "json").statuses) == 2


def test_folders_are_read_as_kubectl_reads_them(tmp_path):
    (tmp_path / "inner").mkdir()
    saved(tmp_path, b.job("outer"))
    saved(tmp_path / "inner", b.job("inner"))
    (tmp_path / "values.yaml").write_text("replicas: 3\n")
    (tmp_path / "README.md").write_text("# {{")

    shallow = plugin("inspect", "-f", tmp_path, "-o", "json")
    assert list(shallow.statuses) == ["job-outer"]
    assert "add -R" in shallow.err and "values.yaml holds no Kubernetes object" in shallow.err
    assert list(plugin("inspect", "-Rf", tmp_path, "-o", "json").statuses) == ["job-inner", "job-outer"]


def test_standard_input_in_any_locale():
    result = installed("inspect", "-f", "-", stdin=CLEAN.replace("app", "äpp", 2).encode("utf-16"), LC_ALL="POSIX")
    assert result.status == 2 and "<stdin>:10: kind: äpps/v1 has no Deployment" in result.err
    assert "deployment/web 2 1 2Gi Ok" in installed("inspect", "-f", "-", stdin=SAME["powershell"]).lines
