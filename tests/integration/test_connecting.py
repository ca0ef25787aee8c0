"""The real kubectl and we get the same kubeconfig, flags and environment. The server's audit log says who arrived."""

import base64
import io
import json
import os
import subprocess
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path
from unittest import mock

import pytest
import uvloop
import yaml

from footprint.cli.main import run
from footprint.connection.client import ApiError, Client
from footprint.connection.credentials import Connection
from footprint.connection.flags import ConnectionFlags
from tests.support import builders as b
from tests.support import certificates, gateways
from tests.support.cluster import running_cluster
from tests.support.gateways import serving
from tests.support.observing import install_ray_clusters, ray_cluster
from tests.support.plugin import ISOLATED, PROGRAM, plugin, saved
from tests.support.proxy import Proxy
from tests.support.waiting import eventually

REFUSED = None
ALICE, BOB = (f"system:serviceaccount:default:{name}" for name in ("alice", "bob"))
EXEC_API = "client.authentication.k8s.io/v1"
# Only ever given to our own proxies, which lead to the sandbox whatever they are asked for.
BEHIND_PROXY = {"server": "https://cluster.invalid:6443", "tls-server-name": "kubernetes"}


class World:
    """A cluster with users of every sort, and the means to run each program against it."""

    def __init__(self, folder):
        self.folder, self.audit_log = folder, folder / "audit.log"
        self.root = certificates.issue(folder, "root", is_authority=True)
        self.intermediate = certificates.issue(folder, "intermediate", self.root, is_authority=True)
        self.chained = certificates.issue(folder, "chained.invalid", self.intermediate)
        self.carol, self.dave = (certificates.issue(folder, name, self.root) for name in ("carol", "dave"))
        rules = [{"level": "Metadata", "nonResourceURLs": ["/version"]}, {"level": "None"}]
        policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"], "rules": rules}
        self.api_flags = {
            "audit-policy-file": saved(folder, policy),
            "audit-log-path": self.audit_log,
            "client-ca-file": self.root.certificate,
            "tls-sni-cert-key": f"{self.chained.certificate},{self.chained.key}:chained.invalid",
        }

    def attach(self, cluster):
        self.cluster, self.plane = cluster, cluster.plane
        self.port = int(self.plane.url.rpartition(":")[2])
        self.tokens = {"admin": json.loads(self.plane.admin_kubeconfig.read_text())["users"][0]["user"]["token"]}
        for name in ("alice", "bob"):
            cluster.kubectl("create", "serviceaccount", name)
            self.tokens[name] = cluster.kubectl("create", "token", name).strip()

    def config(self, path, user=None, cluster=None, name="main", current=None):
        """Writes a kubeconfig. None takes a field of the cluster away."""
        cluster = {"server": self.plane.url, "certificate-authority": str(self.plane.ca)} | (cluster or {})
        document = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": name if current is None else current,
            "clusters": [{"name": name, "cluster": cluster}],
            "users": [{"name": name, "user": user or {"token": self.tokens["alice"]}}],
            "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        }
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(document))
        return path

    def kubectl(self, env, *flags):
        return self._process([self.plane.bin / "kubectl", "get", "--raw", "/version", *flags], env, "kubectl/")

    def operator(self, env):
        return self._process([PROGRAM.with_name("footprint-operator"), "--clean-up"], env, "kube-footprint/")

    def plugin(self, env, *flags):
        before, err = len(self._audited()), io.StringIO()
        with mock.patch.dict(os.environ, env, clear=True), redirect_stdout(io.StringIO()), redirect_stderr(err):
            run(["nodes", *map(str, flags)])
        self.said = err.getvalue()
        assert "FOOTPRINT_TRACEBACK" not in self.said
        return self._arrival(before, "kubectl-footprint/")

    def env(self, *kubeconfigs, **more):
        return self.plane.env | {"HOME": str(self.folder), "KUBECONFIG": os.pathsep.join(map(str, kubeconfigs))} | more

    def who(self, kubeconfigs, *flags, **more):
        """Who kubectl arrives as, after checking that the plugin arrives as the same."""
        env = self.env(*(kubeconfigs if isinstance(kubeconfigs, list) else [kubeconfigs]), **more)
        theirs = self.kubectl(env, *flags)
        assert self.plugin(env, *flags) == theirs, self.said
        return theirs

    def _process(self, command, env, agent):
        before = len(self._audited())
        subprocess.run(command, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)
        return self._arrival(before, agent)

    def _arrival(self, before, agent):
        # A request of our own marks the end, since an event is logged just after its answer is sent.
        self.cluster.http.session.get(f"{self.plane.url}/version", headers={"User-Agent": "marker"})
        eventually(lambda: any(event["userAgent"] == "marker" for event in self._audited()[before:]), interval=0.01)
        for event in self._audited()[before:]:
            if event["userAgent"].startswith(agent) and event["responseStatus"]["code"] == 200:
                return event.get("impersonatedUser") or event["user"]["username"]
        return REFUSED

    def _audited(self):
        return [json.loads(line) for line in self.audit_log.read_text().split("\n")[:-1]]


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    made = World(tmp_path_factory.mktemp("world"))
    with running_cluster(api_flags=made.api_flags, nodes=[b.node("only")]) as cluster:
        made.attach(cluster)
        yield made


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config"


