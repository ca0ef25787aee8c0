import pytest

from tests.support.builders import container, manifest, node, pod_spec
from tests.unit.kinds.support import plan, ray, ray_spec, replicated_job, runtime, spark, status, train_job


def on_host(*ports, name="main", host_network=True):
    return {"spec": pod_spec(container(name, ports=list(ports)), hostNetwork=host_network)}


def ports(work):
    return [sorted(port.port for port in item.template.host_ports) for item in plan(work).pod_sets]


def kubeflow_job(kind, key, template):
    return manifest("kubeflow.org/v1", kind, "work", spec={key: {"Worker": {"replicas": 2, "template": template}}})


@pytest.mark.parametrize(
    ("kind", "key", "name", "number"),
    [
        ("PyTorchJob", "pytorchReplicaSpecs", "pytorchjob-port", 23456),
        ("TFJob", "tfReplicaSpecs", "tfjob-port", 2222),
        ("XGBoostJob", "xgbReplicaSpecs", "xgboostjob-port", 9999),
        ("PaddleJob", "paddleReplicaSpecs", "master", 36543),
        ("JAXJob", "jaxReplicaSpecs", "jaxjob-port", 6666),
    ],
)
def test_the_training_operators_port(kind, key, name, number):
    assert ports(kubeflow_job(kind, key, on_host())) == [[number]]
    assert ports(kubeflow_job(kind, key, on_host({"name": name, "containerPort": 5000}))) == [[5000]]
    assert ports(kubeflow_job(kind, key, on_host(host_network=False))) == [[]]
    assert status(kubeflow_job(kind, key, on_host()), node("a"))["podSets"][0]["placeable"] == 1


def test_kuberays_metrics_port():
    group = {"groupName": "w", "replicas": 1, "template": on_host({"name": "metrics", "containerPort": 9000})}
    assert ports(ray("RayCluster", ray_spec(group, head=on_host()))) == [[8080], [9000]]


def test_the_same_number_under_another_name_is_refused():
    report = status(ray("RayCluster", ray_spec(head=on_host({"name": "web", "containerPort": 8080}))))
    assert report["verdict"] == "Rejected"
    assert "named metrics" in report["message"]


@pytest.mark.parametrize(("policy", "placeable"), [({"torch": {}}, 1), ({"jax": {}}, 1), ({"xgboost": {}}, 1), ({}, 2)])
def test_the_trainers_port(policy, placeable):
    trainers = runtime(replicated_job("node", on_host(name="node"), step="trainer"), policy={"numNodes": 2} | policy)
    assert status(train_job(), trainers, node("a"))["podSets"][0]["placeable"] == placeable


def test_sparks_ports():
    role = {"hostNetwork": True}
    assert ports(spark(role, role | {"ports": [{"containerPort": 9000}]})) == [[4040, 7078, 7079], [7079, 9000]]
    conf = {"spark.ui.port": "0", "spark.blockManager.port": "7100"}
    assert ports(spark(role, role, sparkConf=conf)) == [[7078, 7100], [7100]]
    assert ports(spark()) == [[], []]
