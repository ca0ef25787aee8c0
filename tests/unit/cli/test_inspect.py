"""`inspect` on files, and what all commands share."""

import csv
import io
import subprocess
import sys

import msgspec
import pytest
import yaml

import footprint
from tests.support import ROOT
from tests.support import builders as b
from tests.support.plugin import PROGRAM, installed, on_terminal, plugin, saved, uncoloured

EXAMPLES = ROOT / "examples"


def names(*args):
    return list(plugin("inspect", "-o", "json", *args).statuses)


def test_json_and_yaml_are_the_reports_of_the_library():
    objects = [obj for path in sorted(EXAMPLES.glob("*.yaml")) for obj in yaml.safe_load_all(path.read_text())]
    reports = msgspec.json.decode(msgspec.json.encode(footprint.inspect(objects)))
    expected = {"apiVersion": "v1", "kind": "List", "items": reports}
    assert plugin("inspect", "-f", EXAMPLES, "-o", "json").json == expected
    assert yaml.safe_load(plugin("inspect", "-f", EXAMPLES, "-o", "yaml").out) == expected


def test_the_table_has_a_row_for_each_workload_and_a_line_for_each_finding():
    lines = plugin("inspect", "-f", EXAMPLES).lines
    assert "default deployment/web 3 2.25 3Gi Ok" in lines
    assert any(line.startswith(f"{EXAMPLES}/12-etl.yaml:14: error: job/etl") for line in lines)
    assert "default deployment/web 3 2.25 3Gi 0 Burstable Ok" in plugin("inspect", "-f", EXAMPLES, "-owide").lines


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("", 1),
        ("--fail-on never", 0),
        ("--ignore InvalidResources", 1),
        ("--ignore InvalidResources,QuotaExceeded", 0),
        ("--ignore InvalidResources --ignore QuotaExceeded --fail-on warning", 1),
        ("deploy/web --fail-on warning", 0),
        ("deploy/api --fail-on warning", 1),
    ],
)
def test_exit_status(flags, status):
    assert plugin("inspect", "-f", EXAMPLES, *flags.split()).status == status


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("deploy/web", ["deployment-web"]),
        ("Deployments.apps/web jobs/etl", ["deployment-web", "job-etl"]),
        ("job etl train", ["job-etl", "job-train"]),
        ("po", ["pod-notebook-1", "pod-notebook-2"]),
        ("deploy -n=staging", ["deployment-search"]),
    ],
)
def test_names_as_kubectl_takes_them(words, expected):
    assert names("-f", EXAMPLES, *words.split()) == expected


@pytest.mark.parametrize(
    ("selector", "expected"),
    [("tier=a", "a"), ("tier!=a", "bc"), ("tier in (a, b)", "ab"), ("tier,tier notin (a)", "b"), ("!tier", "c")],
)
def test_label_selectors(tmp_path, selector, expected):
    path = saved(tmp_path, b.pod("a", labels={"tier": "a"}), b.pod("b", labels={"tier": "b"}), b.pod("c"))
    assert names("-f", path, "-l", selector) == [f"pod-{name}" for name in expected]


def test_flags_may_come_before_the_command(tmp_path):
    result = plugin("-n", "nodes", "-o=json", "inspect", "-f", saved(tmp_path, b.job("a")))
    assert result.json["items"][0]["metadata"]["namespace"] == "nodes"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("inspect -f missing.yaml", "cannot read missing.yaml"),
        ("inspect", "there is no kubeconfig"),
        ("inspect -f {examples} deploy/wbe", "did you mean deployment/web?"),
        ("inspect -f {examples} web", "did you mean deployment/web?"),
        ("inspect {examples}/10-web.yaml", "put -f before it"),
        ("inspect -f {examples} -l a=b=c", "not a label selector"),
        ("inspect -f {examples} --ignore NoRom", "did you mean NoRoom?"),
        ("inspect -f {examples} --kube-version latest", "write it like 1.34"),
        ("inspect -f {examples} --kueue-config {examples}/10-web.yaml", "10-web.yaml:6: kind: must be Kueue's"),
        ("inspect -o xml", "'xml' is not one of"),
        ("explain -f {examples}", "name one of deployment/api"),
        ("inspekt", "No such command"),
    ],
)
def test_mistakes_get_one_line(words, message):
    result = plugin(*words.format(examples=EXAMPLES).split())
    assert (result.status, result.out) == (2, "")
    assert message in result.err and result.err.count("\n") == 1


def test_csv_adds_up_and_holds_no_formula(tmp_path):
    warned_twice = b.job("=cmd", requests={"cpu": "250m", "memory": "512m", "ephemeral-storage": "1"}, parallelism=2)
    out = plugin("inspect", "-f", saved(tmp_path, warned_twice, b.job("plain", requests={"cpu": 1})), "-o", "csv").out
    rows = list(csv.DictReader(io.StringIO(out)))
    assert [(row["name"], row["reason"], row["cpu_cores"]) for row in rows] == [
        ("'=cmd", "InvalidName", "0.5"),
        ("'=cmd", "SuspiciousQuantity", ""),
        ("'=cmd", "SuspiciousQuantity", ""),
        ("plain", "", "1"),
    ]