def encoded(path):
    return base64.b64encode(path.read_bytes()).decode()


def with_certificate(pair):
    return {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}


def exec_user(folder, status, **fields):
    """A plugin that prints `status`, and notes in the file `runs` how it was run."""
    answer = json.dumps({"apiVersion": fields.get("apiVersion", EXEC_API), "kind": "ExecCredential", "status": status})
    folder.mkdir(exist_ok=True)
    (folder / "answer").write_text(answer)
    (folder / "login").write_text(
        f'#!/bin/sh\necho "$(pwd)|$*|$GREETING|$(cat)|$KUBERNETES_EXEC_INFO" >>{folder}/runs\ncat {folder}/answer\n'
    )
    (folder / "login").chmod(0o755)
    return {"exec": {"apiVersion": EXEC_API, "command": "./login", "interactiveMode": "Never"} | fields}


def runs(folder):
    lines = [line.split("|") for line in (folder / "runs").read_text().splitlines() if line]
    return [(*line[:-1], json.loads(line[-1])) for line in lines]


def test_the_first_file_sets_the_context_and_keeps_its_names(world, tmp_path):
    elsewhere = {"server": f"https://{world.plane.reserve_port().address}"}
    alice = world.config(tmp_path / "alice")
    other = world.config(tmp_path / "other", cluster=elsewhere, name="other")
    namesake = world.config(tmp_path / "namesake", {"token": world.tokens["bob"]})
    only_names = world.config(tmp_path / "only-names", {"token": world.tokens["bob"]}, name="other", current="")
    (tmp_path / "empty").touch()

    assert world.who([alice, other]) == world.operator(world.env(alice, other)) == ALICE
    assert world.who([other, alice]) is REFUSED
    assert world.who([tmp_path / "missing", tmp_path / "empty", "", alice, namesake]) == ALICE
    assert world.who([namesake, alice]) == BOB
    assert world.who([only_names, other]) == BOB
    assert world.who([only_names, alice], "--context", "other") == BOB
    assert world.who([only_names, alice], "--user", "other") == BOB
    assert world.who(alice, "--kubeconfig", namesake) == BOB
    for flags in (("--kubeconfig", tmp_path / "missing"), ("--context", "missing"), ("--user", "missing")):
        assert world.who(alice, *flags) is REFUSED
        assert "missing" in world.said


def test_only_the_plugin_reads_the_home_folder(world, tmp_path):
    world.config(tmp_path / ".kube" / "config")
    assert world.who([], HOME=str(tmp_path)) == ALICE
    assert world.operator(world.env(HOME=str(tmp_path))) is REFUSED


