"""Volcano's scheduler, as far as it is played: a gang that cannot start holds no room."""

from footprint.core.model import Pod
from footprint.simulate.controllers.base import Controller
from footprint.simulate.play import Play
from footprint.workloads import gang


def dissolve_a_gang(play: Play) -> bool:
    """Takes back the new pods of the gang that is furthest from starting, and returns whether there was one."""
    short = [
        controllers
        for controllers in play.controllers.values()
        if controllers and _lacking(controllers) > 0 and any(pod.node for pod in _new_pods(play, controllers))
    ]
    if not short:
        return False
    controllers = max(short, key=_lacking)
    for controller in controllers:
        controller.is_retired = True
    for pod in _new_pods(play, controllers):
        play.remove(pod)
    return True


def _lacking(controllers: list[Controller]) -> int:
    needed = gang.size_of(controllers[0].view)
    return needed and needed - sum(each.running + each.group.spared for each in controllers)


def _new_pods(play: Play, controllers: list[Controller]) -> list[Pod]:
    return [pod for each in controllers for pod in each.pods.values() if play.cluster.get(pod.key) is None]
