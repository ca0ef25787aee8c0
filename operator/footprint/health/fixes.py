"""The fix for pending pods that their controller does not replace when its template changes."""

from collections.abc import Iterator

from footprint.core.fixing import Cost, Step, Trouble


def propose(trouble: Trouble) -> Iterator[Step]:
    if trouble.view.key[:2] in (("apps", "StatefulSet"), ("apps", "ReplicaSet"), ("", "ReplicationController")):
        stuck = [pod.key for pod in trouble.view.pods if pod.uid and not (pod.node or pod.terminating)]
        if stuck:
            which = f"pending pod {stuck[0].name}" if len(stuck) == 1 else f"its {len(stuck)} pending pods"
            yield Step(f"delete {which}", Cost.SETTING, deletes=tuple(stuck))
