"""Choosing a server, a user and a proxy only reads files, so nothing here is dialled."""

import json
import os

import pytest

from footprint.connection import kubeconfig as loader
from footprint.connection.credentials import Connection
from footprint.connection.flags import ConfigError, ConnectionFlags
from footprint.connection.proxies import proxy_for
from footprint.controller.main import connect
from tests.support import certificates

SERVER = {"server": "https://cluster.invalid/"}
TOKEN = {"token": "secret"}
PLUGIN = {"apiVersion": "client.authentication.k8s.io/v1beta1"}


@pytest.fixture(autouse=True)
def path(monkeypatch, tmp_path):
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith(("KUBERNETES_", "POD_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "config"))
    return tmp_path / "config"


def kubeconfig(cluster=SERVER, user=TOKEN, current="c"):
    return json.dumps(
        {
            "current-context": current,
            "clusters": [{"name": "c", "cluster": cluster}],
            "users": [{"name": "u", "user": user}, {"name": "v", "user": {"token": "another user's"}}],
            "contexts": [
                {"name": "c", "context": {"cluster": "c", "user": "u", "namespace": "ours"}},
                {"name": "d", "context": {"cluster": "c", "user": "v"}},
            ],
        }
    )


def authorization(connection):
    return dict(connection.credentials.headers)["Authorization"]


def test_a_token_file_is_read_again_each_minute_and_after_a_401(path):
    token, now = path.with_name("token"), 0
    path.write_text(kubeconfig(user={"tokenFile": "token"}))
    token.write_text("first\n")
    connection = Connection(ConnectionFlags(), use_home=False, now=lambda: now)
    assert (connection.server, connection.namespace) == ("https://cluster.invalid", "ours")
    first = connection.credentials

    now = 59
    assert not connection.needs_renewal
    now = 60
    assert connection.needs_renewal
    token.write_text("second")
    connection.renew()
    assert authorization(connection) == "Bearer second"
    assert connection.credentials.tls is first.tls, "so open connections are kept"

    now = 62
    connection.note_rejection(first)
    assert not connection.needs_renewal
    connection.note_rejection(connection.credentials)
    assert connection.needs_renewal


def test_a_running_process_follows_neither_a_new_context_nor_a_new_server(path):
    path.write_text(kubeconfig())
    connection = connect()

    path.write_text(kubeconfig(current="d"))
    connection.renew()
    assert authorization(connection) == "Bearer secret"

    path.write_text(kubeconfig({"server": "https://other.invalid"}, {"token": "for the other"}))
    with pytest.raises(ConfigError, match="now names"):
        connection.renew()
    assert authorization(connection) == "Bearer secret"


def test_the_pods_account_is_used_only_if_nothing_else_is_named(path, monkeypatch, tmp_path):
    certificates.issue(tmp_path, "ca", is_authority=True)
    (tmp_path / "token").write_text("the pod's")
    (tmp_path / "namespace").write_text("home\n")
    monkeypatch.setattr(loader, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "::1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", "443")
    with pytest.raises(ConfigError, match="no kubeconfig"):
        connect()

    monkeypatch.delenv("KUBECONFIG")
    connection = Connection(ConnectionFlags(as_user="erin"), use_home=True)

    assert (connection.server, connection.namespace) == ("https://[::1]:443", "home")
    assert dict(connection.credentials.headers) == {"Authorization": "Bearer the pod's", "Impersonate-User": "erin"}
    assert Connection(ConnectionFlags(server="https://other.invalid"), use_home=True).credentials.is_anonymous
    with pytest.raises(ConfigError, match="no context"):
        Connection(ConnectionFlags(context="prod"), use_home=True)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_kubeconfig_as_windows_saves_it(path, encoding):
    text = "current-context: c\ncontexts: [{name: c, context: {cluster: c}}]\nusers: null\n"
    text += "clusters:\n- name: c\n  cluster:\n    server: http://cluster.invalid\n"
    path.write_text(text, encoding, newline="\r\n")
    assert connect().server == "http://cluster.invalid"


BAD = {
    "missing": (None, "there is no kubeconfig"),
    "empty": ("", "no current-context"),
    "not YAML": ("a: [", "config:2: not valid YAML"),
    "not a mapping": ("secret", "not a valid kubeconfig"),
    "a wrong type": (kubeconfig(user={"token": ["secret"]}), r"users\[0\].user.token"),
    "a name twice": (kubeconfig().replace('"name": "v"', '"name": "u"'), "2 users named 'u'"),
    "unknown context": (kubeconfig(current="other"), "no context 'other'"),
    "no server": (kubeconfig(cluster={}), "has no server"),
    "no scheme": (kubeconfig(cluster={"server": "cluster.invalid:6443"}), "the server must be a URL"),
    "bad port": (kubeconfig(cluster={"server": "https://cluster.invalid:port"}), "not a valid URL"),
    "bad proxy": (kubeconfig(cluster=SERVER | {"proxy-url": "ftp://me:secret@proxy.invalid"}), "proxy-url must"),
    "bad proxy port": (
        kubeconfig(cluster=SERVER | {"proxy-url": "http://me:secret@proxy.invalid:x"}),
        "proxy-url must",
    ),
    "missing CA": (kubeconfig(cluster=SERVER | {"certificate-authority": "absent.crt"}), "absent.crt"),
    "bad CA": (kubeconfig(cluster=SERVER | {"certificate-authority-data": "YWJj"}), "not a PEM certificate"),
    "unencoded CA": (kubeconfig(cluster=SERVER | {"certificate-authority-data": "-----BEGIN"}), "not base64"),
    "no identity": (kubeconfig(user={}), "no token or client certificate"),
    "failing plugin": (kubeconfig(user={"exec": PLUGIN | {"command": "false"}}), "exit status 1"),
    "chatty plugin": (kubeconfig(user={"exec": PLUGIN | {"command": "echo", "args": ["secret"]}}), "did not print"),
    "removed provider": (kubeconfig(user={"auth-provider": {"name": "gcp"}}), "use an exec plugin"),
    "two-line token": (kubeconfig(user={"token": "secret\nsecret"}), "one line"),
    "two-line user": (kubeconfig(user=TOKEN | {"as": "a\nb"}), "one line"),
}


@pytest.mark.parametrize(("content", "expected"), BAD.values(), ids=BAD)
def test_a_bad_kubeconfig_gets_one_line_with_no_secret(path, content, expected):
    if content is not None:
        path.write_text(content)
    with pytest.raises(ConfigError, match=expected) as raised:
        connect()
    assert "\n" not in str(raised.value)
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize(
    ("no_proxy", "direct", "proxied"),
    [
        ("", "localhost 127.0.0.9 [::1]", "a.invalid 192.0.2.1"),
        ("*", "a.invalid 192.0.2.1", ""),
        ("x.invalid, A.invalid", "a.invalid b.a.invalid", "ba.invalid"),
        (".a.invalid", "b.a.invalid", "a.invalid"),
        ("*.a.invalid", "b.a.invalid", "a.invalid"),
        ("a.invalid:443", "a.invalid a.invalid:443", "a.invalid:6443"),
        ("192.0.2.1,2.2", "192.0.2.1:6443", "192.0.2.10 192.0.2.2"),
        ("192.0.2.1/28,2001:db8::/64,a/b", "192.0.2.15 [2001:db8::5]", "192.0.2.16 a.invalid [2001:db8:1::5]"),
        ("2001:db8::1,[2001:db8::2]:6443", "[2001:db8::1] [2001:db8::2]:6443", "[2001:db8::2]"),
    ],
)
def test_no_proxy(monkeypatch, no_proxy, direct, proxied):
    monkeypatch.setenv("HTTPS_PROXY", "proxy.invalid:3128")
    monkeypatch.setenv("no_proxy", no_proxy)
    expected = dict.fromkeys(direct.split()) | dict.fromkeys(proxied.split(), "http://proxy.invalid:3128")
    assert {host: proxy_for(f"https://{host}") for host in expected} == expected


def test_each_scheme_has_its_own_variable(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "http://all.invalid")
    monkeypatch.setenv("HTTP_PROXY", "http://upper.invalid")
    monkeypatch.setenv("http_proxy", "http://lower.invalid")
    assert (proxy_for("http://a.invalid"), proxy_for("https://a.invalid")) == ("http://upper.invalid", None)
