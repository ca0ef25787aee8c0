"""SparkApplication. Spark builds the pods from its configuration, and Kueue reads only part of that."""

import re
from typing import Any

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.spec import read_container, read_spec
from footprint.core.model import Labels, Plan, PodSet, PodSpec, Requirements
from footprint.core.model.kind import Kind
from footprint.core.model.kueue_versions import Change
from footprint.core.model.workload import OlderCharge, phase_of
from footprint.kinds.added_ports import with_ports
from footprint.kinds.spark_sizes import (
    Role,
    charged_resources,
    older_charged_resources,
    real_resources,
    unreadable_size,
)

_FINISHED = ("COMPLETED", "FAILED")  # after SUBMISSION_FAILED the operator may submit again
_SETTINGS = ("affinity", "priorityClassName", "schedulerName", "hostNetwork")


def _read(obj: Field) -> Plan:
    spec = obj["spec"].required()
    instances, conf = spec["executor"]["instances"], spec["sparkConf"]
    allocation = spec["dynamicAllocation"]
    dynamic = allocation["enabled"].flag() or conf["spark.dynamicAllocation.enabled"].text().lower() == "true"
    only_in_conf = not instances and bool(conf["spark.executor.instances"].text())
    # The operator's default of one executor, which does not heed dynamic allocation that is set in sparkConf.
    executors = instances.count(0 if only_in_conf or allocation["enabled"].flag() else 1)

    incomplete = ""
    if spec["mode"].text() not in ("", "cluster"):
        incomplete = "outside cluster mode the driver has no pod of its own, and the figures assume one"
    elif dynamic:
        incomplete = "dynamic allocation decides the number of executors; the figures are for spec.executor.instances"
    elif only_in_conf:
        incomplete = "executors are not counted, here or by Kueue, unless spec.executor.instances gives their number"
    return Plan(
        (_pod_set(Role(spec, "driver"), 1), _pod_set(Role(spec, "executor"), executors)),
        phase=phase_of(finished=obj["status"]["applicationState"]["state"].text() in _FINISHED),
        suspended=spec["suspend"].flag(),
        incomplete=incomplete,
    )


def _pod_set(role: Role, count: int) -> PodSet:
    real = with_ports(_pod(role, role.spec["template"]["spec"], real_resources(role)), *_ports(role))
    charged = _pod(role, Field(None), charged_resources(role))
    older = OlderCharge(Change.SparkRequests, count, _pod(role, Field(None), older_charged_resources(role)))
    selector = Labels({"spark-role": role.name})
    real = replace(real, service_account=role.spec["serviceAccount"].text())
    return PodSet(role.name, count, real, selector, charged, older, unreadable_size=unreadable_size(role))


def _pod(role: Role, base: Field, resources: Requirements) -> PodSpec:
    """The pod template, if any, with the role's own fields laid over it."""
    own, default_name = role.spec, f"spark-kubernetes-{role.name}"
    containers = list(base["containers"]) or [Field({})]
    main = next((item for item in containers if item["name"].value == default_name), containers[0])
    others = [*(item for item in containers if item is not main), *own["sidecars"]]
    inits = [*base["initContainers"], *own["initContainers"]]
    for item in (main, *others, *inits):
        read_container(item)  # so that a mistake is named where it was written

    name = main["name"].text() or default_name
    mounted = {mount["name"].text() for mount in own["volumeMounts"]}
    pod = base.mapping() | {key: own[key].value for key in _SETTINGS if own[key]}
    pod |= {
        "containers": [main.mapping() | {"name": name, "env": _values(*main["env"], *own["env"])}, *_values(*others)],
        "initContainers": _values(*inits),
        "nodeSelector": base["nodeSelector"].labels() | _node_selector(role),
        "tolerations": _values(*base["tolerations"], *own["tolerations"]),
        "volumes": _values(*base["volumes"], *(item for item in role.app["volumes"] if item["name"].text() in mounted)),
    }
    spec = read_spec(Field(pod, role.app, role.name))
    spark = spec.containers[len(inits)]
    sized = replace(
        spark,
        requests=resources.requests.filled_from(spark.requests),
        limits=resources.limits.filled_from(spark.limits),
    )
    return replace(spec, containers=tuple(sized if item is spark else item for item in spec.containers))


def _ports(role: Role) -> list[int]:
    """The TCP ports that Spark and its operator declare on Spark's container. Spark leaves out one that is set to 0."""
    conf = role.conf
    settings = [(conf["spark.blockManager.port"], 7079)]
    if role.name == "driver":
        block_manager = conf["spark.driver.blockManager.port"] or conf["spark.blockManager.port"]
        settings = [(conf["spark.driver.port"], 7078), (block_manager, 7079), (conf["spark.ui.port"], 4040)]
    declared = [port["containerPort"].count() for port in role.spec["ports"] if port["protocol"].text("TCP") == "TCP"]
    return [*(_port(setting) if setting else default for setting, default in settings), *declared]


def _port(setting: Field) -> int:
    if not re.fullmatch(r"[0-9]{1,5}", setting.text().strip()):
        raise setting.error("must be a port number")
    return int(setting.text())


def _node_selector(role: Role) -> dict[str, str]:
    """Returns the node selector of a role's pods.

    A role's own entries win over the application's, and within each the spec wins over sparkConf.
    """

    def in_conf(prefix: str) -> dict[str, str]:
        return {key.removeprefix(prefix): value.text() for key, value in role.conf.entries() if key.startswith(prefix)}

    general = in_conf("spark.kubernetes.node.selector.") | role.app["nodeSelector"].labels()
    return general | in_conf(f"spark.kubernetes.{role.name}.node.selector.") | role.spec["nodeSelector"].labels()


def _values(*fields: Field) -> list[Any]:
    return [field.value for field in fields]


KINDS = (
    Kind(
        group="sparkoperator.k8s.io",
        kind="SparkApplication",
        plural="sparkapplications",
        versions=("v1beta2",),
        short_names=("sparkapp",),
        read=_read,
    ),
)
