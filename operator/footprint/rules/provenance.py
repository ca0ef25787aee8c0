"""Where an admitted value came from."""

from typing import NamedTuple

from footprint.model import Container
from footprint.resources import Resources

POD_LEVEL = ""
LIMIT_RANGE = "LimitRange/"

# Container name (or POD_LEVEL) to "requests.cpu" to source. Values written in the spec are left out.
Sources = dict[str, dict[str, str]]


class Subject(NamedTuple):
    """The requests and limits of a container or of a whole pod, with their sources."""

    container: Container | None  # None for the pod
    requests: Resources
    limits: Resources
    sources: dict[str, str]


def container_subject(container: Container, sources: Sources) -> Subject:
    return Subject(container, container.requests, container.limits, sources.get(container.name, {}))
