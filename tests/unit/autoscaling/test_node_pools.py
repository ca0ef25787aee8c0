"""Verdicts on clusters that a node autoscaler grows. The expectations follow the autoscalers' source."""

import pytest

from footprint import InputError
from footprint.report.reporter import Reporter
from footprint.settings.documents import read_settings
from footprint.subjects import new_cluster
from tests.support import builders as b
from tests.support import engine as s

POOL, TYPE = "karpenter.sh/nodepool", "node.kubernetes.io/instance-type"
SYSTEM = b.node("system", cpu=1, memory="2Gi", labels={b.ZONE: "east"})
GPU_TAINT = {"key": b.GPU, "effect": "NoSchedule"}
TOLERANT = {"tolerations": [{"operator": "Exists"}]}


def node_pool(name="general", *requirements, limits=None, labels=None, spec=None, **template):
    rules = [{"key": key, "operator": operator, "values": values} for key, operator, *values in requirements]
    own = {"template": {"metadata": {"labels": labels}, "spec": {"requirements": rules, **template}}, "limits": limits}
    return b.manifest("karpenter.sh/v1", "NodePool", name, spec=own | (spec or {}))


def aws_pool(*requirements, group="karpenter.k8s.aws", **fields):
    rules = [(key if "/" in key else f"{group}/instance-{key}", *rest) for key, *rest in requirements]
    return node_pool("general", *rules, nodeClassRef={"group": group, "kind": "NodeClass", "name": "a"}, **fields)


def full_member(name="member", cpu=8, labels=None, **fields):
    node = b.node(name, cpu=cpu, labels={POOL: "general", b.ZONE: "east"} | (labels or {}), **fields)
    return node, s.running(f"on-{name}", node=name, requests={"cpu": cpu})


def config(*pools):
    return {"apiVersion": "kube-footprint.io/v1alpha1", "kind": "Config", "nodePools": list(pools)}


def work(pods=1, cpu=4, **fields):
    return b.job("work", parallelism=pods, **{"requests": {"cpu": cpu}} | fields)


def test_a_manifest_that_a_pool_would_make_room_for_is_ok_and_quiet():
    status = s.status(node_pool(), *full_member(), work(pods=5))
    assert (status["verdict"], [finding["severity"] for finding in status["findings"]]) == ("Ok", ["info"])
    s.assert_finding(status, "WaitsForNewNode", "waits for a new node from pool general", "8 cpu, 64Gi memory")
    assert status["podSets"][0]["placeable"] == 0


def test_a_pending_pod_has_no_room_until_its_node_comes():
    pod = s.pending("work", requests={"cpu": 4})
    pod["status"]["conditions"] = [{"type": "PodScheduled", "status": "False", "message": "Insufficient cpu"}]
    status = s.status(node_pool(), *full_member(), pod)
    assert status["verdict"] == "NoRoom" and list(s.findings(status)) == ["WaitsForNewNode"]


@pytest.mark.parametrize("nodes", [[SYSTEM], []], ids=["a system node", "no node at all"])
def test_a_pool_with_no_nodes_says_what_was_assumed(nodes):
    status = s.status(node_pool(), *nodes, work())
    assert status["verdict"] == "Ok"
    s.assert_finding(status, "WaitsForNewNode", "assuming that it has an instance type with room for 4 cpu")


def test_a_rollout_and_a_template_that_outgrew_the_nodes_are_no_alarm():
    small, large = (b.deployment("work", requests={"cpu": cpu}) for cpu in (1, 4))
    _, pod = s.replicas(small, "system")
    assert list(s.findings(s.status(SYSTEM, s.stored(small), pod))) == ["RolloutBlocked"]
    assert s.status(node_pool(), SYSTEM, s.stored(small), pod)["findings"] == []
    assert list(s.findings(s.status(node_pool(), SYSTEM, s.stored(large), pod))).count("NoNodeFits") == 0