def test_impersonation(world, file):
    admin = {"token": world.tokens["admin"]}
    extra = {"example.com/reason": ["a", "b"], "50%": ["c"]}
    world.config(file, admin | {"as": "erin", "as-uid": "7", "as-groups": ["dev", "ops"], "as-user-extra": extra})
    erin = {"username": "erin", "uid": "7", "groups": ["dev", "ops", "system:authenticated"], "extra": extra}

    assert world.who(file) == world.operator(world.env(file)) == erin
    changed = {"username": "zoë", "uid": "8", "groups": ["z", "w", "system:authenticated"]}
    assert world.who(file, "--as=zoë", "--as-uid=8", "--as-group=z", "--as-group", "w") == erin | changed
    assert world.who(world.config(file, admin), "--as-group=z") is REFUSED
    assert world.who(world.config(file, admin | {"as-uid": "7"})) is REFUSED


def test_tokens(world, file, tmp_path):
    (tmp_path / "token").write_text(world.tokens["bob"] + "\n")
    alice = {"token": world.tokens["alice"]}

    assert world.who(world.config(file, alice | {"tokenFile": "token"})) == BOB
    assert world.who(world.config(file, alice | {"tokenFile": "missing"})) == ALICE
    assert world.who(world.config(file, {"tokenFile": "missing"})) is REFUSED
    assert world.who(world.config(file), "--token", world.tokens["bob"]) == BOB
    # Here kubectl may go by the file, but a flag of ours has to take effect.
    world.config(file, {"tokenFile": "token"})
    assert world.plugin(world.env(file), "--token", world.tokens["alice"]) == ALICE


def test_client_certificates(world, file, tmp_path):
    relative = {name: os.path.relpath(path, tmp_path) for name, path in world.dave._asdict().items()}
    assert world.who(world.config(file, {f"client-{name}": path for name, path in relative.items()})) == "dave"
    assert world.who(world.config(file, with_certificate(world.carol))) == "carol"
    flags = ("--client-certificate", world.dave.certificate, "--client-key", world.dave.key)
    assert world.who(world.config(file), *flags) == "dave"
    assert world.who(file, *flags[:2]) is REFUSED
    assert world.who(file, *flags[:3], world.carol.key) is REFUSED


def test_which_servers_are_trusted(world, file):
    chained = {"tls-server-name": "chained.invalid", "certificate-authority": None}
    only_intermediate = chained | {"certificate-authority-data": encoded(world.intermediate.certificate)}
    assert world.who(world.config(file, cluster=only_intermediate)) == ALICE
    assert world.who(file, "--server", world.plane.url) is REFUSED  # which drops the old server's name
    assert world.who(file, "-s", world.plane.url, "--certificate-authority", world.plane.ca) == ALICE
    assert world.who(file, "--tls-server-name=kubernetes") is REFUSED
    assert world.who(file, "--tls-server-name=kubernetes", "--insecure-skip-tls-verify") == ALICE
    assert world.who(world.config(file, cluster=chained)) is REFUSED
    assert world.who(file, "--insecure-skip-tls-verify=true") == ALICE
    assert world.who(file, "--insecure-skip-tls-verify=false") is REFUSED
    assert world.who(world.config(file, cluster={"insecure-skip-tls-verify": True})) is REFUSED  # beside a CA
    flags = ("-s", world.plane.url, "--certificate-authority", world.plane.ca, "--token", world.tokens["bob"])
    assert world.who([], *flags) == BOB


def test_plain_http_gets_no_credentials(world, file):
    with serving(gateways.Recorder) as server:
        world.who(world.config(file, {"token": "secret", "as": "erin"}, {"server": f"http://{server.address}"}))
        world.operator(world.env(file))
    agents = {headers["User-Agent"].partition("/")[0] for headers in server.seen}
    assert agents == {"kubectl", "kubectl-footprint", "kube-footprint"}
    assert {(headers["Authorization"], headers["Impersonate-User"]) for headers in server.seen} == {(None, "erin")}


