"""Whether pods go on nodes, and where, as kube-scheduler decides it. Nothing outside this package decides that."""

from footprint.scheduling.outcome import JointFit, place
from footprint.scheduling.placer import Demand, Placed, Placer, Stall

__all__ = ["Demand", "JointFit", "Placed", "Placer", "Stall", "place"]
