"""Affinity, spread, volumes and priority, as a report words them. The recorded cases hold the rules themselves."""

import pytest

from footprint.settings import Settings
from footprint.storage.records import CLAIM, CSI_NODE, STORAGE_CLASS, VOLUME
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s
from tests.support.engine import assert_finding

ONE = {"requests": {"cpu": 1}}
ALONE = b.anti_affinity(b.pod_term(app="work"))
DATA = {"volumeClaimTemplates": [b.claim("data")]}


def zones(*names, **fields):
    return [b.node(name, labels={b.ZONE: name[0]}, **fields) for name in names]


def elsewhere(pod):
    return s.stored(pod, namespace="other")


def test_anti_affinity_counts_the_nodes():
    message = "room for 3 of 4 pods: its anti-affinity allows one pod a node, and there are 3 nodes for 4 pods"
    assert s.outcome(s.status(*zones(*"abc"), b.stateful_set("work", replicas=4, **ALONE))) == ("NoRoom", message)


def test_anti_affinity_names_the_volume_that_leaves_it_too_few_nodes():
    disks = [*s.bound_claim("data-work-0", on={b.HOSTNAME: "a"}), *s.bound_claim("data-work-1", on={b.HOSTNAME: "a"})]
    status = s.status(*zones(*"abc"), *disks, b.stateful_set("work", replicas=2, spec=DATA, **ALONE))
    assert status["message"].endswith("one pod a node, and every node that can give it its volume data-work-1 has one")


def test_a_pod_is_repelled_from_another_namespace_without_learning_by_whom():
    term = b.pod_term(b.ZONE, app="work", fields={"namespaceSelector": {}})
    status = s.status(
        *zones("a1", "a2"), elsewhere(s.running("secret", node="a1", **b.anti_affinity(term))), b.deployment("work")
    )
    assert s.outcome(status) == ("NoRoom", "the anti-affinity of other pods keeps it off every node that has room")


def test_a_namespace_selector_says_what_it_assumes_where_the_files_hold_no_namespace():
    term = b.pod_term(app="work", fields={"namespaceSelector": {"matchLabels": {"tier": "prod"}}})
    objects = b.node("a"), b.stateful_set("work", replicas=2, **b.anti_affinity(term))
    assert_finding(s.status(*objects), "IncompleteData", "Namespace default is not known")
    assert [s.pod_set(*objects, *more)["placeable"] for more in ([], [b.namespace("default")])] == [1, 2]


def test_spread_blames_the_nodes_that_the_pod_could_use_and_not_a_tainted_one_beside_them():
    tainted = zones("c1", taints=[{"key": "gpu", "effect": "NoSchedule"}])
    nodes = [*zones("a", "b"), *tainted, *zones("c2", cpu=1), s.running("full", node="c2", requests={"cpu": 1})]
    status = s.status(*nodes, b.stateful_set("work", replicas=3, requests={"cpu": 1}, **b.spread(app="work")))
    assert status["message"].endswith("zone c, which has the fewest pods, takes no more (too little cpu free)")


def test_spread_names_the_domain_that_holds_the_others_back():
    nodes = [*zones("a", "b"), *zones("c", unschedulable=True)]
    status = s.status(*nodes, b.stateful_set("work", replicas=3, **b.spread(app="work")))
    assert status["message"].endswith(
        "skew of 1 between zones, and zone c, which has the fewest pods, takes no more (cordoned)"
    )


def test_the_labels_that_a_controller_adds_are_selected():
    work = b.job("work", parallelism=3, **b.anti_affinity(b.pod_term(**{"job-name": "work"})))
    assert s.pod_set(*zones("a", "b"), work)["placeable"] == 2


