"""What a change to the cluster has put out of date."""

from dataclasses import dataclass, field

from footprint.model import Key

# Something that reports can depend on without owning it: an object's key, or one of those below.
Topic = Key

NODES = Topic("", "*", "", "nodes")  # any Node object
ROOM = Topic("", "*", "", "room")  # any Node, or what is bound to one


def quota_usage(namespace: str) -> Topic:
    return Topic("", "*", namespace, "quota")


def moves_with_cluster(topic: Topic) -> bool:
    """Such topics change all the time and concern many reports, so those are refreshed at a bounded rate."""
    return topic.kind == "*"


@dataclass
class Changes:
    workloads: set[Key] = field(default_factory=set)
    pods: dict[Key, None] = field(default_factory=dict)  # in order, since replicas that come together share their work
    nodes: set[str] = field(default_factory=set)
    namespaces: set[str] = field(default_factory=set)
    topics: set[Topic] = field(default_factory=set)
