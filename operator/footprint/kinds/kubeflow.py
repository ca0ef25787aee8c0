"""The jobs of Kubeflow's training operator and MPI operator: one pod set for each role."""

from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import has_condition
from footprint.core.manifest.spec import read_template
from footprint.core.model import Container, Labels, Plan, PodSet
from footprint.core.model.kind import Kind
from footprint.core.model.workload import phase_of
from footprint.kinds.added_ports import with_named_port
from footprint.kinds.inject import compute, with_uncharged

_TYPE_LABEL = "training.kubeflow.org/replica-type"
_MPI_LABEL = "training.kubeflow.org/job-role"
_WAIT_FOR_MASTER = Container("init-pytorch", "InitContainer", compute("50m", "10Mi"), compute("100m", "20Mi"))
# By the key of the roles: the name and number of the port that the training operator adds, and its container.
_PORTS = {
    "pytorchReplicaSpecs": ("pytorchjob-port", 23456, "pytorch"),
    "tfReplicaSpecs": ("tfjob-port", 2222, "tensorflow"),
    "xgbReplicaSpecs": ("xgboostjob-port", 9999, "xgboost"),
    "paddleReplicaSpecs": ("master", 36543, "paddle"),
    "jaxReplicaSpecs": ("jaxjob-port", 6666, "jax"),
}


def _read(key: str, roles: tuple[str, ...], obj: Field, label: str = _TYPE_LABEL) -> Plan:
    specs = obj["spec"][key].required()
    # The training operator takes a role in any case, and Kueue only in this one.
    strays = [role for role, spec in specs.entries() if spec and role not in roles]
    return Plan(
        tuple(_pod_set(role.lower(), specs[role], label, _PORTS.get(key)) for role in roles if specs[role]),
        phase=phase_of(finished=has_condition(obj, "Succeeded", "Failed")),
        suspended=obj["spec"]["runPolicy"]["suspend"].flag(),
        incomplete=f"role {strays[0][:63]} is not counted; Kueue knows only {', '.join(roles)}" if strays else "",
    )


def _pod_set(name: str, spec: Field, label: str, port: tuple[str, int, str] | None) -> PodSet:
    template = read_template(spec["template"])
    if port:
        template = with_named_port(template, spec["template"], *port)
    return PodSet(name, spec["replicas"].count(1), template, Labels({label: name}))


def _read_pytorch(obj: Field) -> Plan:
    plan = _read("pytorchReplicaSpecs", ("Master", "Worker"), obj)
    if len(plan.pod_sets) < 2:
        return plan
    master, worker = plan.pod_sets
    return replace(plan, pod_sets=(master, with_uncharged(worker, _WAIT_FOR_MASTER)))


def _read_mpi(obj: Field) -> Plan:
    plan = _read("mpiReplicaSpecs", ("Launcher", "Worker"), obj, _MPI_LABEL)
    worker = obj["spec"]["mpiReplicaSpecs"]["Worker"]
    if worker and not worker["replicas"]:
        return replace(plan, incomplete="Worker has no replicas: Kueue counts 1 pod, and the MPI operator none")
    return plan


def _kind(kind: str, read: Callable[[Field], Plan], version: str = "v1") -> Kind:
    plural = f"{kind.lower()}s"
    return Kind(group="kubeflow.org", kind=kind, plural=plural, versions=(version,), read=read, pods_run_once=True)


KINDS = (
    _kind("PyTorchJob", _read_pytorch),
    _kind("TFJob", partial(_read, "tfReplicaSpecs", ("Chief", "Master", "PS", "Worker", "Evaluator"))),
    _kind("XGBoostJob", partial(_read, "xgbReplicaSpecs", ("Master", "Worker"))),
    _kind("PaddleJob", partial(_read, "paddleReplicaSpecs", ("Master", "Worker"))),
    _kind("JAXJob", partial(_read, "jaxReplicaSpecs", ("Worker",))),
    _kind("MPIJob", _read_mpi, "v2beta1"),
)
