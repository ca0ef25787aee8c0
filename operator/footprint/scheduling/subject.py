"""Registers PriorityClasses, and the filters that need no other subject."""

from footprint.core.subject import Subject
from footprint.scheduling.filters.anti_affinity import AntiAffinity, OthersAntiAffinity
from footprint.scheduling.filters.declared_features import DeclaredFeatures
from footprint.scheduling.filters.host_ports import HostPorts
from footprint.scheduling.filters.kubelet_resources import KubeletResources
from footprint.scheduling.filters.node_affinity import NodeAffinity
from footprint.scheduling.filters.pod_affinity import PodAffinity
from footprint.scheduling.filters.resources import NodeResources
from footprint.scheduling.filters.taints import Taints
from footprint.scheduling.filters.topology_spread import TopologySpread
from footprint.scheduling.filters.unknowns import Unknowns
from footprint.scheduling.fixes import propose
from footprint.scheduling.priority import DefaultPriorityClass
from footprint.scheduling.reader import read_priority_class
from footprint.scheduling.records import PRIORITY_CLASS
from footprint.scheduling.scores.preferences import Preferences

SUBJECT = Subject(
    readers={PRIORITY_CLASS: read_priority_class},
    indexes=(DefaultPriorityClass, Preferences),
    filters=(
        NodeAffinity,
        Taints,
        DeclaredFeatures,
        NodeResources,
        KubeletResources,
        HostPorts,
        PodAffinity,
        AntiAffinity,
        OthersAntiAffinity,
        TopologySpread,
        Unknowns,
    ),
    fixes=propose,
)
