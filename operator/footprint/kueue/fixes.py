"""Fixes for what keeps Kueue from admitting a workload."""

from collections.abc import Iterator
from itertools import islice

from footprint.core.fixing import Cost, Edit, Step, Trouble, closest
from footprint.core.model import Key
from footprint.core.model.context import NAMESPACE_NAME_LABEL
from footprint.core.model.kind import NAMESPACE
from footprint.core.resources import as_quantity
from footprint.kueue.queue_obstacles import labels_text
from footprint.kueue.records import CLUSTER_QUEUE, GROUP, LOCAL_QUEUE, LocalQueue
from footprint.kueue.results import Closed, Obstacle, SelectorMismatch, Shortfall, UntoleratedTaint
from footprint.kueue.status import queue_status_of

_MAX_OTHER_QUEUES = 3


def propose(trouble: Trouble) -> Iterator[Step]:
    status = queue_status_of(trouble.cluster, trouble.view)
    if status and status.worst and status.outlook in ("Later", "Never"):
        queue = Key(*CLUSTER_QUEUE.id, "", status.cluster_queue)
        for obstacle in status.worst.outcome.obstacles:
            yield from _lift(trouble, queue, obstacle)
        if not any(pod.node for pod in trouble.view.pods):  # what has started keeps its queue
            yield from islice(_other_queues(trouble, status.queue), _MAX_OTHER_QUEUES)


def _lift(trouble: Trouble, queue: Key, obstacle: Obstacle) -> Iterator[Step]:
    namespace = trouble.view.key.namespace
    match obstacle:
        case Shortfall():
            yield from _more_quota(trouble, queue, obstacle)
        case UntoleratedTaint(taint=taint):
            yield from (trouble.tolerate(spec, taint) for spec in trouble.pod_specs())
        case SelectorMismatch(flavor=flavor, labels=labels):
            for spec in trouble.pod_specs():
                for label, field in spec["nodeSelector"].entries():
                    if labels.get(label, field.text()) != field.text():
                        message = f"select {label}={labels[label]}{trouble.within(spec)}, as flavor {flavor} has"
                        yield Step(message, Cost.LOOSER_RULE, (trouble.edit(field, labels[label]),))
        case Closed(cause="LocalQueueStopped" | "ClusterQueueStopped" as cause, name=name):
            key = queue if cause == "ClusterQueueStopped" else Key(*LOCAL_QUEUE.id, namespace, name)
            edit = Edit(key, ("spec", "stopPolicy"), "None")
            yield Step(f"set the stopPolicy of {key.kind} {name} to None", Cost.SETTING, (edit,))
        case Closed(cause="NoNamespaceSelector"):
            edit = Edit(queue, ("spec", "namespaceSelector"), {"matchLabels": {NAMESPACE_NAME_LABEL: namespace}})
            yield Step(f"let ClusterQueue {queue.name} select namespace {namespace}", Cost.SETTING, (edit,))
        case Closed(cause="NamespaceNotSelected"):
            wanted = trouble.document(queue)["spec"]["namespaceSelector"]["matchLabels"].labels()
            if wanted and NAMESPACE_NAME_LABEL not in wanted:
                key = Key(*NAMESPACE.id, "", namespace)
                edits = tuple(Edit(key, ("metadata", "labels", name), value) for name, value in wanted.items())
                yield Step(f"label namespace {namespace} with {labels_text(wanted)}", Cost.LOOSER_RULE, edits)


def _more_quota(trouble: Trouble, queue: Key, short: Shortfall) -> Iterator[Step]:
    flavor, resource = short.quota
    for group in trouble.document(queue)["spec"]["resourceGroups"]:
        for each in (each for each in group["flavors"] if each["name"].text() == flavor):
            for field in (item["nominalQuota"] for item in each["resources"] if item["name"].text() == resource):
                new = as_quantity(resource, field.quantity() + short.needed - short.available)
                message = f"raise the {resource} quota of flavor {flavor} in ClusterQueue {queue.name} to {new}"
                yield Step(message, Cost.MORE_CAPACITY, (Edit(queue, field.path, new),))


def _other_queues(trouble: Trouble, current: str) -> Iterator[Step]:
    label = trouble.workload["metadata"]["labels"][f"{GROUP}/queue-name"]
    names = [queue.key.name for queue in trouble.cluster.objects(LocalQueue, LOCAL_QUEUE, trouble.view.key.namespace)]
    meant = closest(current, names)
    for name in dict.fromkeys((*meant, *names)):
        if name != current:
            cost = Cost.CORRECTION if name in meant else Cost.LOOSER_RULE
            yield Step(f"submit it to LocalQueue {name}", cost, (trouble.edit(label, name),))