def test_github_annotations_name_the_line_and_escape_the_rest(tmp_path):
    (path := tmp_path / "a,b.yaml").write_text(
        (EXAMPLES / "12-etl.yaml").read_text().replace("{name: etl", '{name: "5%\\n::x"')
    )
    name, line = plugin("inspect", "-f", EXAMPLES / "01-policies.yaml", "-f", path, "-o", "github").out.splitlines()
    assert "title=InvalidName::Job default/5%25" in name
    assert line.startswith(
        f"::error file={tmp_path}/a%2Cb.yaml,line=14,title=InvalidResources::Job default/5%25\\n::x: "
    )


BLAMED = """\
apiVersion: v1
kind: LimitRange
metadata: {name: memory}
spec: {limits: [{type: Container, max: {cpu: 8}, defaultRequest: {cpu: 1}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: team}
spec: {hard: {memory: 512}}
---
apiVersion: v1
kind: Pod
metadata: {name: work}
spec:
  containers:
  - name: main
    resources: {requests: {cpu: 1, memory: 1Gi}, limits: {cpu: 9}}
  - name: Odd_name
    resources: {requests: {cpu: 2, memory: 1Gi}, limits: {cpu: 1}}
  nodeselector: {pool: a}
"""


def test_a_finding_points_to_the_line_of_its_culprit_whatever_words_its_message_holds(tmp_path):
    (path := tmp_path / "a.yaml").write_text(BLAMED)
    rows = csv.DictReader(io.StringIO(plugin("inspect", "-f", path, "-o", "csv").out))
    lines = {row["reason"]: int(row["line"]) for row in rows}
    expected = {"SuspiciousQuantity": 7, "LimitRangeViolation": 17, "InvalidResources": 19, "UnknownField": 20}
    assert {reason: lines[reason] for reason in expected} == expected


COMMANDS = [
    "inspect -f {examples}",
    "explain deploy/web -f {examples}",
    "explain deploy/search -f {examples}",
    "nodes -f {examples}",
    "fit -f {examples}",
    "what-if --remove-node gpu-1 --against {examples}",
    "resize notebook-1 --requests cpu=63 -f {examples}",
]


@pytest.mark.parametrize("command", COMMANDS)
def test_output_fits_a_narrow_terminal(command, monkeypatch):
    monkeypatch.chdir(ROOT)
    lines = uncoloured(on_terminal(*command.format(examples="examples").split(), columns=80)).splitlines()
    assert len(lines) > 2 and max(map(len, lines)) <= 80


def test_colour_is_only_for_terminals_that_want_it():
    assert "\x1b[31mRejected" in on_terminal("inspect", "-f", EXAMPLES, columns=120)
    assert "\x1b" not in on_terminal("inspect", "-f", EXAMPLES, columns=120, NO_COLOR="1")
    assert "\x1b" not in installed("inspect", "-f", EXAMPLES).out


@pytest.mark.parametrize("command", ["inspect", "explain", "fit", "nodes"])
def test_users_text_stays_text(tmp_path, command):
    odd = "x\x1b[2J\u202e"
    path = saved(tmp_path, b.node(odd), b.job(odd, b.container(odd, requests={odd: 1}), nodeSelector={odd: odd}))
    result = plugin(command, "-f", path)
    assert "x\\x1b[2J\\u202e" in result.out
    assert all(line.isprintable() for line in (result.out + result.err).splitlines())


def test_a_closed_pipe_is_no_error_message():
    command = [PROGRAM, "inspect", "-f", EXAMPLES, "-o", "json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert process.stderr.read() == b""


def test_files_need_neither_kopf_nor_a_kubernetes_client():
    script = f"""
import sys
from footprint.cli.main import run
assert run(["inspect", "-f", {str(EXAMPLES)!r}]) == 1
assert not {{"kopf", "kubernetes", "aiohttp", "urllib3"}} & sys.modules.keys()
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).stderr == b""


def test_crds_are_those_of_the_folder():
    shipped = [yaml.safe_load(path.read_text()) for path in (ROOT / "crds").glob("*s.yaml")]
    printed = list(yaml.safe_load_all(plugin("crds").out))
    assert len(printed) == 3 and all(crd in shipped for crd in printed)


@pytest.mark.parametrize(
    ("words", "offers"),
    [
        (["wh"], ["what-if", ":4"]),
        (["inspect", "--fail"], ["--fail-on", ":4"]),
        (["inspect", "--fail-on=w"], ["warning", ":4"]),
        (["-n", "a", "explain", "dep"], ["deployment/", ":6"]),
        (["explain", "deploy/"], [":4"]),
        (["inspect", "-f", ""], [":0"]),
    ],
)
def test_completion_speaks_kubectls_protocol(words, offers):
    result = installed(*words, program=PROGRAM.with_name("kubectl_complete-footprint"))
    assert ([line.partition("\t")[0] for line in result.out.splitlines()], result.err) == (offers, "")
