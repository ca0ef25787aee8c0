"""Files that are judged against a cluster are tried on its API server. Nothing is ever stored."""

from copy import deepcopy

import pytest
from pykube.exceptions import HTTPError

from footprint.sandbox.credentials import write_kubeconfig
from tests.support import builders as b
from tests.support import webhook
from tests.support.plugin import plugin, saved
from tests.support.waiting import eventually

pytestmark = pytest.mark.cluster(nodes=b.standard_nodes(), crds=())


@pytest.fixture
def inspect(ns, tmp_path):
    def run(*arguments, kubeconfig=ns.admin_kubeconfig):
        files = saved(tmp_path, *(each for each in arguments if isinstance(each, dict)))
        flags = (each for each in arguments if isinstance(each, str))
        return plugin(
            "inspect", "-f", files, "--cluster", "--kubeconfig", kubeconfig, "-n", ns.namespace, "-ojson", *flags
        )

    return run


def outcome(result):
    (status,) = result.statuses.values()
    return status["verdict"], [finding["reason"] for finding in status["findings"] if finding["severity"] != "info"]


def denying(unless=lambda request: False):
    return lambda request: {"allowed": unless(request), "status": {"message": "not here"}}


@pytest.mark.parametrize("resource", ["pods", "deployments"])
def test_a_webhooks_refusal_is_found_by_default(ns, inspect, resource):
    with webhook.mutating(ns, "CREATE", resource, denying()):
        asked, on_paper = inspect(b.deployment("web")), inspect(b.deployment("web"), "--no-dry-run")
    assert (asked.status, outcome(asked)) == (1, ("Rejected", ["DryRunRefused"])) and "not here" in asked.out
    assert (on_paper.status, outcome(on_paper)) == (0, ("Ok", []))
    assert not ns.list("Deployment") and not ns.list("Pod")


def test_an_update_is_tried_only_if_it_changes_something(ns, inspect):
    stored = ns.create(b.deployment("web"))
    with webhook.mutating(ns, "UPDATE", "deployments", denying()):
        assert outcome(inspect(b.deployment("web"))) == ("Ok", [])
        assert outcome(inspect(b.deployment("web", replicas=2))) == ("Rejected", ["DryRunRefused"])
    assert outcome(inspect(b.deployment("web", spec={"strategy": {"type": "Recreate"}}))) == ("Ok", [])
    assert ns.get("Deployment", "web") == stored


def test_what_if_asks_too(ns, tmp_path):
    ns.create(b.deployment("web"))
    command = ("what-if", "-f", saved(tmp_path, b.deployment("web", replicas=2)), "--kubeconfig", ns.admin_kubeconfig)
    with webhook.mutating(ns, "UPDATE", "deployments", denying()):
        asked, on_paper = (plugin(*command, "-n", ns.namespace, *flags) for flags in ((), ("--no-dry-run",)))
    assert (asked.status, on_paper.status) == (1, 0) and "Ok -> Rejected" in asked.out


def test_a_workload_that_lacks_no_pod_is_only_warned(ns, inspect):
    with webhook.mutating(ns, "CREATE", "pods", denying()):
        assert outcome(inspect(b.deployment("web", replicas=0))) == ("Ok", ["NextPodRefused"])


def test_a_policy_against_bare_pods_refuses_only_those(ns, inspect):
    with webhook.mutating(
        ns, "CREATE", "pods", denying(lambda request: "ownerReferences" in request["object"]["metadata"])
    ):
        assert (outcome(inspect(b.deployment("web")))[0], outcome(inspect(b.pod("bare")))[0]) == ("Ok", "Rejected")


@pytest.mark.parametrize(("policy", "verdict"), [("Fail", "Rejected"), ("Ignore", "Ok")])
def test_a_webhook_that_cannot_be_reached_refuses_if_it_fails_closed(ns, inspect, policy, verdict):
    with webhook.mutating(ns, "CREATE", "pods", denying(), failurePolicy=policy):
        (hook,) = ns.get("MutatingWebhookConfiguration", ns.namespace)["webhooks"]
        hook["clientConfig"]["url"] = f"https://{ns.plane.reserve_port().address}"
        ns.patch("MutatingWebhookConfiguration", ns.namespace, {"webhooks": [hook]})
        eventually(lambda: "not here" not in inspect(b.job("work")).out)
        assert outcome(inspect(b.job("work")))[0] == verdict