@pytest.mark.parametrize(
    ("pool", "fields", "obstacle"),
    [
        (node_pool(taints=[GPU_TAINT]), {}, "taint nvidia.com/gpu:NoSchedule"),
        (node_pool(taints=[GPU_TAINT]), TOLERANT, None),
        (node_pool(startupTaints=[GPU_TAINT]), {}, None),
        (node_pool(), {"nodeSelector": {"team": "a"}}, "no label team=a"),
        (node_pool(labels={"team": "a"}), {"nodeSelector": {"team": "a"}}, None),
        (node_pool("general", ("team", "Exists")), {"nodeSelector": {"team": "a"}}, None),
        (node_pool("general", ("team", "NotIn", "a")), {"nodeSelector": {"team": "a"}}, "no label team=a"),
        (node_pool(), {"nodeSelector": {"kubernetes.io/arch": "arm64", b.ZONE: "east"}}, None),
        (node_pool("general", (b.ZONE, "In", "east")), {"nodeSelector": {b.ZONE: "west"}}, "zone=west"),
        (node_pool(), {"nodeSelector": {POOL: "other"}}, "nodepool=other"),
        (node_pool("general", ("karpenter.k8s.aws/instance-cpu", "In", "2", "3")), {}, "too little cpu"),
        (node_pool("general", ("karpenter.k8s.aws/instance-cpu", "Lt", "4")), {}, "too little cpu"),
        (node_pool("general", ("karpenter.k8s.aws/instance-cpu", "Lte", "4")), {}, "too little cpu"),
        (node_pool("general", ("karpenter.k8s.aws/instance-cpu", "Lte", "5")), {}, "too little cpu"),  # AWS has no 5
        (node_pool("general", ("karpenter.k8s.aws/instance-cpu", "Lte", "8")), {}, None),
        (node_pool(limits={"cpu": 3}), {}, "would pass its limit of 3 cpu"),
        (node_pool(limits={"cpu": 0}), {}, "would pass its limit of 0 cpu"),
        (node_pool(limits={"cpu": 4}), {}, "would pass its limit of 4 cpu"),  # the kubelet has its share
        (node_pool(limits={"cpu": 8}), {}, None),
        (node_pool(limits={"cpu": 100}) | {"status": {"resources": {"cpu": "98"}}}, {}, "limit of 100 cpu"),
        (node_pool("general", (b.ZONE, "In")), {}, "topology.kubernetes.io/zone is not met"),
        (aws_pool(("category", "In", "m")), {"limits": {b.GPU: 1}}, "has no instance type with 1 nvidia.com/gpu"),
        (node_pool(spec={"replicas": 0}), {}, "has a fixed number of nodes"),
        (node_pool() | {"status": {"conditions": [{"type": "Ready", "status": "False"}]}}, {}, "is not ready"),
    ],
)
def test_what_a_node_pool_can_make(pool, fields, obstacle):
    status = s.status(pool, SYSTEM, work(**fields))
    assert status["verdict"] == ("NoNodeFits" if obstacle else "Ok"), status
    if obstacle:
        s.assert_finding(status, "NoNodeFits", "no pool can add a node for it: pool general", obstacle)


@pytest.mark.parametrize(("pods", "verdict"), [(200, "Ok"), (201, "NoRoom")])
def test_limits_count_the_nodes_that_exist_and_those_to_be_made(pods, verdict):
    pool = node_pool("general", (TYPE, "In", "m8"), limits={"cpu": 808})
    assert s.status(pool, *full_member(labels={TYPE: "m8"}), work(pods=pods))["verdict"] == verdict


@pytest.mark.parametrize(
    ("sizes", "pods", "cpu", "verdict"),
    [
        (("In", "8"), 2, 5, "Ok"),
        (("In", "8"), 3, 5, "NoNodeFits"),
        (("In", "4", "8"), 3, 5, "NoNodeFits"),
        (("In", "4", "8"), 5, 3, "Ok"),  # two of 8 cpu and one of 4
        (("In", "4", "8"), 6, 3, "NoNodeFits"),
        (("Gt", "31"), 1, 2, "NoNodeFits"),
    ],
)
def test_limits_count_whole_instances_of_the_sizes_that_the_pool_allows(sizes, pods, cpu, verdict):
    pool = node_pool("general", ("karpenter.k8s.aws/instance-cpu", *sizes), limits={"cpu": 21})
    status = s.status(pool, SYSTEM, work(pods, cpu))
    assert status["verdict"] == verdict
    assert verdict == "Ok" or status["message"].split(";")[0].endswith("would pass its limit of 21 cpu")


def test_a_pool_that_names_no_zones_may_have_more_than_the_nodes_show():
    rule = b.anti_affinity(b.pod_term(b.ZONE, app="work"))
    status = s.status(node_pool(), SYSTEM, b.stateful_set("work", replicas=3, requests={"cpu": 2}, **rule))
    s.assert_finding(status, "NewNodeUnsure", "if it has more zones")


def test_an_autoscalers_reach_counts_the_nodes_that_a_pool_can_add():
    pool = {"name": "w", "labels": {"pool": "w"}, "allocatable": {"cpu": 7, "memory": "8Gi"}, "maxNodes": 3}
    objects = SYSTEM, b.pod_autoscaler("work", 1, 20), b.deployment("work", requests={"cpu": 2})
    assert s.status(*objects, config=config(pool))["autoscaling"]["reachableReplicas"] == 9


