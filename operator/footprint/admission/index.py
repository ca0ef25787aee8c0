"""Each namespace's LimitRanges, and what running containers were told of their resources."""

from footprint.admission import downward
from footprint.admission.records import LIMIT_RANGE, LimitRange
from footprint.core.model import Key, Object, Pod
from footprint.core.state.cluster import Cluster
from footprint.core.state.index import Index, NamespaceRules
from footprint.kinds.apps import POD


class LimitRanges(NamespaceRules[LimitRange]):
    kinds = (LIMIT_RANGE,)


def limit_ranges_in(cluster: Cluster, namespace: str) -> tuple[LimitRange, ...]:
    return cluster.index(LimitRanges).of(namespace)


class EnvHistories(Index):
    """The environment that each container got when it started, for pods that may have been resized since."""

    kinds = (POD,)
    follows_forks = False  # no container restarts in a simulation

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster)
        self.by_pod: dict[Key, downward.EnvHistory] = {}

    def swap(self, key: Key, old: Object | None, new: Object | None) -> None:
        was_followed, history = key in self.by_pod, self.by_pod.pop(key, {})
        # Until a pod's spec has changed, the spec itself says what its environment is.
        if not isinstance(new, Pod) or not (
            was_followed or new.spec_changes or new.downward_annotation or (new.resize and new.runs)
        ):
            return
        if isinstance(old, Pod) and old.uid == new.uid:
            carried = downward.carry_history(old, new, self.cluster.allocatable(new.node), history)
            self.by_pod[key] = history | carried
        else:
            self.by_pod[key] = downward.recall_history(new.downward_annotation)
