"""Where an admitted value came from."""

from typing import NamedTuple

from footprint.core.model import Container
from footprint.core.resources import Resources

POD_LEVEL = ""
LIMIT_RANGE = "LimitRange/"

# Container name (or POD_LEVEL) to "requests.cpu" to source. Values written in the spec are left out.
Sources = dict[str, dict[str, str]]


class ResourceHolder(NamedTuple):
    """The requests and limits of a container or of a whole pod, with their sources."""

    container: Container | None  # None for the pod
    requests: Resources
    limits: Resources
    sources: dict[str, str]


def container_holder(container: Container, sources: Sources) -> ResourceHolder:
    return ResourceHolder(container, container.requests, container.limits, sources.get(container.name, {}))
