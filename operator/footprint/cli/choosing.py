"""Which of the objects that were read a command is about."""

from collections.abc import Sequence
from difflib import get_close_matches

from footprint.api.workload import Footprint
from footprint.cli.errors import Failure
from footprint.cli.inputs import Inputs
from footprint.cli.selectors import Name, selects, short_name, spellings
from footprint.core.model import Key
from footprint.core.model.kind import NAMESPACE


def workloads(inputs: Inputs, names: Sequence[Name] = ()) -> list[Key]:
    """Returns the top-level workloads that the names and flags choose.

    A pod or a ReplicaSet stands for the top-level workload above it.
    """
    chosen = [key for name in names for key in named(inputs, name)] if names else _in_scope(inputs, is_named=False)
    tops = {inputs.cluster.ownership.top(key) for key in chosen if inputs.is_selected(key)}
    return sorted(tops, key=lambda key: (key.namespace, key.kind, key.name))


def of_team(inputs: Inputs) -> list[Key]:
    """Returns the top-level workloads that -n and -l choose for `report`.

    Unlike in `workloads`, -n narrows files too, and an object has each label of its namespace that it does not set.
    """
    request, labels, top = inputs.request, inputs.labels, inputs.cluster.ownership.top

    def is_selected(key: Key) -> bool:
        sources = (Key(*NAMESPACE.id, "", key.namespace), top(key), key)
        return selects(
            request.selector, {name: value for each in sources for name, value in labels.get(each, {}).items()}
        )

    tops = {top(key) for key in _in_scope(inputs, is_named=True) if not request.selector or is_selected(key)}
    return sorted(tops, key=lambda key: (key.namespace, key.kind, key.name))


def one_workload(inputs: Inputs, names: Sequence[Name]) -> tuple[Key, Footprint]:
    keys = workloads(inputs, names)
    if len(keys) != 1:
        raise several(keys) if keys else Failure(f"there is no workload{where(inputs)}")
    if report := inputs.footprints(keys).get(keys[0]):
        return keys[0], report
    raise Failure(f"{short_name(keys[0])} has finished or is being deleted, so it has no footprint")


def several(keys: Sequence[Key]) -> Failure:
    live_objects = len({short_name(key) for key in keys}) < len(keys)
    choices = [short_name(key) + (f" -n {key.namespace}" if live_objects else "") for key in keys]
    return Failure(f"name one of {', '.join(choices[:5])}" + (f" and {len(keys) - 5} more" if len(keys) > 5 else ""))


def named(inputs: Inputs, name: Name) -> list[Key]:
    members, kinds = _in_scope(inputs, is_named=True), inputs.cluster.catalog.kinds
    candidates = dict.fromkeys([*members, *map(inputs.cluster.ownership.top, members)])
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
        raise Failure(f"{name} was not found{where(inputs)}" + (f"; did you mean {close[0]}?" if close else ""))
    return []


def where(inputs: Inputs) -> str:
    if inputs.request.files or inputs.request.against:
        return " in the files"
    return "" if inputs.request.all_namespaces else f" in namespace {inputs.namespace}"


def _in_scope(inputs: Inputs, *, is_named: bool) -> list[Key]:
    """Returns the objects in the namespaces that the command covers.

    Files are taken whole, whatever -n says, so that a check never passes over part of them.
    """
    request, members = inputs.request, inputs.cluster.ownership.members
    keys = [key for key in inputs.manifests if key in members] if request.files else list(members)
    if request.all_namespaces or (request.files and not (is_named and request.namespace)):
        return keys
    namespace = inputs.namespace
    return [key for key in keys if key.namespace == namespace]
