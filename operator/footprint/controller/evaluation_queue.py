"""Holds what is waiting to be evaluated. Namespaces take turns, so that none waits behind another's backlog."""

from collections import OrderedDict
from collections.abc import Iterable
from typing import NamedTuple

from footprint.controller.write_queue import QueueName
from footprint.core.model import Key

# The order within one namespace. Workloads come before summaries, which add them up.
_PRIORITY: tuple[QueueName, ...] = ("changes", "backlog", "summaries", "annotations")

Keys = OrderedDict[Key, None]


class Turn(NamedTuple):
    """One namespace's most urgent keys. Remove those that get evaluated, and then call `end_turn`."""

    namespace: str
    queue_name: QueueName
    keys: Keys


class EvaluationQueue:
    def __init__(self) -> None:
        self._waiting: OrderedDict[str, dict[QueueName, Keys]] = OrderedDict()  # in the order of their turns
        self._changed: OrderedDict[str, object] = OrderedDict()  # those that have `changes` share every other turn
        self._favours_changes = False
        self._resting_until: dict[str, float] = {}

    def __len__(self) -> int:
        return sum(len(keys) for queues in self._waiting.values() for keys in queues.values())

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def has_backlog(self, namespace: str) -> bool:
        return "backlog" in self._waiting.get(namespace, ())

    def put(self, queue_name: QueueName, keys: Iterable[Key]) -> None:
        for key in keys:
            queues = self._waiting.setdefault(key.namespace, {})
            if queue_name not in queues:
                queues[queue_name] = Keys()
                if queue_name == "changes":
                    self._changed[key.namespace] = None
            queues[queue_name][key] = None

    def next_turn(self, now: float) -> Turn | None:
        """Returns the turn of the next namespace that has work and is not resting."""
        self._resting_until = {name: until for name, until in self._resting_until.items() if until > now}
        self._favours_changes = not self._favours_changes
        for order in (self._changed, self._waiting) if self._favours_changes else (self._waiting,):
            for namespace in order:
                if namespace not in self._resting_until:
                    order.move_to_end(namespace)
                    queues = self._waiting[namespace]
                    return next(Turn(namespace, name, queues[name]) for name in _PRIORITY if name in queues)
        return None

    def end_turn(self, turn: Turn) -> None:
        queues = self._waiting[turn.namespace]
        if not turn.keys:
            del queues[turn.queue_name]
        if "changes" not in queues:
            self._changed.pop(turn.namespace, None)
        if not queues:
            del self._waiting[turn.namespace]

    def rest(self, namespace: str, until: float) -> None:
        """Gives a namespace no turn before that time."""
        self._resting_until[namespace] = until
