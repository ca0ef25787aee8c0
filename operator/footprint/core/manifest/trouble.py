"""Reading why a pod is not ready, or not gone. The words stay the same while the kubelet retries."""

from collections.abc import Iterator

from footprint.core.manifest.field import Field
from footprint.core.model import Trouble
from footprint.core.times import epoch_seconds

UNREADY_SECONDS = 600  # as long as a Deployment waits by default
TERMINATING_SECONDS = 60  # after the grace period, for the kubelet to clean up

_MAX_QUOTED = 240
_PULL_FAILURES = ("ErrImagePull", "ImagePullBackOff")  # the kubelet alternates between them
_START_FAILURES = (
    "CreateContainerConfigError",
    "CreateContainerError",
    "ErrImageNeverPull",
    "ImageInspectError",
    "InvalidImageName",
)


def read_trouble(pod: Field, ready: Field) -> Trouble:
    """Reads a pod that is terminating, or on a node and not ready. `ready` is its Ready condition."""
    if deadline := pod["metadata"]["deletionTimestamp"]:
        return Trouble(
            "its grace period is over, and its kubelet has not removed it", _after(deadline, TERMINATING_SECONDS)
        )
    containers = list(_unready_containers(pod))
    for name, status in containers:
        reason = status["state"]["waiting"]["reason"].text()
        if reason in _PULL_FAILURES:
            return Trouble(
                f"{name} cannot pull {status['image'].text()[:_MAX_QUOTED]} (ErrImagePull, ImagePullBackOff)", 0
            )
        if reason in _START_FAILURES:
            detail = status["state"]["waiting"]["message"].text().partition(" (pod: ")[0][:_MAX_QUOTED]
            return Trouble(f"{name} is in {reason}{detail and ': '}{detail}", 0)
    for name, status in containers:
        if _keeps_crashing(status):
            return Trouble(f"{name} keeps crashing (CrashLoopBackOff)", 0)
    stuck_from = None if _is_starting(pod) else _after(ready["lastTransitionTime"], UNREADY_SECONDS)
    return Trouble(_why_unready(pod, containers), stuck_from)


def _after(timestamp: Field, seconds: int) -> int | None:
    start = epoch_seconds(timestamp.timestamp())
    return None if start is None else start + seconds


def _unready_containers(pod: Field) -> Iterator[tuple[str, Field]]:
    for label, field in (("init container", "initContainerStatuses"), ("container", "containerStatuses")):
        for status in pod["status"][field]:
            if not status["ready"].flag() and status["state"]["terminated"]["exitCode"].value != 0:
                yield f"{label} {status['name'].text()}", status


def _keeps_crashing(status: Field) -> bool:
    """Whether a container that is not ready is anywhere in the cycle of running, failing and backing off."""
    if status["state"]["waiting"]["reason"].value == "CrashLoopBackOff":
        return True
    last = status["lastState"]["terminated"]
    started, ended = (epoch_seconds(last[name].timestamp()) for name in ("startedAt", "finishedAt"))
    was_brief = started is not None and ended is not None and ended - started < UNREADY_SECONDS
    return status["restartCount"].integer() > 1 and was_brief


def _is_starting(pod: Field) -> bool:
    """Whether an init container is at work, or a startup probe has yet to pass. Either may take hours by design."""
    spec, status = pod["spec"], pod["status"]
    run_once = {item["name"].text() for item in spec["initContainers"] if item["restartPolicy"].value != "Always"}
    probed = {item["name"].text() for item in (*spec["initContainers"], *spec["containers"]) if item["startupProbe"]}
    return any(
        item["name"].text() in run_once
        or (item["name"].text() in probed and not item["started"].flag() and not item["restartCount"].integer())
        for item in (*status["initContainerStatuses"], *status["containerStatuses"])
        if item["state"]["running"]
    )


def _why_unready(pod: Field, containers: list[tuple[str, Field]]) -> str:
    for name, status in containers:
        reason = status["state"]["waiting"]["reason"].text()
        return f"{name} is in {reason}" if reason else f"{name} is not ready"
    passed = {item["type"].text() for item in pod["status"]["conditions"] if item["status"].value == "True"}
    for gate in pod["spec"]["readinessGates"]:
        if (name := gate["conditionType"].text()) not in passed:
            return f"its readiness gate {name[:_MAX_QUOTED]} is not set"
    return "it has not started" if pod["status"]["phase"].value == "Pending" else "it is not ready"
