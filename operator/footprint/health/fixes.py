"""The fix for a StatefulSet's pod that holds up its own replacement."""

from collections.abc import Iterator

from footprint.core.fixing import Cost, Step, Trouble


def propose(trouble: Trouble) -> Iterator[Step]:
    if trouble.view.key[:2] == ("apps", "StatefulSet"):
        stuck = [pod.key for pod in trouble.view.pods if pod.uid and not (pod.node or pod.terminating)]
        if stuck:
            yield Step(f"delete pending pod {', '.join(key.name for key in stuck)}", Cost.SETTING, deletes=tuple(stuck))
