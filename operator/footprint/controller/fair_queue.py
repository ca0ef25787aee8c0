"""A queue in which namespaces take turns, so that none waits behind another's backlog."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

from footprint.core.model import Key

T = TypeVar("T")


class Flow(NamedTuple):
    """The requests that one webhook or policy would slow or refuse together."""

    kind: str
    namespace: str

    @classmethod
    def of(cls, key: Key) -> "Flow":
        return cls(key.kind, key.namespace)


class FairQueue(Generic[T]):
    """Holds one item for each key. Items of one flow leave in the order in which their keys arrived."""

    def __init__(self) -> None:
        self._flows: OrderedDict[Flow, OrderedDict[Key, T]] = OrderedDict()
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def __contains__(self, key: Key) -> bool:
        return key in self._flows.get(Flow.of(key), ())

    def length_of(self, flow: Flow) -> int:
        return len(self._flows.get(flow, ()))

    def put(self, key: Key, item: T) -> None:
        """Adds the item. If the key is queued already, the new item takes the old one's place."""
        items = self._flows.setdefault(Flow.of(key), OrderedDict())
        self._length += key not in items
        items[key] = item

    def discard(self, key: Key) -> None:
        if self._length and key in self:
            flow = Flow.of(key)
            self._length -= 1
            del self._flows[flow][key]
            if not self._flows[flow]:
                del self._flows[flow]

    def take(self, admits: Callable[[Flow], bool], is_due: Callable[[T], bool] = lambda _: True) -> T | None:
        """Removes and returns the oldest item of the next flow that is admitted, if due. That flow then goes last."""
        for flow in filter(admits, self._flows):
            key, item = next(iter(self._flows[flow].items()))
            if is_due(item):
                self._flows.move_to_end(flow)
                self.discard(key)
                return item
        return None
