"""The order in which workloads that arrive together get their room."""

from collections.abc import Iterable, Iterator

from footprint.core.model import Key
from footprint.core.state.cluster import Cluster
from footprint.scheduling.priority import priority_of
from footprint.simulate.partners import lacks_partner, needs_partners
from footprint.workloads.grouping import view_of
from footprint.workloads.view import View


def by_priority(cluster: Cluster, workloads: Iterable[Key]) -> list[Key]:
    return list(_views_by_priority(cluster, workloads))


def in_turn(cluster: Cluster, workloads: Iterable[Key]) -> Iterator[Key]:
    """Yields workloads by priority, except that those with a pod affinity wait for the others, as their pods would.

    Give each its room before you ask for the next.
    """
    views = _views_by_priority(cluster, workloads)
    waiting = {key: view for key, view in views.items() if view and needs_partners(view)}
    yield from (key for key in views if key not in waiting)
    while waiting:
        for key in [key for key, view in waiting.items() if not lacks_partner(cluster, view)] or list(waiting):
            del waiting[key]
            yield key


def _views_by_priority(cluster: Cluster, workloads: Iterable[Key]) -> dict[Key, View | None]:
    views = {key: view_of(cluster, key) for key in workloads}

    def highest(key: Key) -> int:
        groups = view.groups if (view := views[key]) else ()
        return max((priority_of(cluster, group.shape.spec).value or 0 for group in groups), default=0)

    return {key: views[key] for key in sorted(views, key=highest, reverse=True)}