def test_daemon_sets_are_taken_off_each_new_node_that_they_suit():
    cluster = node_pool("general", (TYPE, "In", "m8")), *full_member(labels={TYPE: "m8"}), work(cpu=7)
    assert s.status(*cluster, b.daemon_set("agent", requests={"cpu": 2}, nodeSelector={"a": "b"}))["verdict"] == "Ok"
    status = s.status(*cluster, b.daemon_set("agent", requests={"cpu": 2}))
    s.assert_finding(status, "NoRoom", "too little cpu beside the DaemonSets")


@pytest.mark.parametrize(
    ("pool", "verdict"),
    [
        (node_pool(), "Unknown"),
        (node_pool(limits={b.GPU: 16}), "Ok"),
        (node_pool(taints=[GPU_TAINT]), "Ok"),
        (node_pool("general", ("karpenter.k8s.aws/instance-gpu-name", "In", "a10g")), "Ok"),
        (node_pool("general", ("karpenter.k8s.aws/instance-gpu-count", "In", "1")), "NoNodeFits"),
    ],
)
def test_a_gpu_is_assumed_only_where_the_pool_shows_a_sign_of_one(pool, verdict):
    assert s.status(pool, SYSTEM, work(limits={b.GPU: 4}, **TOLERANT))["verdict"] == verdict


def test_a_huge_pod_is_not_assumed_to_have_an_instance_type():
    status = s.status(node_pool(), SYSTEM, work(cpu=500))
    assert status["verdict"] == "Unknown"
    s.assert_finding(status, "NewNodeUnsure", "if it can make one with 500 cpu")


def test_the_heaviest_pool_that_suits_is_named():
    pools = node_pool("a"), node_pool("b", spec={"weight": 5}), node_pool("c", spec={"weight": 9}, taints=[GPU_TAINT])
    s.assert_finding(s.status(*pools, SYSTEM, work()), "WaitsForNewNode", "from pool b,")


def test_of_pools_with_equal_weight_the_later_name_comes_first():
    s.assert_finding(s.status(node_pool("a"), node_pool("b"), SYSTEM, work()), "WaitsForNewNode", "from pool b,")


@pytest.mark.parametrize(
    ("rules", "requests", "verdict"),
    [
        # AWS's provider lists 1930m and 6903Mi for an m5.large.
        ([(TYPE, "In", "m5.large")], {"cpu": "1930m", "memory": "6903Mi"}, "Ok"),
        ([(TYPE, "In", "m5.large")], {"cpu": "1931m"}, "NoNodeFits"),
        ([(TYPE, "In", "m5.large")], {"cpu": "1.5", "memory": "7000Mi"}, "Unknown"),  # with fewer pod slots
        ([(TYPE, "In", "m5.large")], {"memory": "7200Mi"}, "NoNodeFits"),
        ([(TYPE, "In", "t3.medium", "c6i.large")], {"memory": "4Gi"}, "NoNodeFits"),
        ([(TYPE, "In", "m5.large", "r5.large")], {"memory": "12Gi"}, "Ok"),
        ([(TYPE, "In", "q9.large")], {"cpu": 2}, "Unknown"),
        ([("category", "In", "t")], {"cpu": 8}, "NoNodeFits"),
        ([("category", "In", "c", "m"), ("size", "In", "xlarge")], {"memory": "16Gi"}, "NoNodeFits"),
        ([("cpu", "In", "4")], {"memory": "100Gi"}, "Unknown"),
        ([("family", "In", "m6g"), ("kubernetes.io/arch", "In", "amd64")], {"cpu": 2}, "NoNodeFits"),
        ([("category", "In", "c", "m", "r")], {b.GPU: 1}, "NoNodeFits"),
        ([("family", "In", "g5")], {b.GPU: 1}, "Ok"),
        ([(TYPE, "In", "g5.xlarge")], {b.GPU: 4}, "Unknown"),
        ([], {"example.com/dongle": 1}, "NoNodeFits"),
        ([], {"cpu": 2, "ephemeral-storage": "100Gi"}, "Unknown"),
    ],
)
def test_what_the_names_and_labels_of_aws_say_of_a_size(rules, requests, verdict):
    status = s.status(aws_pool(*rules), SYSTEM, b.job("work", limits=requests))
    assert status["verdict"] == verdict, status["message"]


