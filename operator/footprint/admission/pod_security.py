"""Pod Security admission: what a namespace's `enforce` level refuses, at each version of the standards."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Literal, NamedTuple

from footprint.core.model import Labels, Version
from footprint.core.model.security import Security, SecuritySetting
from footprint.core.model.spec import SHAPES_CACHED

LEVEL_LABEL = "pod-security.kubernetes.io/enforce"
VERSION_LABEL = "pod-security.kubernetes.io/enforce-version"


class Policy(NamedTuple):
    level: Literal["baseline", "restricted"]
    minor: int  # the version of the standards, as in v1.<minor>
    cluster: Version


class Violation(NamedTuple):
    """A setting that the pod must not have or, if it is `required`, one that it lacks."""

    setting: SecuritySetting
    required: bool = False


_BASELINE_CAPABILITIES = frozenset({
    "AUDIT_WRITE", "CHOWN", "DAC_OVERRIDE", "FOWNER", "FSETID", "KILL", "MKNOD", "NET_BIND_SERVICE", "SETFCAP",
    "SETGID", "SETPCAP", "SETUID", "SYS_CHROOT",
})  # fmt: skip
_RESTRICTED_VOLUMES = frozenset({
    "configMap", "csi", "downwardAPI", "emptyDir", "ephemeral", "image", "persistentVolumeClaim", "projected", "secret",
})  # fmt: skip
_CONFINED_PROFILES = ("RuntimeDefault", "Localhost")
# Each with the version that first allowed it.
_SELINUX_TYPES = {"container_t": 0, "container_init_t": 0, "container_kvm_t": 0, "container_engine_t": 31}
_SYSCTLS = {
    "kernel.shm_rmid_forced": 0,
    "net.ipv4.ip_local_port_range": 0,
    "net.ipv4.ip_unprivileged_port_start": 0,
    "net.ipv4.ping_group_range": 0,
    "net.ipv4.tcp_syncookies": 0,
    "net.ipv4.ip_local_reserved_ports": 27,
    "net.ipv4.tcp_fin_timeout": 29,
    "net.ipv4.tcp_keepalive_intvl": 29,
    "net.ipv4.tcp_keepalive_probes": 29,
    "net.ipv4.tcp_keepalive_time": 29,
    "net.ipv4.tcp_rmem": 32,
    "net.ipv4.tcp_wmem": 32,
    "net.ipv4.tcp_notsent_lowat": 37,
    "net.ipv4.tcp_slow_start_after_idle": 37,
}
_USER_NAMESPACE = SecuritySetting("hostUsers", "false")


def enforced(labels: Labels, cluster: Version) -> Policy | None:
    """The policy that a namespace's labels enforce. A label that is not valid counts as the strictest."""
    level = labels.get(LEVEL_LABEL, "privileged")
    if level == "privileged":
        return None
    pinned = re.fullmatch(r"v1\.(0|[1-9][0-9]{0,8})", labels.get(VERSION_LABEL, ""))
    minor = min(int(pinned[1]), cluster[1]) if pinned else cluster[1]
    return Policy("baseline" if level == "baseline" else "restricted", minor, cluster)


@lru_cache(maxsize=SHAPES_CACHED)
def violations(security: Security, policy: Policy, *, windows: bool = False) -> tuple[Violation, ...]:
    """Why the policy refuses the pod. It is admitted if there are none."""
    # From 1.35, root inside a user namespace is not taken for root.
    remapped = policy.minor >= 35 and _USER_NAMESPACE in security.settings
    settings = security.settings
    if policy.cluster < (1, 33):  # the API server drops the field before admission sees it
        settings = tuple(setting for setting in settings if setting.field != "procMount")
    forbidden = [
        setting
        for setting in settings
        if _above_baseline(setting, policy.minor)
        and not (remapped and setting.field == "procMount" and policy.level == "baseline")
    ]
    if policy.level == "baseline":
        return tuple(map(Violation, forbidden))

    def is_in_force(field: str) -> bool:
        if field in ("runAsNonRoot", "runAsUser"):
            return not remapped
        return field == "volume" or not (windows and policy.minor >= 25)

    if policy.minor >= 22 and not is_in_force("capabilities.add"):  # baseline's checks give way to those of restricted
        forbidden = [item for item in forbidden if item.field not in ("capabilities.add", "seccompProfile.type")]
    forbidden += (item for item in settings if is_in_force(item.field) and _above_restricted(item, policy.minor))
    lacking = _lacking(security, policy.minor, is_in_force)
    return (*map(Violation, dict.fromkeys(forbidden)), *(Violation(setting, required=True) for setting in lacking))


def _above_baseline(setting: SecuritySetting, minor: int) -> bool:
    value = setting.value
    match setting.field:
        case "hostNetwork" | "hostPID" | "hostIPC" | "privileged" | "windowsOptions.hostProcess":
            return value == "true"
        case "hostPort" | "seLinuxOptions.user" | "seLinuxOptions.role":
            return True
        case "volume":
            return value == "hostPath"
        case "capabilities.add":
            return value not in _BASELINE_CAPABILITIES
        case "probe or hook host":
            return minor >= 34
        case "procMount":
            return value != "Default"
        case "seLinuxOptions.type":
            return _SELINUX_TYPES.get(value, minor + 1) > minor
        case "sysctl":
            return _SYSCTLS.get(value, minor + 1) > minor
        case "appArmorProfile.type":
            return value not in _CONFINED_PROFILES
        case "AppArmor annotation":
            return value != "runtime/default" and not value.startswith("localhost/")
        case "seccompProfile.type":
            return minor >= 19 and value not in _CONFINED_PROFILES
        case "seccomp annotation":
            return minor < 19 and not value.startswith(("runtime/default", "docker/default", "localhost/"))
    return False


def _above_restricted(setting: SecuritySetting, minor: int) -> bool:
    match setting.field:
        case "volume":
            return setting.value not in _RESTRICTED_VOLUMES
        case "capabilities.add":
            return minor >= 22 and setting.value != "NET_BIND_SERVICE"
        case "runAsNonRoot":
            return setting.value == "false"
        case "runAsUser":
            return minor >= 23 and setting.value == "0"
    return False


class _Demand(NamedTuple):
    """What the restricted level demands of every container."""

    field: str
    values: tuple[str, ...]  # any one will do
    since: int
    inherited: bool = False  # the pod's own securityContext can set it for all


_DEMANDS = (
    _Demand("allowPrivilegeEscalation", ("false",), 8),
    _Demand("capabilities.drop", ("ALL",), 22),
    _Demand("runAsNonRoot", ("true",), 0, inherited=True),
    _Demand("seccompProfile.type", _CONFINED_PROFILES, 19, inherited=True),
)


def _lacking(security: Security, minor: int, is_in_force: Callable[[str], bool]) -> Iterator[SecuritySetting]:
    present = set(security.settings)
    for field, values, since, inherited in _DEMANDS:
        for container in security.containers if minor >= since and is_in_force(field) else ():
            holders = (container, "") if inherited else (container,)
            if not any(SecuritySetting(field, value, holder) in present for value in values for holder in holders):
                yield SecuritySetting(field, values[0], container)
