"""Loading only reads files, so nothing here is dialled."""

import json

import pytest

from footprint.controller.credentials import CredentialsError, load

SERVER = {"server": "https://cluster.invalid/"}
TOKEN = {"token": "secret"}


@pytest.fixture
def path(monkeypatch, tmp_path):
    monkeypatch.delenv("KUBERNETES_SERVICE_HOST", raising=False)
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    return tmp_path / "config"


def kubeconfig(cluster=SERVER, user=TOKEN, current="c"):
    return json.dumps(
        {
            "current-context": current,
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}],
            "contexts": [{"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "ours"}}],
        }
    )


def test_a_token_file_is_read_afresh(path):
    token = path.with_name("token")
    path.write_text(kubeconfig(user={"tokenFile": str(token)}))
    for value in ("first", "second"):
        token.write_text(f"{value}\n")
        assert load()[:3] == ("https://cluster.invalid", "ours", f"Bearer {value}")


def test_the_default_kubeconfig_is_never_used(path, monkeypatch):
    (path.parent / ".kube").mkdir()
    (path.parent / ".kube" / "config").write_text(kubeconfig())
    monkeypatch.setenv("HOME", str(path.parent))
    monkeypatch.delenv("KUBECONFIG")
    with pytest.raises(CredentialsError, match="set KUBECONFIG"):
        load()


BAD = {
    "missing": (None, "No configuration found"),
    "not YAML": ("a: [", "while parsing"),
    "unknown context": (kubeconfig(current="other"), "other"),
    "no server": (kubeconfig(cluster={}), "the server must be a URL"),
    "no scheme": (kubeconfig(cluster={"server": "cluster.invalid:6443"}), "the server must be a URL"),
    "missing CA": (kubeconfig(cluster=SERVER | {"certificate-authority": "absent.crt"}), "absent.crt"),
    "bad CA": (kubeconfig(cluster=SERVER | {"certificate-authority-data": "YWJj"}), "certificate"),
    "no identity": (kubeconfig(user={}), "no token or client certificate"),
    "failing plugin": (kubeconfig(user={"exec": {"apiVersion": "v1", "command": "false"}}), "no token"),
    "two-line token": (kubeconfig(user={"token": "secret\nsecret"}), "one line"),
}


@pytest.mark.parametrize(("content", "expected"), BAD.values(), ids=BAD)
def test_a_bad_kubeconfig_gets_one_line(path, content, expected):
    if content:
        path.write_text(content)
    with pytest.raises(CredentialsError, match=expected) as raised:
        load()
    assert "\n" not in str(raised.value)
    assert "secret" not in str(raised.value)
