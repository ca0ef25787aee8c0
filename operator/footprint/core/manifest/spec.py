"""Reading a pod spec."""

from collections.abc import Iterator
from difflib import get_close_matches

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.manifest.misspelt import CONTAINER, fields_of
from footprint.core.manifest.placement import crosses_namespaces, read_placement
from footprint.core.manifest.ports import MAX_HOST_PORTS, count_host_ports, port_faults, read_host_ports
from footprint.core.manifest.security import read_security
from footprint.core.manifest.sharing import shared
from footprint.core.manifest.topology import read_topology_request
from footprint.core.manifest.volumes import read_pod_volumes
from footprint.core.model import Container, ContainerType, FieldRef, HostPort, PodClaim, PodSpec, Requirements
from footprint.core.quantity import UNIT

_RESOURCES_KEYS = ("requests", "limits", "claims")
_CONTAINER_KEYS = frozenset(fields_of(CONTAINER))


def read_template(template: Field) -> PodSpec:
    """Reads a pod template, or the manifest of a Pod, with its labels, its volumes and what admission checks."""
    spec = template.required()["spec"]
    labels = template["metadata"]["labels"].labels()
    return replace(
        read_spec(spec),
        labels=labels,
        topology=read_topology_request(template["metadata"]["annotations"]),
        volumes=tuple(read_pod_volumes(spec)),
        service_account=spec["serviceAccountName"].text() or spec["serviceAccount"].text(),
        gates=tuple(gate["name"].text() for gate in spec["schedulingGates"]),
        security=read_security(spec, template["metadata"]["annotations"]),
    )


def read_spec(spec: Field, *, placed: bool = False) -> PodSpec:
    """Reads a pod's spec. `placed` is for a pod that a scheduler or a kubelet has accepted."""
    inits, mains = list(spec["initContainers"]), list(spec.required()["containers"])
    if not mains:
        raise spec["containers"].error("at least one container is required")
    containers = [read_container(item, _init_type(item)) for item in inits] + [read_container(item) for item in mains]
    sidecars = [item for item in inits if _init_type(item) == "Sidecar"]
    host_network = spec["hostNetwork"].flag()
    placement = read_placement(spec, placed=placed)
    if features := tuple(_node_features(spec, [*inits, *mains], placed=placed)):
        placement = replace(placement, features=features)
    if not placed and count_host_ports([*inits, *mains], host_network) > MAX_HOST_PORTS:
        placement = replace(placement, unmodelled=(*placement.unmodelled, f"more than {MAX_HOST_PORTS:,} host ports"))
        host_ports, faults = tuple[HostPort, ...](), tuple[str, ...]()
    else:
        host_ports = read_host_ports(sidecars, mains, host_network)
        faults = () if placed else tuple(port_faults(inits, mains, host_network))
    return shared(
        PodSpec(
            containers=shared(tuple(containers)),
            pod_level=read_requirements(spec["resources"]) if spec["resources"] else None,
            overhead=spec["overhead"].resources(),
            runtime_class=spec["runtimeClassName"].text(),
            priority_class=spec["priorityClassName"].text(),
            priority=spec["priority"].integer() if spec["priority"] else None,
            never_preempts=spec["preemptionPolicy"].value == "Never",
            has_deadline=bool(spec["activeDeadlineSeconds"]),
            cross_namespace_affinity=crosses_namespaces(spec["affinity"]),
            host_network=host_network,
            windows=spec["os"]["name"].value == "windows",
            host_ports=host_ports,
            field_refs=(*_env_refs([*inits, *mains, *spec["ephemeralContainers"]]), *_file_refs(spec["volumes"])),
            claims=tuple(_claim(item) for item in spec["resourceClaims"]),
            placement=placement,
            port_faults=faults,
        )
    )


def _node_features(spec: Field, containers: list[Field], *, placed: bool) -> Iterator[str]:
    """Yields the features that the pod needs its node to declare."""
    rules = (rule for item in containers if "restartPolicyRules" in item.value for rule in item["restartPolicyRules"])
    if any(rule["action"].value == "RestartAllContainers" for rule in rules):
        yield "RestartAllContainersOnContainerExits"
    if spec.value.get("hostUsers") is False and spec["hostNetwork"].flag():
        yield "UserNamespacesHostNetworkSupport"
    if not placed and any(mount["bindMountOptions"].value for item in containers for mount in item["volumeMounts"]):
        yield "VolumeBindMountOptions"


def read_container(container: Field, kind: ContainerType = "Container") -> Container:
    for key in container.mapping().keys() - _CONTAINER_KEYS:
        if key in _RESOURCES_KEYS:
            raise container[key].error("belongs under `resources`; indent it")
        if get_close_matches(str(key).lower(), ["resources"], cutoff=0.8):
            raise container[key].error("unknown key; did you mean `resources`?")
    requirements = read_requirements(container["resources"])
    restarts = tuple(
        policy["resourceName"].text()
        for policy in container["resizePolicy"]
        if policy["restartPolicy"].value == "RestartContainer"
    )
    return Container(container["name"].text(), kind, requirements.requests, requirements.limits, restarts)


def read_requirements(resources: Field) -> Requirements:
    resources.only_keys(*_RESOURCES_KEYS)
    return Requirements(resources["requests"].resources(), resources["limits"].resources())


def _init_type(container: Field) -> ContainerType:
    return "Sidecar" if container["restartPolicy"].value == "Always" else "InitContainer"


def _env_refs(containers: list[Field]) -> Iterator[FieldRef]:
    for container in containers:
        # The last definition of a variable wins.
        variables = {variable["name"].text(): variable for variable in container["env"]}
        for name, variable in variables.items():
            if "valueFrom" in variable.value and (ref := variable["valueFrom"]["resourceFieldRef"]):
                yield _field_ref(ref, container=container["name"].text(), env=name)


def _file_refs(volumes: Field) -> Iterator[FieldRef]:
    for volume in volumes:
        for source in (volume, *volume["projected"]["sources"]):
            for item in source["downwardAPI"]["items"]:
                if ref := item["resourceFieldRef"]:
                    yield _field_ref(ref, volume=volume["name"].text(), path=item["path"].text())


def _field_ref(ref: Field, **where: str) -> FieldRef:
    divisor = ref["divisor"].quantity()
    written = str(ref["divisor"].value).strip() if divisor else ""
    return FieldRef(ref["resource"].text(), divisor or UNIT, ref["containerName"].text(), **where, divisor_text=written)


def _claim(entry: Field) -> PodClaim:
    claim, template = entry["resourceClaimName"].text(), entry["resourceClaimTemplateName"].text()
    if bool(claim) == bool(template):
        raise entry.error("needs either resourceClaimName or resourceClaimTemplateName")
    return PodClaim(entry["name"].text(), claim, template)
