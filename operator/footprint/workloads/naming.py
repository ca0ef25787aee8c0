"""How messages name a container, a field reference and a pod set."""

from footprint.api.reasons import Problem
from footprint.core.model import Container, FieldRef
from footprint.workloads.view import Group, View

_LABELS = {"Container": "container", "InitContainer": "init container", "Sidecar": "sidecar"}


def label(container: Container) -> str:
    """Names a container with its type, such as `sidecar proxy`."""
    return f"{_LABELS[container.type]} {container.name}"


def describe_ref(ref: FieldRef) -> str:
    return f"{ref.env} in container {ref.container}" if ref.env else f"file {ref.path} in volume {ref.volume}"


def about(view: View, group: Group, problem: Problem) -> Problem:
    """Returns the problem with the pod set's name before its message, where there is more than one pod set."""
    return problem if len(view.groups) == 1 else problem._replace(message=f"{group.name}: {problem.message}")
