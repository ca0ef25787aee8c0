import pytest

from footprint.controller.options import parse

CONFIG = "apiVersion: kube-footprint.io/v1alpha1\nkind: Config\n"


def refusal(capsys, *argv):
    with pytest.raises(SystemExit) as exit:
        parse([*map(str, argv)])
    (line,) = capsys.readouterr().err.splitlines()
    assert exit.value.code == 2
    return line


@pytest.mark.parametrize(
    ("flag", "values"),
    {
        "--qps": ["0", "-1", "nan", "inf", "fast", "", "9" * 400],
        "--listen": ["8080", "localhost", ":65536", ":http"],
        "--max-reports": ["-1", "1.5", "9" * 5000],
        "--namespace": ["a,b", "*", "Upper", "", "a" * 64, "a/../b"],
        "--exclude-namespace": ["kube-*"],
        "--kueue-defaulting": ["first"],
        "--kueue-version": ["new"],
        "--log-level": ["loud"],
        "--leader": ["abbreviated"],
    }.items(),
)
def test_a_bad_value_gets_one_line_that_names_its_flag(capsys, flag, values):
    for value in values:
        assert flag in refusal(capsys, f"{flag}={value}")


@pytest.mark.parametrize("flag", ["--config", "--kueue-config"])
@pytest.mark.parametrize(
    "content",
    [b"", b"a: [", b"a: 1\n---\nb: 2", b"\xff\x00", b"[1]", b"text", b"kind: Pod", b"a: 2026-13-45", b"[" * 5000],
    ids=lambda content: repr(content[:12]),
)
def test_a_bad_file_gets_one_line_that_names_its_flag(capsys, tmp_path, flag, content):
    (tmp_path / "file").write_bytes(content)
    assert f"Invalid value for '{flag}':" in refusal(capsys, flag, tmp_path / "file")


def test_a_missing_file_a_folder_and_an_unknown_key_are_named(capsys, tmp_path):
    (tmp_path / "typo").write_text(CONFIG + "ignoredResource: []")
    assert "absent" in refusal(capsys, "--config", tmp_path / "absent")
    assert str(tmp_path) in refusal(capsys, "--config", tmp_path)
    assert "ignoredResource" in refusal(capsys, "--config", tmp_path / "typo")


@pytest.mark.parametrize(("flag", "text"), [("--version", "0."), ("--help", "--leader-elect"), ("-h", "--qps N")])
def test_help_and_version_exit_with_0(capsys, flag, text):
    with pytest.raises(SystemExit) as exit:
        parse([flag])
    assert exit.value.code == 0 and text in capsys.readouterr().out


def test_good_values(tmp_path):
    (tmp_path / "config").write_text(CONFIG + "ignoredResources: [example.com/licence]")
    namespaces = [f"--namespace={name}" for name in "aba"]

    chosen = parse(["--listen=[::1]:80", "--qps=.5", f"--config={tmp_path / 'config'}", *namespaces])

    assert (chosen.listen, chosen.qps, chosen.namespaces) == (("::1", 80), 0.5, ("a", "b"))
    assert chosen.settings.ignored_resources == {"example.com/licence"}
    assert parse(["--listen=:80"]).listen == ("", 80)
