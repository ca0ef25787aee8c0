"""Nothing in an object can act on a terminal or command a CI job, in any form of output."""

import json
import logging
import re

import pytest
import yaml

from footprint.cli import terminal
from footprint.controller import logs
from tests.support import builders as b
from tests.support.plugin import plugin, saved

HOSTILE = [
    "::error::x",
    "  ::add-mask::x",
    "x\n::error::x",
    "x\r::error::x",
    "x ###[error]x",
    "x\\##vso[task.complete]",
    "x\u202egnp.exe\u2066\u061c\u200f",
    "x\x9b31m\x85\x7f\x1b[2J",
    "x\u2028::error::x\U000e0041",
]


def assert_inert(output):
    for line in output.split("\n"):
        assert line.isprintable(), line
        assert not re.search(r"^\s*::|##(vso)?\[", line), line


@pytest.fixture(params=HOSTILE, ids=ascii)
def text(request):
    return request.param


@pytest.fixture
def manifests(text, tmp_path):
    job = b.job(text, b.container(text, limits={text: 1, "cpu": 99}, env=[b.downward_env(text, "limits.memory")]))
    job["metadata"]["namespace"] = text
    return saved(tmp_path, job, b.job("other"), b.node(text), b.node("plain"))


@pytest.mark.parametrize("form", ["table", "wide", "csv", "json", "yaml"])
def test_inspect(manifests, form):
    result = plugin("inspect", "-f", manifests, "-o", form)
    assert result.status == 1
    assert_inert(result.out + result.err)


def test_other_commands_and_errors(manifests, text):
    shown = terminal.safe(text).rpartition("\\x3a")[2].strip()  # a leading colon is escaped only at the start of a line
    for command in (["nodes"], ["explain", f"job/{text}", "-n", text], ["fit", f"job/{text}", "-n", text]):
        result = plugin(*command, "-f", manifests)
        assert result.status == 0, result.err
        assert shown in result.out, "it is shown, escaped, and not dropped"
        assert_inert(result.out + result.err)
    mistakes = {shown: ["inspect", "-f", text], "is not KIND/NAME": ["explain", f"job/a/{text}", "-f", manifests]}
    for words, command in mistakes.items():
        result = plugin(*command)
        assert (result.status, result.out) == (2, "") and words in result.err
        assert_inert(result.err)


def test_json_and_yaml_still_say_the_same(manifests, text):
    as_json, as_yaml = (plugin("inspect", "-f", manifests, "-o", form).out for form in ("json", "yaml"))
    assert yaml.safe_load(as_yaml) == json.loads(as_json)
    assert text in {item["metadata"].get("namespace") for item in json.loads(as_json)["items"]}


def test_github_output_holds_only_our_own_commands(manifests):
    lines = plugin("inspect", "-f", manifests, "-o", "github").out.split("\n")[:-1]
    assert lines
    for line in lines:
        assert re.match("::(error|warning|notice) (file|title)=", line)
        assert_inert(line[2:])


def test_wrapping_starts_no_command(monkeypatch, capsys):
    monkeypatch.setattr(terminal, "width", lambda: 30)
    terminal.line(f"{'x' * 25} ::error::x")
    terminal.table([["A", "B"], ["a", f"{'x' * 25} ::error::x"]])
    output = capsys.readouterr().out
    assert output.count("\\x3a:error") == 2
    assert_inert(output)


def test_ordinary_text_is_left_alone(tmp_path):
    assert terminal.safe("host ::1, größe 名前 #[1]") == "host ::1, größe 名前 #[1]"
    assert "größe-名前" in plugin("inspect", "-f", saved(tmp_path, b.job("größe-名前")), "-o", "json").out


def test_logs(text):
    line = logs.formatter().format(logging.makeLogRecord({"msg": text, "object": text}))
    assert_inert(line)
    assert json.loads(line)["object"] == text
