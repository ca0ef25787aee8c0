"""Works out Kueue's version from what the cluster shows, for when it is not given."""

from msgspec.structs import replace

from footprint.core.model import Key, Object, Pod, Workload
from footprint.core.model.kueue_versions import KueueVersion
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index
from footprint.kinds.apps import DEPLOYMENT, POD
from footprint.kueue.records import CLUSTER_QUEUE, ClusterQueue

_LAST_WITHOUT_V1BETA2: KueueVersion = (0, 14, 0)


class VersionEvidence(Index):
    """Sets the version by Kueue's image, or else by the API that it serves. No tenant can write either."""

    kinds = (POD, DEPLOYMENT, CLUSTER_QUEUE)
    follows_forks = False

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self._is_given = bool(cluster.settings.kueue.version)
        self._images: dict[Key, KueueVersion] = {}
        self._serves_only_v1beta1 = False

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        self._images.pop(key, None)
        if isinstance(new, Workload | Pod) and new.kueue_version:
            self._images[key] = new.kueue_version
        elif isinstance(new, ClusterQueue) and new.uid:
            self._serves_only_v1beta1 = new.api_version.endswith("/v1beta1")
        version = max(self._images.values(), default=_LAST_WITHOUT_V1BETA2 if self._serves_only_v1beta1 else None)
        settings = self.cluster.settings
        if version != settings.kueue.version and not self._is_given:
            self.cluster.settings = replace(settings, kueue=replace(settings.kueue, version=version))
            self.cluster.outdate_all()