def test_a_rule_on_a_label_that_differs_for_each_pod_is_exact_for_stored_pods_and_unknown_for_others():
    label = {"statefulset.kubernetes.io/pod-name": "db-1"}
    pods = [
        s.running(f"db-{index}", node=node, labels={next(iter(label)): f"db-{index}"})
        for index, node in enumerate("ab")
    ]
    nodes = [*zones("a"), *zones("b", cpu=1)]
    assert (
        s.pod_set(*nodes, *pods, s.pending("work", requests={"cpu": 2}, **b.affinity(b.pod_term(**label))))["placeable"]
        == 0
    )
    keyed = b.spread(app="work", fields={"matchLabelKeys": ["apps.kubernetes.io/pod-index"]})
    assert_finding(s.status(*nodes, b.stateful_set("work", **keyed)), "UnmodelledConstraint", "pod-index")


def test_a_pod_set_may_wait_for_the_one_that_it_has_an_affinity_to():
    leader = {"jobset.sigs.k8s.io/replicatedjob-name": "leader"}
    work = s.job_set(
        "work", workers=b.job("x", parallelism=2, **b.affinity(b.pod_term(b.ZONE, **leader))), leader=b.job("x")
    )
    assert s.status(*zones("a", "b"), work)["verdict"] == "Ok"


def test_pods_that_gather_in_one_zone_depend_on_where_the_first_goes():
    work = b.stateful_set("work", replicas=6, **ONE, **b.affinity(b.pod_term(b.ZONE, app="work")))
    assert_finding(s.status(*zones("a1", "a2", "b1", cpu=4), work), "PlacementOrderMatters", "all 6", "4 in an unlucky")
    assert s.status(*zones("a1", "a2", "b1", "b2", cpu=4), work)["verdict"] == "Ok"


def test_each_ordinal_goes_where_its_claim_is():
    context = *zones("a", "b", cpu=1), s.stored(b.storage_class("disk", default=True))
    work = b.stateful_set("work", replicas=2, spec=DATA, **ONE)
    claims = [obj for index in (0, 1) for obj in s.bound_claim(f"data-work-{index}", on={b.ZONE: "a"})]
    assert s.status(*context, work)["verdict"] == "Ok"
    assert s.status(*context, *claims, work)["message"].startswith(
        "room for 1 of 2 pods: within reach of its volume data-work-1"
    )
    later = b.stateful_set("work", replicas=2, spec=DATA | {"ordinals": {"start": 2}}, **ONE)
    assert s.status(*context, *claims, later)["verdict"] == "Ok"


@pytest.mark.parametrize(
    ("context", "fields", "verdict", "message"),
    [
        ([], b.mounting("data"), "Unknown", "it depends on PersistentVolumeClaim data, which is not in the input"),
        ([b.claim("other")], b.mounting("data"), "Unknown", "PersistentVolumeClaim data, which is not in the input"),
        (s.bound_claim("other"), b.mounting("data"), "NoNodeFits", "PersistentVolumeClaim data was not found"),
        ([], {"spec": DATA}, "Unknown", "the default StorageClass, which is not in the input"),
        (
            [s.stored(b.storage_class("disk"))],
            {"spec": DATA},
            "NoNodeFits",
            "names no StorageClass, and there is no default",
        ),
        (
            [s.stored(b.storage_class("disk")), b.claim("data", storageClassName="fast")],
            b.mounting("data"),
            "NoNodeFits",
            "StorageClass fast was not found, so claim data cannot be bound",
        ),
        (
            [b.storage_class("disk", default=True, volumeBindingMode="Immediate"), b.claim("data")],
            b.mounting("data"),
            "Ok",
            "",
        ),
        (
            [b.storage_class("disk", default=True, volumeBindingMode="Immediate"), s.stored(b.claim("data"))],
            b.mounting("data"),
            "NoRoom",
            "claim data is not bound yet",
        ),
        (
            s.bound_claim("data", on={b.ZONE: "b"}),
            b.mounting("data"),
            "NoNodeFits",
            "can reach the volume of claim data",
        ),
    ],
)
def test_a_claim_or_class_is_called_missing_only_where_it_would_have_been_seen(context, fields, verdict, message):
    status = s.status(*zones("a"), *context, b.stateful_set("work", **fields))
    assert status["verdict"] == verdict and message in status["message"]


