"""Which of the objects that were read a command is about."""

from collections.abc import Sequence
from difflib import get_close_matches

from footprint.api.workload import Footprint
from footprint.cli.errors import Failure
from footprint.cli.scene import Scene
from footprint.cli.selectors import Name, short_name, spellings
from footprint.model import Key


def workloads(scene: Scene, names: Sequence[Name] = ()) -> list[Key]:
    """Returns the top-level workloads that the names and flags choose.

    A pod or a ReplicaSet stands for the top-level workload above it.
    """
    chosen = [key for name in names for key in named(scene, name)] if names else _in_scope(scene, is_named=False)
    tops = {scene.cluster.ownership.top(key) for key in chosen if scene.is_selected(key)}
    return sorted(tops, key=lambda key: (key.namespace, key.kind, key.name))


def one_workload(scene: Scene, names: Sequence[Name]) -> tuple[Key, Footprint]:
    keys = workloads(scene, names)
    if len(keys) != 1:
        raise several(keys) if keys else Failure(f"there is no workload{where(scene)}")
    if report := scene.footprints(keys).get(keys[0]):
        return keys[0], report
    raise Failure(f"{short_name(keys[0])} has finished or is being deleted, so it has no footprint")


def several(keys: Sequence[Key]) -> Failure:
    namesakes = len({short_name(key) for key in keys}) < len(keys)
    choices = [short_name(key) + (f" -n {key.namespace}" if namesakes else "") for key in keys]
    return Failure(f"name one of {', '.join(choices[:5])}" + (f" and {len(keys) - 5} more" if len(keys) > 5 else ""))


def named(scene: Scene, name: Name) -> list[Key]:
    members, kinds = _in_scope(scene, is_named=True), scene.cluster.catalog.kinds
    candidates = dict.fromkeys([*members, *map(scene.cluster.ownership.top, members)])
    if found := [key for key in candidates if name.matches(key, kinds)]:
        return found
    known = {word for kind in kinds.values() for word in spellings(kind.group, kind.kind, kind)}
    if name.kind not in known:
        close = [short_name(key) for key in candidates if key.name == name.kind and not name.name]
        close += get_close_matches(name.kind, known, 1, 0.8)
        fix = f"did you mean {close[0]}?" if close else "write KIND/NAME, such as deployment/web"
        raise Failure(f"{name.kind} is not a kind of workload; {fix}")
    if name.name:
        by_name = {key.name: key for key in candidates}
        close = [short_name(by_name[other]) for other in get_close_matches(name.name, by_name, 1)]
        raise Failure(f"{name} was not found{where(scene)}" + (f"; did you mean {close[0]}?" if close else ""))
    return []


def where(scene: Scene) -> str:
    if scene.request.files:
        return " in the files"
    return "" if scene.request.all_namespaces else f" in namespace {scene.namespace}"


def _in_scope(scene: Scene, *, is_named: bool) -> list[Key]:
    """Returns the objects in the namespaces that the command covers.

    Files are taken whole, whatever -n says, so that a check never passes over part of them.
    """
    request, members = scene.request, scene.cluster.ownership.members
    keys = [key for key in scene.manifests if key in members] if request.files else list(members)
    if request.all_namespaces or (request.files and not (is_named and request.namespace)):
        return keys
    namespace = scene.namespace
    return [key for key in keys if key.namespace == namespace]
