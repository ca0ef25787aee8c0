"""CSI drivers that keep pods with their volumes off the nodes where they are not installed."""

from collections.abc import Hashable
from dataclasses import dataclass

from footprint.core.model import Pod
from footprint.core.state.column import NodeSet
from footprint.scheduling.filter import Filter, Rejection, Unseen
from footprint.storage.claims import backing_of
from footprint.storage.records import CSI_DRIVER, CSI_NODE, CSIDriver, CSINode

_CHECKED_SINCE = (1, 37)


@dataclass(eq=False)
class DriverMissing(Rejection):
    driver: str
    lasting = True


class InstalledDrivers(Filter):
    order = 75

    @staticmethod
    def subject(pod: Pod) -> Hashable:
        return pod.volumes and (pod.key.namespace, pod.volumes)

    def prepare(self) -> None:
        cluster = self.cluster
        backings = (backing_of(cluster, self.pod.key.namespace, volume) for volume in self.pod.volumes)
        for name in sorted({backing.driver for backing in backings if backing and backing.driver}):
            driver = cluster.find(CSIDriver, CSI_DRIVER, name)
            # An older API server stores the field only where its feature gate is on.
            if driver and driver.must_be_on_node and (driver.uid or cluster.settings.version >= _CHECKED_SINCE):
                self._require(name)

    def _require(self, driver: str) -> None:
        cluster, nodes = self.cluster, self.cluster.nodes

        def survey() -> tuple[NodeSet, NodeSet]:
            listed = cluster.objects(CSINode, CSI_NODE)
            having = nodes.set_of(each.key.name for each in listed if driver in each.drivers)
            return nodes.all & ~having, nodes.all & ~nodes.set_of(each.key.name for each in listed)

        lacking, unseen = cluster.cached((InstalledDrivers, driver), survey)
        if cluster.knows_all(CSI_NODE) and not cluster.gaps(CSI_NODE):
            unseen &= nodes.flagged("simulated", lambda node: node.is_simulated)
        self.reject(DriverMissing(driver, nodes=lacking & ~unseen))
        self.reject(Unseen(CSI_NODE, nodes=unseen))
