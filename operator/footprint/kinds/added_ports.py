"""The container ports that controllers add. With `hostNetwork` each is a host port, and allows one such pod a node."""

from msgspec.structs import replace

from footprint.core.manifest.field import Field
from footprint.core.model import HostPort, PodSpec


def with_ports(spec: PodSpec, *numbers: int) -> PodSpec:
    """Adds those of the TCP ports that the pod lacks."""
    if not spec.host_network:
        return spec
    added = (HostPort(number, "TCP", "") for number in numbers if number)
    return replace(spec, host_ports=tuple(dict.fromkeys((*spec.host_ports, *added))))


def with_named_port(spec: PodSpec, template: Field, name: str, number: int, container: str = "") -> PodSpec:
    """Adds a port unless the main container has one of that name. That is `container`, or else the first."""
    containers = list(template["spec"]["containers"])
    main = next((item for item in containers if item["name"].value == container), containers[0])
    if any(port["name"].value == name for port in main["ports"]):
        return spec
    if spec.host_network and HostPort(number, "TCP", "") in spec.host_ports:
        fault = f"host port {number}/TCP is used twice: the controller adds it unless a port is named {name}"
        return replace(spec, port_faults=(*spec.port_faults, fault))
    return with_ports(spec, number)