@pytest.mark.parametrize("scheme", ["http", "https", "socks5"])
def test_proxy_url_always_applies(world, file, scheme):
    own_certificate = certificates.Pair(world.plane.ca, world.plane.ca.with_suffix(".key"))
    handler = gateways.SocksProxy if scheme == "socks5" else gateways.ConnectProxy
    with serving(
        handler, own_certificate.server_context() if scheme == "https" else None, upstream=world.port
    ) as proxy:
        world.config(file, cluster=BEHIND_PROXY | {"proxy-url": f"{scheme}://me:p%40ss@{proxy.address}"})
        assert world.who(file, NO_PROXY="*") == world.operator(world.env(file)) == ALICE
    assert set(proxy.seen) == {("cluster.invalid:6443", "me:p@ss")}
    assert world.who(file) is REFUSED
    assert "cannot reach" in world.said and "ss@" not in world.said


def test_proxies_of_the_environment(world, file):
    with serving(gateways.ConnectProxy, upstream=world.port) as proxy:
        everywhere = dict.fromkeys(("HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY"), f"http://{proxy.address}")
        assert world.who(world.config(file), **everywhere) == ALICE
        assert not proxy.seen, "loopback goes direct"

        world.config(file, cluster=BEHIND_PROXY)
        unused = f"http://{world.plane.reserve_port().address}"
        assert world.who(file, https_proxy=proxy.address, HTTP_PROXY=unused, ALL_PROXY=unused) == ALICE
        assert (
            world.who(file, HTTPS_PROXY=proxy.address, NO_PROXY=".cluster.invalid,cluster.invalid:1,ter.invalid")
            == ALICE
        )


@pytest.mark.parametrize("version", [EXEC_API, f"{EXEC_API}beta1"])
def test_an_exec_plugin_is_run_as_kubectl_runs_it(world, tmp_path, monkeypatch, version):
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "kube"
    fields = {"args": ["a", "b"], "env": [{"name": "GREETING", "value": "hello"}], "provideClusterInfo": True}
    status = {"token": world.tokens["bob"], "expirationTimestamp": None}
    user = exec_user(folder, status, apiVersion=version, interactiveMode="IfAvailable", **fields)
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "ours"}}
    world.config(folder / "config", user, {"extensions": [extension], "tls-server-name": "kubernetes"})

    assert world.who(folder / "config") == BOB

    theirs, ours = runs(folder)  # one each, though we made several requests
    assert ours == theirs
    assert ours[0] == str(tmp_path) and "certificate-authority-data" in ours[-1]["spec"]["cluster"]


def test_what_an_exec_plugin_may_answer(world, file, tmp_path):
    carol = {"clientCertificateData": world.carol.certificate.read_text(), "clientKeyData": world.carol.key.read_text()}
    bob = {"token": world.tokens["bob"]}

    assert world.who(world.config(file, exec_user(tmp_path, carol | bob))) == "carol"
    assert world.who(file, "--token", world.tokens["alice"]) == ALICE
    assert len(runs(tmp_path)) == 2, "a token takes the plugin's place"
    untrusted = certificates.issue(tmp_path, "stranger")
    stranger = {"clientCertificateData": untrusted.certificate.read_text(), "clientKeyData": untrusted.key.read_text()}
    assert world.who(world.config(file, exec_user(tmp_path, stranger | bob))) == BOB
    for status, fields, message in (
        ({}, {}, "no token"),
        ({"clientKeyData": carol["clientKeyData"]}, {}, "only one"),
        (bob, {"interactiveMode": None}, "needs an interactiveMode"),
        (bob, {"command": "./absent", "installHint": "Get it from us."}, "Get it from us."),
    ):
        assert world.who(world.config(file, exec_user(tmp_path, status, **fields))) is REFUSED
        assert message in world.said


@pytest.mark.parametrize(
    ("mode", "on_terminal", "interactive"),
    [("Never", True, False), ("IfAvailable", True, True), ("IfAvailable", False, False), ("Always", False, REFUSED)],
)
def test_an_exec_plugin_gets_standard_input_only_when_interactive(world, file, mode, on_terminal, interactive):
    script = 'echo "asked: $KUBERNETES_EXEC_INFO" >&2; test -t 0 && echo "has a terminal" >&2; exit 1'
    plugin = {"apiVersion": EXEC_API, "command": "sh", "args": ["-c", script], "interactiveMode": mode}
    env = world.env(world.config(file, {"exec": plugin}))
    ours, theirs = os.openpty()
    with open(ours), open(theirs) as terminal:
        for command in ([world.plane.bin / "kubectl", "get", "--raw", "/version"], [PROGRAM, "nodes"]):
            stdin = terminal if on_terminal else subprocess.DEVNULL
            said = subprocess.run(command, env=env, stdin=stdin, capture_output=True, text=True, timeout=120).stderr
            assert ("asked" in said) == (interactive is not REFUSED)
            assert ('"interactive":true' in said) == ("has a terminal" in said) == bool(interactive)