@pytest.mark.parametrize(
    ("pool", "selector", "verdict"),
    [
        (aws_pool(), {"topology.ebs.csi.aws.com/zone": "east"}, "Ok"),
        (aws_pool((b.ZONE, "In", "west")), {"topology.ebs.csi.aws.com/zone": "east"}, "NoNodeFits"),
        (aws_pool(), {b.ZONE: "west"}, "Unknown"),
        (aws_pool(), {"karpenter.sh/capacity-type": "reserved"}, "Unknown"),
        (aws_pool(), {"kubernetes.io/os": "windows"}, "Unknown"),
        (aws_pool(), {"karpenter.k8s.aws/instance-familly": "m5"}, "NoNodeFits"),
        (aws_pool(), {"eks.amazonaws.com/compute-type": "auto"}, "NoNodeFits"),
        (aws_pool(group="eks.amazonaws.com"), {"eks.amazonaws.com/compute-type": "ec2"}, "NoNodeFits"),
        (aws_pool(group="karpenter.azure.com"), {"karpenter.azure.com/sku-family": "D"}, "Ok"),
        (aws_pool(group="karpenter.example.com"), {"karpenter.example.com/family": "n2"}, "Unknown"),
    ],
)
def test_the_labels_that_each_provider_sets(pool, selector, verdict):
    status = s.status(pool, SYSTEM, work(nodeSelector=selector))
    assert status["verdict"] == verdict, status["message"]


def test_a_node_that_joins_later_shows_a_size_that_its_pool_has():
    cluster = new_cluster(read_settings())
    s.put(cluster, node_pool(), SYSTEM, work(cpu=200))
    (key,) = cluster.namespace("default").tops
    assert Reporter(cluster).workload(key).report.status.verdict == "Unknown"
    s.put(cluster, *full_member(cpu=256))
    assert Reporter(cluster).workload(key).report.status.verdict == "Ok"


def test_a_workload_with_many_kinds_of_pod_gets_new_nodes_too():
    owner = {"apiVersion": "example.com/v1", "kind": "Fleet", "metadata": {"name": "work", "uid": "work"}}
    pods = [b.owned_by(s.pending(f"work-{n}", requests={"cpu": f"{2000 + n}m"}), owner) for n in range(40)]
    assert list(s.findings(s.status(node_pool(), SYSTEM, *pods))) == ["WaitsForNewNode"]


@pytest.mark.parametrize(("zones", "verdict"), [(["a", "b", "c"], "Ok"), (["a", "b"], "NoNodeFits")])
def test_new_nodes_go_to_the_zones_that_anti_affinity_needs(zones, verdict):
    rule = b.anti_affinity(b.pod_term(b.ZONE, app="work"))
    spread_out = b.stateful_set("work", replicas=3, requests={"cpu": 2}, **rule)
    assert s.status(node_pool("general", (b.ZONE, "In", *zones)), SYSTEM, spread_out)["verdict"] == verdict


def test_a_pool_in_the_config_file_scales_from_zero_to_its_maximum():
    size = {"cpu": 32, "memory": "256Gi", b.GPU: 8}
    pools = config(
        {"name": "gpu", "labels": {"pool": "gpu"}, "taints": [GPU_TAINT], "allocatable": size, "maxNodes": 2}
    )
    fits, too_many = (s.status(SYSTEM, work(pods, limits={b.GPU: 8}, **TOLERANT), config=pools) for pods in (2, 3))
    assert s.findings(fits) == {"WaitsForNewNode": "waits for a new node from pool gpu"}
    s.assert_finding(too_many, "NoNodeFits", "no pool can add enough nodes: pool gpu would pass its limit of 2 nodes")


def test_a_pool_in_the_config_file_takes_its_size_and_taints_from_its_nodes():
    pools, cluster = config({"name": "big", "labels": {POOL: "general"}}), full_member(taints=[GPU_TAINT])
    assert s.status(*cluster, work(**TOLERANT), config=pools)["verdict"] == "Ok"
    assert s.status(*cluster, work(), config=pools)["verdict"] == "NoNodeFits"
    assert s.status(*cluster, work(cpu=9, **TOLERANT), config=pools)["verdict"] == "NoNodeFits"
    s.assert_finding(s.status(SYSTEM, work(), config=pools), "NoNodeFits", "has no node to take a size from")


def test_an_unreadable_node_pool_is_mentioned():
    status = s.status(node_pool(limits={"cpu": "lots"}), SYSTEM, work())
    s.assert_finding(status, "NoNodeFits", "Karpenter may add a node, but NodePool general cannot be read")


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"maxnodes": 3}, "did you mean `maxNodes`"),
        ({"labels": None}, "labels: is required"),
        ({"allocatable": {"cpu": 4}}, "must give cpu and memory"),
        ({"taints": [{"key": "a"}]}, "effect: must be one of"),
    ],
)
def test_a_wrong_pool_in_the_config_file_is_refused(fields, message):
    with pytest.raises(InputError, match=message):
        s.reports(config=config({"name": "a", "labels": {"pool": "a"}} | fields))
