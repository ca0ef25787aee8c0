"""A group of nodes that an autoscaler can add to."""

from footprint.core.model.context import Taint
from footprint.core.model.kind import ApiResource
from footprint.core.model.meta import Labels, Object
from footprint.core.model.spec import Requirement
from footprint.core.resources import NOTHING, Resources

NODES = "nodes"  # in a pool's limits


class NodePool(Object, frozen=True, kw_only=True):
    """A Karpenter NodePool, or a pool from the config file."""

    members: Labels  # a node with all of these is in the pool
    requirements: tuple[Requirement, ...]  # on a new node's labels, the fixed ones included
    taints: tuple[Taint, ...] | None  # None where they are those of its nodes
    limits: Resources = NOTHING  # on the capacity of all its nodes together
    used: Resources = NOTHING  # of the limits, as Karpenter has counted it
    allocatable: Resources | None = None  # of a new node, where the config file says
    chooses_sizes: bool = False  # Karpenter picks an instance type to suit the pods
    provider: str = ""  # the API group of its NodeClass
    soft_taints: tuple[Taint, ...] = ()  # `PreferNoSchedule`
    min_values: tuple[
        tuple[str, int], ...
    ] = ()  # labels, each with the number of values that must be left to choose from
    replicas: int | None = None  # of a static pool, which makes no node for a pod
    weight: int = 0  # the heaviest is tried first
    inactive: str = ""  # why it makes no nodes for waiting pods


NODE_POOL = ApiResource(
    group="karpenter.sh", kind="NodePool", plural="nodepools", versions=("v1", "v1beta1"), namespaced=False
)
