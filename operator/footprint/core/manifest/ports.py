"""Reading a pod's host ports."""

from collections import Counter
from collections.abc import Iterator

from footprint.core.manifest.field import Field
from footprint.core.model import HostPort

MAX_HOST_PORTS = 1000  # of a pod that has yet to be placed


def count_host_ports(containers: list[Field], host_network: bool) -> int:
    """How many host ports the containers ask for, without the cost of reading them."""
    ports = (port for container in containers for port in container["ports"])
    return sum(host_network or bool(port.mapping().get("hostPort")) for port in ports)


def read_host_ports(sidecars: list[Field], mains: list[Field], host_network: bool) -> tuple[HostPort, ...]:
    return tuple(
        HostPort(port.port, port.protocol, "" if port.ip == "0.0.0.0" else port.ip, containers is sidecars)
        for containers in (sidecars, mains)
        for port in _as_written(containers, host_network)
    )


def port_faults(inits: list[Field], mains: list[Field], host_network: bool) -> Iterator[str]:
    """Yields the reasons for which the API server refuses a pod's host ports.

    It checks each init container alone, and compares addresses as text.
    """
    for containers in (mains, *([container] for container in inits)):
        for port, uses in Counter(_as_written(containers, host_network)).items():
            if uses > 1:
                yield f"host port {port.port}/{port.protocol} is used twice"
    for entry in (entry for container in mains for entry in container["ports"]) if host_network else ():
        outer, inner = entry["hostPort"].integer(), entry["containerPort"].integer()
        if outer not in (0, inner):
            yield f"with hostNetwork, hostPort {outer} must equal its containerPort {inner}"


def _as_written(containers: list[Field], host_network: bool) -> Iterator[HostPort]:
    for container in containers:
        for port in container["ports"]:
            if number := port["hostPort"].integer() or (port["containerPort"].integer() if host_network else 0):
                yield HostPort(number, port["protocol"].text() or "TCP", port["hostIP"].text())
