"""Which nodes have free devices for some claims. Workloads that claim the same share one survey."""

from dataclasses import dataclass, field

from footprint.core.model import Node
from footprint.core.state.cluster import Cluster
from footprint.core.state.column import NodeSet
from footprint.devices.allocator import Allocator
from footprint.devices.index import DeviceIndex
from footprint.devices.records import DeviceClaim
from footprint.devices.resource_claims import offering
from footprint.devices.undecided import Undecided
from footprint.devices.usage import DeviceUsage

# A node's number in the survey's column. To _NEVER is added how many of its devices the claims may use.
_FITS, _UNDECIDED, _IN_USE, _NEVER = range(4)
_NOTHING_HELD = DeviceUsage()


@dataclass(eq=False)
class _Notes:
    """What a survey's column cannot hold. It lasts, and names that column, until a slice or a class changes."""

    undecided: dict[str, Undecided] = field(default_factory=dict)
    reaches_shared_devices: bool = False


class Survey:
    """Only the nodes that have changed since the last survey for the same claims are looked at again."""

    def __init__(self, cluster: Cluster, claims: tuple[DeviceClaim, ...], among: NodeSet) -> None:
        def start() -> _Notes:
            offering(cluster)
            cluster.index(DeviceIndex).follow_shared_devices()
            return _Notes()

        self.allocator = Allocator(claims, offering(cluster))
        self._usage, self._notes = cluster.index(DeviceIndex).usage, cluster.cached((Survey, claims), start)
        column = cluster.nodes.column(self._notes, self._look_at)
        self.never = column.at_least(_NEVER, among)
        self.in_use = column.at_least(_IN_USE, among) & ~self.never
        self.most_usable = max(column.largest(self.never) - _NEVER, 0)
        undecided = column.at_least(_UNDECIDED, among) & ~self.in_use & ~self.never
        self.undecided = self._notes.undecided[cluster.nodes.first(undecided)] if undecided else None
        self.reaches_shared_devices = self._notes.reaches_shared_devices

    def _look_at(self, node: Node) -> int:
        name, allocator = node.key.name, self.allocator
        try:
            fits = allocator.fits(name, self._usage)
        except Undecided as why:
            self._notes.undecided[name] = Undecided(*why.args)
            return _UNDECIDED
        self._notes.reaches_shared_devices |= allocator.reaches_shared_devices(name)
        try:
            if fits or allocator.fits(name, _NOTHING_HELD):
                return _FITS if fits else _IN_USE
        except Undecided:  # over a device that is taken, and that the scheduler therefore never looks at
            return _IN_USE
        return _NEVER + allocator.usable_on(name)
