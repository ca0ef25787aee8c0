"""Reading an object of a kind that is not in the catalog. Nothing of a Secret or a ConfigMap is read but its name."""

from footprint.core.manifest.field import Field
from footprint.core.manifest.meta import read_meta
from footprint.core.model import Key
from footprint.core.model.other import OtherObject
from footprint.core.quantity import UNIT
from footprint.core.resources import Resources
from footprint.kinds.uncounted import makes_pods
from footprint.quota.object_rules import LOAD_BALANCERS, NODE_PORTS, likely_plural, one_object


def read_other(obj: Field, key: Key) -> OtherObject:
    meta, usage = read_meta(obj, key), one_object(key.group, likely_plural(key.kind))
    if key[:2] == ("", "Service"):
        usage += _service_usage(obj["spec"])
    # The operator does not see this kind, so its owner is never a step on the way from a pod to a top-level workload.
    owner, meta["owner"] = meta["owner"], None
    return OtherObject(**meta, usage=usage, makes_pods=not owner and makes_pods(key.group, key.kind, obj.value))


def _service_usage(spec: Field) -> Resources:
    kind, ports = spec["type"].text(), list(spec["ports"])
    if kind == "LoadBalancer" and not spec["allocateLoadBalancerNodePorts"].flag(True):
        ports = [port for port in ports if port["nodePort"].integer()]
    node_ports = len(ports) if kind in ("NodePort", "LoadBalancer") else 0
    return Resources({LOAD_BALANCERS: UNIT * (kind == "LoadBalancer"), NODE_PORTS: UNIT * node_ports}).nonzero()
