"""The filters, one file each. A new constraint is a file here and a line below."""

from footprint.scheduling.filter import Filter
from footprint.scheduling.filters.anti_affinity import AntiAffinity, OthersAntiAffinity
from footprint.scheduling.filters.attach_limits import AttachLimits
from footprint.scheduling.filters.devices import Devices
from footprint.scheduling.filters.host_ports import HostPorts
from footprint.scheduling.filters.kubelet_resources import KubeletResources
from footprint.scheduling.filters.node_affinity import NodeAffinity
from footprint.scheduling.filters.pod_affinity import PodAffinity
from footprint.scheduling.filters.resources import NodeResources
from footprint.scheduling.filters.single_pod_claims import SinglePodClaims
from footprint.scheduling.filters.taints import Taints
from footprint.scheduling.filters.topology_spread import TopologySpread
from footprint.scheduling.filters.unknowns import Unknowns
from footprint.scheduling.filters.volumes import Volumes

# A node that several filters rule out is said to be ruled out by the first.
SCHEDULER_FILTERS: tuple[type[Filter], ...] = (
    NodeAffinity,
    Taints,
    NodeResources,
    HostPorts,
    Volumes,
    SinglePodClaims,
    AttachLimits,
    PodAffinity,
    AntiAffinity,
    OthersAntiAffinity,
    TopologySpread,
    Devices,
    Unknowns,
)

# A pod with `nodeName` skips the scheduler, and meets only these.
KUBELET_FILTERS: tuple[type[Filter], ...] = (NodeAffinity, Taints, KubeletResources, HostPorts, Devices, Unknowns)
