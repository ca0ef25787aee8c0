import pytest

from footprint.core.manifest.field import InputError
from tests.support import Json
from tests.support.builders import GPU, container, node, pod_spec
from tests.unit.kinds.support import container_names, counts, plan, pod_set, spark, status

OLDER = {"kueue_version": "0.19.5"}


def test_kueue_charges_what_spark_requests():
    work = spark({"cores": 2, "memory": "4g"})
    assert pod_set(status(work), "driver")["requests"] == {"cpu": "2", "memory": "4505Mi"}
    assert pod_set(status(work, **OLDER), "driver")["requests"] == {"memory": "4Gi"}


def test_an_older_kueue_charges_neither_cores_nor_overhead() -> None:
    report = status(
        spark({"cores": 2, "memory": "512m"}, {"coreRequest": "1500m", "memory": "10g", "instances": 3}), **OLDER
    )
    assert counts(report) == {"driver": 1, "executor": 3}
    driver, executor = report["podSets"]
    assert (driver["requests"], driver["reserved"]) == ({"memory": "512Mi"}, {"cpu": "2", "memory": "896Mi"})
    assert executor["requests"] == {"cpu": "1500m", "memory": "10Gi"}
    assert executor["reserved"] == {"cpu": "1500m", "memory": "11Gi"}


def test_the_operators_defaults() -> None:
    report = status(spark(), **OLDER)
    assert counts(report) == {"driver": 1, "executor": 1}
    assert (report["requests"], report["reserved"]) == ({"memory": "2Gi"}, {"cpu": "2", "memory": "2816Mi"})


@pytest.mark.parametrize(
    ("spec", "executor", "memory"),
    [
        ({"type": "Python"}, {}, "14Gi"),
        ({"type": "Python", "sparkConf": {"spark.executor.pyspark.memory": "1024"}}, {}, "15Gi"),
        ({"sparkConf": {"spark.executor.pyspark.memory": "1g"}}, {}, "11Gi"),
        ({"memoryOverheadFactor": "0.5"}, {}, "15Gi"),
        ({"memoryOverheadFactor": "0.5", "sparkConf": {"spark.executor.memoryOverheadFactor": "0.2"}}, {}, "12Gi"),
        ({"memoryOverheadFactor": "0.1", "sparkConf": {"spark.kubernetes.memoryOverheadFactor": "0.5"}}, {}, "15Gi"),
        ({"memoryOverheadFactor": "0.5"}, {"memoryOverhead": "100"}, "10340Mi"),
        ({"sparkConf": {"spark.memory.offHeap.enabled": "true", "spark.memory.offHeap.size": "2g"}}, {}, "13Gi"),
        ({"sparkConf": {"spark.memory.offHeap.size": "2g"}}, {}, "11Gi"),
        ({"sparkConf": {"spark.executor.memory": "1g"}}, {}, "11Gi"),
    ],
)
def test_memory_of_an_executor_with_a_10g_heap(spec: Json, executor: Json, memory: str) -> None:
    found = pod_set(status(spark(None, {"memory": "10g", **executor}, **spec)), "executor")
    assert found["reserved"]["memory"] == found["limits"]["memory"] == memory
    assert found["requests"] == {"cpu": "1", "memory": memory}


def test_spark_conf_sizes_the_pods_but_kueue_misses_its_devices() -> None:
    conf = {
        "spark.executor.cores": "4",
        "spark.executor.memory": "20g",
        "spark.executor.resource.gpu.amount": "1",
        "spark.executor.resource.gpu.vendor": "nvidia.com",
    }
    found = pod_set(status(spark(sparkConf=conf)), "executor")
    assert (found["requests"], found["reserved"]) == (
        {"cpu": "4", "memory": "22Gi"},
        {"cpu": "4", "memory": "22Gi", GPU: "1"},
    )


def test_limits_stand_in_for_the_requests_that_kueue_does_not_see() -> None:
    driver = {"coreLimit": "3", "memory": "1g", "memoryLimit": "4g", "gpu": {"name": GPU, "quantity": 2}}
    found = pod_set(status(spark(driver), **OLDER), "driver")
    assert found["requests"] == {"cpu": "3", "memory": "1Gi", GPU: "2"}
    assert found["reserved"] == {"cpu": "1", "memory": "1408Mi", GPU: "2"}
    assert found["limits"] == {"cpu": "3", "memory": "4Gi", GPU: "2"}


def test_kueue_charges_sidecars_but_not_the_pod_template() -> None:
    base = pod_spec(container("proxy", requests={"cpu": 4}), container("spark-kubernetes-driver"))
    driver = {"coreRequest": "1", "template": {"spec": base}, "sidecars": [container("log", requests={"cpu": 2})]}
    report = status(spark(driver))
    assert container_names(report, "driver") == ["spark-kubernetes-driver", "proxy", "log"]
    assert [pod_set(report, "driver")[figure]["cpu"] for figure in ("requests", "reserved")] == ["3", "7"]


@pytest.mark.parametrize(
    "work",
    [
        spark(nodeSelector={"pool": "none"}),
        spark(None, {"nodeSelector": {"pool": "none"}}),
        spark(sparkConf={"spark.kubernetes.executor.node.selector.pool": "none"}),
    ],
)
def test_each_way_to_select_nodes(work: Json) -> None:
    assert status(work, node("a"))["verdict"] == "NoNodeFits"


@pytest.mark.parametrize(
    ("spec", "executors", "why"),
    [
        ({"dynamicAllocation": {"enabled": True}}, 0, "dynamic allocation"),
        ({"sparkConf": {"spark.dynamicAllocation.enabled": "true"}}, 1, "dynamic allocation"),
        ({"sparkConf": {"spark.executor.instances": "9"}}, 0, "spec.executor.instances"),
        ({"mode": "client"}, 1, "cluster mode"),
    ],
)
def test_what_cannot_be_counted_is_unknown(spec: Json, executors: int, why: str) -> None:
    report = status(spark(**spec))
    assert (counts(report)["executor"], report["verdict"]) == (executors, "Unknown")
    assert why in report["message"]


def test_a_size_that_spark_would_refuse_is_named() -> None:
    with pytest.raises(InputError, match=r"spec.driver.memory: must be a whole number"):
        plan(spark({"memory": "1.5g"}))


def test_a_roles_node_selector_in_spark_conf_wins_over_the_applications():
    work = spark(nodeSelector={"pool": "a"}, sparkConf={"spark.kubernetes.executor.node.selector.pool": "b"})
    assert [item.template.placement.selector["pool"] for item in plan(work).pod_sets] == ["a", "b"]