def test_an_exec_plugins_answer_is_kept_until_it_expires_or_is_refused(world, file, tmp_path):
    def answer(pair=None, **status):
        pem = (
            {"clientCertificateData": pair.certificate.read_text(), "clientKeyData": pair.key.read_text()}
            if pair
            else {}
        )
        return exec_user(tmp_path, pem | status)

    async def scenario():
        now = 0
        client = Client(Connection(ConnectionFlags(kubeconfig=str(file)), use_home=False, now=lambda: now))

        async def whoami():
            review = await client.write("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", b"{}")
            return json.loads(review)["status"]["userInfo"]["username"]

        answer(world.dave, expirationTimestamp="1970-01-01T00:20:00Z")
        now = 599
        assert await whoami() == "carol"
        now = 600
        assert await whoami() == "dave", "and not carol, on the connection that is still open"
        answer(token="revoked")
        now = 1200
        with pytest.raises(ApiError, match="401"):
            await whoami()
        answer(token=world.tokens["bob"])
        now = 1201
        assert await whoami() == BOB
        now = 10**10
        assert await whoami() == BOB
        await client.close()

    world.config(file, answer(world.carol, expirationTimestamp="1970-01-01T00:10:00Z"))
    uvloop.run(scenario())
    assert len(runs(tmp_path)) == 4


def test_oidc_tokens_are_refreshed_and_saved(world, file):
    expired = "e30." + base64.urlsafe_b64encode(b'{"exp":1000}').decode().rstrip("=") + ".x"

    def stored():
        return yaml.safe_load(file.read_text())["users"][0]["user"]["auth-provider"]["config"]

    def log_in(**fields):
        world.config(file, {"auth-provider": {"name": "oidc", "config": settings | fields}})

    with serving(gateways.Issuer, world.carol.server_context(), id_token=world.tokens["bob"]) as issuer:
        settings = {"idp-issuer-url": f"https://{issuer.address}", "client-id": "client", "client-secret": "1e3"}
        log_in(**{"refresh-token": "r0"})
        assert world.who(file) is REFUSED, "the issuer's certificate is checked"

        settings["idp-certificate-authority"] = str(world.root.certificate)
        for number, (first, fields) in enumerate(((world.plugin, {"id-token": expired}), (world.kubectl, {}))):
            log_in(**fields, **{"refresh-token": f"r{number}"})
            file.write_text(file.read_text().replace("1e3", '"1e3"'))
            assert first(world.env(file)) == BOB
            assert stored() == settings | {"id-token": world.tokens["bob"], "refresh-token": f"r{number + 1}"}
            assert world.who(file) == BOB
        assert issuer.seen == ["r0", "r1"]

        settings["client-secret"] = "secret"
        log_in(**{"refresh-token": "r2"})
        Path(f"{file}.lock").touch()
        assert world.plugin(world.env(file)) is REFUSED
        assert "cannot be saved" in world.said and issuer.seen == ["r0", "r1"]


@pytest.fixture(scope="module")
def shared_proxy(world):
    with Proxy(world.cluster) as started:
        yield started


@pytest.fixture
def proxy(shared_proxy):
    yield shared_proxy
    shared_proxy.reset()


@pytest.mark.parametrize("status", [429, 500])
def test_an_answer_with_retry_after_is_retried_ten_times(world, proxy, status):
    env = world.env(proxy.kubeconfig)
    for program in (world.kubectl, world.plugin):
        for retry_after, expected in (("0", 11), (0, 1)):
            proxy.reset()
            fault = proxy.inject("GET /version", status, retry_after=retry_after)
            program(env)
            assert fault.hits == expected