def test_an_install_that_may_not_read_storage_says_so():
    cluster = new_cluster(Settings())
    for resource in (CLAIM, VOLUME, STORAGE_CLASS, CSI_NODE):
        cluster.set_access(resource, "", "forbidden")
    running = s.replicas(b.deployment("running", **b.mounting("data")), "a")
    s.put(cluster, *zones("a"), b.deployment("new", **b.mounting("data")), b.deployment("plain"), *running)
    new, plain, running = (report.status for report in s.all_reports(cluster)[:3])
    assert (new.verdict, plain.verdict, running.verdict, running.findings) == ("Unknown", "Ok", "Ok", ())
    assert "listing persistentvolumeclaims is forbidden" in [finding.message for finding in new.findings]


@pytest.mark.parametrize(
    ("claim", "more", "warns"),
    [
        ({}, [], True),
        ({"mode": "ReadWriteMany"}, [], False),
        ({"on": {b.HOSTNAME: "a"}}, [], False),
        ({}, [b.manifest("storage.k8s.io/v1", "CSIDriver", b.DRIVER, spec={"attachRequired": False})], False),
    ],
)
def test_a_disk_that_attaches_to_one_node_holds_back_a_second_replica_and_a_rollout(claim, more, warns):
    context = *zones("a", "b"), *s.bound_claim("data", **claim), *more
    two = b.deployment("work", replicas=2, spec={"strategy": {"type": "Recreate"}}, **b.mounting("data"))
    for objects in ([two], s.replicas(b.deployment("work", **b.mounting("data")), "a")):
        status = s.status(*context, *objects)
        assert (status["verdict"], list(s.findings(status))) == ("Ok", ["SingleNodeVolume"] * warns)


def test_victims_in_other_namespaces_are_counted_and_not_named():
    victims = s.running("ours", priority=0, **ONE), elsewhere(s.running("secret", priority=0, **ONE))
    context = b.node("a", cpu=2), b.priority_class("high"), *victims
    status = s.status(*context, b.job("work", parallelism=2, priorityClassName="high", **ONE))
    message = "it gets room only by preempting lower-priority pods: pod ours and 1 pod in another namespace"
    assert (status["verdict"], status["podSets"][0]["placeable"], s.findings(status)) == (
        "Ok",
        2,
        {"PreemptsOthers": message},
    )


def test_spread_pods_preempt_on_many_nodes():
    nodes = zones(*(f"{zone}{index}" for zone in "abc" for index in range(10)), cpu=2)
    low = [
        s.running(f"low-{index}", node=node["metadata"]["name"], requests={"cpu": 2})
        for index, node in enumerate(nodes[:-5])
    ]
    high = [
        s.running(f"high-{index}", node=node["metadata"]["name"], priority=9, requests={"cpu": 2})
        for index, node in enumerate(nodes[-5:])
    ]
    work = b.stateful_set("work", replicas=99, priority=5, **ONE, **b.spread(app="work"))
    assert s.pod_set(*nodes, *low, *high, work)["placeable"] == 10 + 11 + 11


def test_a_priority_class_that_is_not_known_matters_only_where_it_could_preempt():
    work = b.job("work", priorityClassName="high", **ONE)
    assert s.status(b.node("a", cpu=2), s.running("other", **ONE), work)["verdict"] == "Ok"
    assert_finding(
        s.status(b.node("a", cpu=1), s.running("other", **ONE), work), "IncompleteData", "PriorityClass high"
    )


@pytest.mark.parametrize(("priority", "verdict"), [(5, "NoRoom"), (6, "Ok")])
def test_a_nominated_pod_holds_its_room_against_equal_and_lower_priorities(priority, verdict):
    nominated = s.pending("first", priority=5, **ONE)
    nominated["status"]["nominatedNodeName"] = "a"
    statuses = s.statuses(b.node("a", cpu=1), nominated, s.pending("work", priority=priority, **ONE))
    assert (statuses["pod-first"]["verdict"], statuses["pod-work"]["verdict"]) == ("Ok", verdict)


