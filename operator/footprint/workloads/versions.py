"""Whether the cluster is newer than the rules."""

from footprint.api.reasons import Problem, Reason
from footprint.core.model import Version
from footprint.settings import NEWEST_KNOWN


def newer_than_rules(version: Version) -> list[Problem]:
    if version <= NEWEST_KNOWN:
        return []
    message = f"Kubernetes 1.{version[1]} is newer than 1.{NEWEST_KNOWN[1]}, whose rules stand in for its own"
    return [Problem(Reason.NewerKubernetes, message)]