def test_what_our_own_rules_explain_is_said_once(ns, inspect):
    ns.create(b.limit_range(max={"cpu": "1"}))
    work = b.job("work", requests={"cpu": 2}, limits={"cpu": 2})
    eventually(lambda: ns.create(b.pod("probe"), dry_run=True)["spec"]["containers"][0]["resources"])
    assert outcome(inspect(work)) == ("Rejected", ["LimitRangeViolation"])
    assert outcome(inspect(work, b.limit_range(max={"cpu": "4"}))) == ("Ok", [])


def test_one_who_may_only_read_gets_the_paper_answer_and_one_line(ns, inspect, tmp_path):
    ns.create(b.service_account("reader"))
    ns.kubectl("create", "clusterrole", ns.namespace, "--verb=get,list", "--resource=*.*")
    ns.kubectl(
        "create",
        "clusterrolebinding",
        ns.namespace,
        "--clusterrole",
        ns.namespace,
        f"--serviceaccount={ns.namespace}:reader",
    )
    token = {"token": ns.kubectl("create", "token", "reader").strip()}
    kubeconfig = write_kubeconfig(tmp_path / "kubeconfig", ns.plane.url, ns.plane.ca, token)
    result = inspect(b.job("a"), b.job("b"), kubeconfig=kubeconfig)
    assert (result.status, [status["verdict"] for status in result.statuses.values()]) == (0, ["Ok", "Ok"])
    (line,) = result.err.splitlines()
    assert "not fully checked for job/a, job/b, as you may not write them" in line


def test_no_secret_or_config_map_is_sent(ns, inspect):
    seen = []
    secret = b.manifest("v1", "Secret", "key", stringData={"a": "b"})
    with webhook.mutating(ns, "CREATE", "*", lambda request: seen.append(request["kind"]["kind"]) or {"allowed": True}):
        assert inspect(secret, b.manifest("v1", "ConfigMap", "settings"), b.job("work")).status == 0
    assert seen == ["Job", "Pod"]


def test_a_missing_namespace_is_a_warning_unless_the_files_bring_it(inspect):
    work = b.job("work")
    work["metadata"]["namespace"] = "not-yet"
    assert outcome(inspect(work)) == ("Ok", ["NamespaceMissing"])
    assert outcome(inspect(work, b.namespace("not-yet"))) == ("Ok", [])


def claims(size="1Gi", **metadata):
    return {
        "volumeClaimTemplates": [{"metadata": {"name": "data", **metadata}, "spec": b.claim("", size=size)["spec"]}]
    }


def relabelled(work):
    work = deepcopy(work)
    work["spec"]["selector"]["matchLabels"]["new"] = work["spec"]["template"]["metadata"]["labels"]["new"] = "label"
    return work


def test_fields_that_cannot_change_are_those_that_the_api_server_refuses(ns, inspect):
    held, indexed = {"suspend": True}, {"completionMode": "Indexed", "completions": 1}
    stored = [
        b.deployment("web"),
        b.daemon_set("agent"),
        b.stateful_set("db", spec=claims()),
        b.job("run", spec={"completions": 2}),
        b.job("held", spec=held),
        b.job("indexed", spec=indexed),
    ]
    for obj in stored:
        ns.create(obj)
    updates = [
        *stored,
        *map(relabelled, stored[:3]),
        *(b.stateful_set("db", spec=spec) for spec in (claims("1024Mi"), claims("2Gi"), claims(labels={"a": "b"}))),
        *(b.stateful_set("db", spec=claims() | {"podManagementPolicy": each}) for each in ("OrderedReady", "Parallel")),
        b.stateful_set("db", replicas=2, spec=claims() | {"serviceName": "other"}),
        b.job("run", spec={"completions": 3}),
        b.job("run", parallelism=2, spec={"completions": 2}),
        b.job("run", spec={"completions": 2}, nodeSelector={"a": "b"}),
        b.job("held", spec=held, nodeSelector={"a": "b"}),
        b.job("held", spec=held, requests={"cpu": 1}),
        b.job("indexed", parallelism=2, spec=indexed | {"completions": 2}),
    ]

    def is_refused_update(obj):
        try:
            ns.patch(obj["kind"], obj["metadata"]["name"], {"spec": obj["spec"]}, type="strategic", dry_run=True)
        except HTTPError as error:
            assert error.code == 422, error
            return True
        return False

    expected = list(map(is_refused_update, updates))
    found = [set(outcome(inspect(obj))[1]) & {"ImmutableField", "DryRunRefused"} for obj in updates]
    assert found == [{"ImmutableField"} if refused else set() for refused in expected]
    assert 8 < sum(expected) < len(updates) - 8