def refused(pod, message="0/1 nodes are available: 1 extender said no."):
    pod["status"]["conditions"] = [
        {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": message}
    ]
    return pod


def test_the_schedulers_own_word_is_quoted_where_our_rules_do_not_explain_it():
    status = s.status(b.node("a"), refused(s.pending("work", **ONE)))
    assert (status["verdict"], s.conditions(status)["Schedulable"]) == ("NoRoom", "False")
    assert_finding(status, "FailedScheduling", "pod work", "extender said no")
    assert list(s.findings(s.status(b.node("a"), refused(s.pending("work", requests={"cpu": 99}))))) == ["NoNodeFits"]
    assert "extender" in s.status(b.node("a"), refused(s.pending("work", schedulerName="other")))["message"]


@pytest.mark.parametrize(
    ("message", "verdict"), [("a webhook said no", "Rejected"), ("exceeded quota: q", "OverQuota")]
)
def test_a_replica_sets_own_word_is_quoted(message, verdict):
    failure = {"type": "ReplicaFailure", "status": "True", "message": f'pods "work-x7k2p" is forbidden: {message}'}
    status = s.status(b.node("a"), s.stored(b.replica_set("work"), status={"conditions": [failure]}))
    assert (status["verdict"], s.findings(status)) == (
        verdict,
        {"FailedCreate": f"ReplicaSet work cannot create pods: {message}"},
    )


def test_a_pod_that_cannot_be_read_casts_doubt_only_where_its_node_decides():
    odd = elsewhere(s.running("secret", limits={"ephemeral-storage": "1e102"}))
    context = b.node("a", cpu=1), b.node("b", cpu=1), odd
    verdicts = [s.status(*context, b.job("work", parallelism=count, **ONE)) for count in (1, 2, 3)]
    assert [status["verdict"] for status in verdicts] == ["Ok", "Unknown", "NoRoom"]
    assert "secret" not in str([*verdicts, s.node_status(*context)])


@pytest.mark.parametrize("owners", [["work"], ["x", "work"], ["x", "y", "work"]])
def test_objects_that_own_each_other_keep_a_report(owners):
    names = ["work", *owners[:-1]]
    cycle = [
        s.stored(b.replica_set(name), owner=b.replica_set(owner)) for name, owner in zip(names, owners, strict=True)
    ]
    (status,) = s.statuses(*cycle, s.running("pod", owner=cycle[-1])).values()
    assert status["live"]["pods"] == 1
    assert_finding(status, "OwnerCycle", "ReplicaSet work")


def test_a_long_chain_of_owners_keeps_its_report():
    chain = [s.running(f"pod-{index}", owner=b.pod(f"pod-{index - 1}") if index else None) for index in range(100)]
    assert s.statuses(*chain)["pod-pod-0"]["live"]["pods"] == 100


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        (b.anti_affinity(*(b.pod_term(app=str(index)) for index in range(2001))), "2,000 selector terms"),
        ({"nodeSelector": {str(index): "x" for index in range(2001)}}, "2,000 selector terms"),
        ({"initContainers": [b.sidecar(ports=[{"hostPort": 1 + port} for port in range(1001)])]}, "1,000 host ports"),
    ],
)
def test_a_pod_past_the_limits_is_unknown(fields, words):
    status = s.status(b.node("a"), b.job("work", **fields))
    assert status["verdict"] == "Unknown" and words in status["message"]


def test_a_huge_count_is_placed_many_at_a_time():
    nodes = [b.node(name, allocatable={"pods": 10**9}) for name in "ab"]
    many = b.job("x", parallelism=2**30)
    assert [item["placeable"] for item in s.status(*nodes, s.job_set("work", one=many, two=many))["podSets"]] == [
        2**30,
        2 * 10**9 - 2**30,
    ]
    status = s.status(*nodes, b.stateful_set("work", replicas=10**6, **b.spread(b.HOSTNAME, app="work")))
    assert s.outcome(status) == ("Unknown", "not judged: more than 10,000 pods that affect each other's placement")