def test_a_dry_run_is_retried_too(world, proxy, file, tmp_path):
    server = json.loads(proxy.kubeconfig.read_text())["clusters"][0]["cluster"]
    world.config(file, {"token": world.tokens["admin"]}, server)
    fault = proxy.inject("POST ", 503, times=2, retry_after="0")

    result = plugin("inspect", "-f", saved(tmp_path, b.job("etl")), "--dry-run", "--kubeconfig", file, "-o", "json")

    assert (result.statuses["job-etl"]["verdict"], fault.hits) == ("Ok", 2)


def test_request_timeout(world, proxy):
    proxy.inject("GET /version")
    assert world.who(proxy.kubeconfig, "--request-timeout=200ms") is REFUSED
    assert "timed out" in world.said


@pytest.mark.parametrize("status", [403, 404, 500, 503])
def test_the_plugin_carries_on_without_an_optional_kind(world, proxy, status):
    if not world.cluster.exists("CustomResourceDefinition", "rayclusters.ray.io"):
        install_ray_clusters(world.cluster)
    ns = world.cluster.new_namespace()
    ns.create(b.job("etl"))
    ns.create(ray_cluster("ray"))
    ask = ("inspect", "--kubeconfig", proxy.kubeconfig, "-n", ns.namespace, "-o", "json")
    assert set(plugin(*ask).statuses) == {"job-etl", "raycluster-ray"}

    proxy.inject(".*/rayclusters", status)
    result = plugin(*ask)

    assert (result.status, set(result.statuses)) == (0, {"job-etl"})
    assert ("rayclusters.ray.io" in result.err) == (status != 404)
    proxy.inject(".*/nodes", 500)
    assert plugin(*ask).status == 2, "every answer needs the nodes"


@pytest.mark.parametrize(("status", "first_pages"), [(429, 1), (503, 1), (410, 2)])
def test_the_plugin_finishes_a_list_whose_later_page_fails(world, proxy, monkeypatch, status, first_pages):
    monkeypatch.setattr("footprint.cli.live.listing.PAGE_SIZE", 2)
    ns = world.cluster.new_namespace()
    for name in "abc":
        ns.create(b.job(name))
    lists = f"GET /apis/batch/v1/namespaces/{ns.namespace}/jobs"
    fault = proxy.inject(lists, status, times=1, later_pages=True)

    result = plugin("inspect", "--kubeconfig", proxy.kubeconfig, "-n", ns.namespace, "-o", "json")

    assert (set(result.statuses), fault.hits) == ({"job-a", "job-b", "job-c"}, 1)
    assert sum(not request.is_later_page for request in proxy.requests(lists)) == first_pages


def test_a_flag_beside_files_takes_effect_or_is_refused(world, file, tmp_path):
    admin = world.config(file, {"token": world.tokens["admin"]}, name="prod")
    big = saved(tmp_path, b.job("big", requests={"cpu": 999}))

    def ask(*args):
        with mock.patch.dict(ISOLATED, KUBECONFIG=str(admin)):
            return plugin(*args)

    assert ask("inspect", "-f", big).status == 0
    for flags in (("--context", "prod"), ("--kubeconfig", admin), ("--server", world.plane.url)):
        assert ask("inspect", "-f", big, *flags, "-o", "json").statuses["job-big"]["verdict"] == "NoNodeFits"
    for args, message in (
        (("inspect", "-f", big, "--as", "erin"), "--as would have no effect"),
        (("nodes", "-f", big, "--context", "prod"), "--context would have no effect"),
        (("what-if", "-f", big, "--against", big, "--context", "prod"), "--context would have no effect"),
        (("inspect", "--cluster", "prod"), "--cluster takes no name"),
        (("inspect", "--cluster=prod"), "--cluster takes no name"),
        (("inspect", "--request-timeout", "soon"), "not a duration"),
        (("inspect", "--server", f"http://{world.plane.reserve_port().address}", "--token", "secret"), "never sent"),
    ):
        result = ask(*args)
        assert result.status == 2 and message in result.err
