"""What a change to the cluster has put out of date."""

from dataclasses import dataclass, field

from footprint.core.model import Key

# Something that a report can depend on without owning it: an object's key, or one of those below.
Topic = Key

NODES = Topic("", "*", "", "nodes")  # any Node object

# Something was bound to a node or left one. ROOM_EVERY[n] changes only for every 2^n-th pod that comes, and serves
# answers that so many pods cannot overturn.
ROOM_EVERY = tuple(Topic("", "*", "", f"room/{2**power}") for power in range(13))
ROOM = ROOM_EVERY[0]


def room_on(node: str) -> Topic:
    return Topic("room", "*", "", node)


def quota_usage(namespace: str) -> Topic:
    return Topic("", "*", namespace, "quota")


def workloads_in(namespace: str) -> Topic:
    """Returns the topic that changes with any workload of a namespace, or any pod there that has no owner."""
    return Topic("", "*", namespace, "workloads")


def is_real(topic: Topic) -> bool:
    """Whether a topic can ever change, unlike that of an object which only a simulation has made."""
    return not (topic.name.startswith("#") and topic.name[1:2].isdecimal())


def moves_with_cluster(topic: Topic) -> bool:
    """Whether a topic changes often and concerns many reports. Those are refreshed at a bounded rate."""
    return topic.kind == "*"


@dataclass
class Changes:
    workloads: set[Key] = field(default_factory=set)
    pods: dict[Key, None] = field(default_factory=dict)  # in order, since replicas that come together share their work
    nodes: set[str] = field(default_factory=set)
    namespaces: set[str] = field(default_factory=set)
    topics: set[Topic] = field(default_factory=set)
