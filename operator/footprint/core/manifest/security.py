"""Reading the settings that Pod Security admission looks at."""

from collections.abc import Iterator
from typing import Any

from footprint.core.manifest.field import Field
from footprint.core.manifest.sharing import shared
from footprint.core.model.security import Security, SecuritySetting

_POD_FLAGS = ("hostNetwork", "hostPID", "hostIPC", "hostUsers")
_CONTEXT_FIELDS = frozenset({
    "allowPrivilegeEscalation", "appArmorProfile.type", "capabilities.add", "capabilities.drop", "privileged",
    "procMount", "runAsNonRoot", "runAsUser", "seLinuxOptions.role", "seLinuxOptions.type", "seLinuxOptions.user",
    "seccompProfile.type", "windowsOptions.hostProcess",
})  # fmt: skip
_CONTAINER_ONLY = ("allowPrivilegeEscalation", "capabilities", "privileged", "procMount")
_PROBES = ("livenessProbe", "readinessProbe", "startupProbe")
_APP_ARMOR = "container.apparmor.security.beta.kubernetes.io/"
_POD_SECCOMP = "seccomp.security.alpha.kubernetes.io/pod"
_CONTAINER_SECCOMP = "container.seccomp.security.alpha.kubernetes.io/"

_Pairs = Iterator[tuple[str, Any]]


def read_security(spec: Field, annotations: Field) -> Security:
    containers = [*spec["initContainers"], *spec["containers"]]
    names = tuple(container["name"].text() for container in containers)
    by_holder = [("", _of_pod(spec)), ("", _of_annotations(annotations, names))]
    by_holder += zip(names, map(_of_container, containers), strict=True)
    settings = (
        SecuritySetting(field, str(value).lower() if isinstance(value, bool) else str(value), holder)
        for holder, pairs in by_holder
        for field, value in pairs
        if value is not None and value != ""
    )
    return shared(Security(tuple(dict.fromkeys(settings)), names))


def _of_pod(spec: Field) -> _Pairs:
    written = spec.mapping()
    yield from ((flag, spec[flag].flag()) for flag in _POD_FLAGS if written.get(flag) is not None)
    context = spec["securityContext"]
    # The API server drops these from a pod's own context, where charts sometimes write them.
    yield from (pair for pair in _of_context(context) if not pair[0].startswith(_CONTAINER_ONLY))
    yield from (("sysctl", item["name"].text()) for item in context["sysctls"])
    for volume in spec["volumes"]:
        yield from (("volume", key) for key, source in volume.entries() if key != "name" and source)


def _of_container(container: Field) -> _Pairs:
    written = container.mapping()
    yield from _of_context(container["securityContext"])
    yield from (("hostPort", port["hostPort"].integer() or None) for port in container["ports"])
    handlers = [container[probe] for probe in _PROBES if probe in written]
    if "lifecycle" in written:
        handlers += (container["lifecycle"][hook] for hook in ("postStart", "preStop"))
    for handler in handlers:
        yield from (("probe or hook host", handler[action]["host"].text()) for action in ("httpGet", "tcpSocket"))


def _of_context(context: Field, prefix: str = "") -> _Pairs:
    for key, item in context.entries():
        if prefix + key in _CONTEXT_FIELDS:
            values = item.value if isinstance(item.value, list) else [item.value]
            yield from ((prefix + key, value) for value in values)
        elif not prefix and isinstance(item.value, dict):
            yield from _of_context(item, f"{key}.")


def _of_annotations(annotations: Field, containers: tuple[str, ...]) -> _Pairs:
    for key, value in annotations.mapping().items():
        if str(key).startswith(_APP_ARMOR):
            yield "AppArmor annotation", value
        elif key == _POD_SECCOMP or str(key).partition(_CONTAINER_SECCOMP)[2] in containers:
            yield "seccomp annotation", value
