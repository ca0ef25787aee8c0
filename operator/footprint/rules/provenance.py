"""Where an admitted value came from, and how a message says so."""

from typing import NamedTuple

from footprint.model import Container
from footprint.resources import Resources, show

POD_LEVEL = ""
LIMIT_RANGE = "LimitRange/"

# Container name (or POD_LEVEL) to "requests.cpu" to source. Values written in the spec are left out.
Sources = dict[str, dict[str, str]]

_LABELS = {"Container": "container", "InitContainer": "init container", "Sidecar": "sidecar"}


def label(container: Container) -> str:
    return f"{_LABELS[container.type]} {container.name}"


class Subject(NamedTuple):
    """A container or a pod, as something to complain about."""

    name: str
    requests: Resources
    limits: Resources
    sources: dict[str, str]
    container: str = ""  # its name, if it is one

    def request(self, resource: str) -> str:
        return f"request {show(resource, self.requests[resource])}{self._origin(f'requests.{resource}')}"

    def limit(self, resource: str) -> str:
        return f"limit {show(resource, self.limits[resource])}{self._origin(f'limits.{resource}')}"

    def _origin(self, slot: str) -> str:
        source = self.sources.get(slot, "")
        if source.startswith(LIMIT_RANGE):
            return f" (from LimitRange {source.removeprefix(LIMIT_RANGE)})"
        return f" (from the {source.lower()})" if source else ""


def container_subject(container: Container, sources: Sources) -> Subject:
    return Subject(
        label(container), container.requests, container.limits, sources.get(container.name, {}), container.name
    )
