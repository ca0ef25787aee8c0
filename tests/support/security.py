"""Random pods near the edges of the Pod Security levels."""

from random import Random

from tests.support import Json, builders

LOCKED_DOWN = {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}}
NON_ROOT = {"runAsNonRoot": True, "seccompProfile": {"type": "RuntimeDefault"}}
PROFILES = ({"type": "Unconfined"}, {"type": "RuntimeDefault"}, {"type": "Localhost", "localhostProfile": "p"})
SELINUX = ({"type": "container_t"}, {"type": "container_engine_t"}, {"type": "spc_t"}, {"user": "u"}, {"role": "r"})
SYSCTLS = (
    *("kernel.shm_rmid_forced", "net.ipv4.ip_local_reserved_ports", "net.ipv4.tcp_keepalive_time", "net.ipv4.tcp_rmem"),
    *("net.core.somaxconn", "net.ipv4.tcp_notsent_lowat", "net/ipv4/tcp_syncookies"),
)
VOLUMES = (
    *({}, {"emptyDir": {}}, {"hostPath": {"path": "/var"}}, {"nfs": {"server": "s", "path": "/"}}),
    *({"configMap": {"name": "c"}}, {"persistentVolumeClaim": {"claimName": "c"}}, {"csi": {"driver": "d.example"}}),
)
ANNOTATIONS = (
    *(("container.apparmor.security.beta.kubernetes.io/a", value) for value in ("unconfined", "localhost/p", "")),
    *(("seccomp.security.alpha.kubernetes.io/pod", value) for value in ("unconfined", "runtime/default")),
    *((f"container.seccomp.security.alpha.kubernetes.io/{name}", "unconfined") for name in ("a", "absent")),
)


def random_pod(rng: Random) -> Json:
    """One that the restricted level admits, with up to two things changed."""
    first, second = (builders.container(name, securityContext=dict(LOCKED_DOWN)) for name in "ab")
    pod = builders.pod("work", first, initContainers=[second], securityContext=dict(NON_ROOT))
    if rng.random() < 0.1:
        pod["spec"] |= {"os": {"name": "windows"}, "securityContext": {"runAsNonRoot": True}}
        first["securityContext"], second["securityContext"] = {}, {}
    for _ in range(rng.choice((0, 1, 1, 1, 2))):
        _change(rng, pod, rng.choice((first, second)))
    return pod


def _change(rng: Random, pod: Json, container: Json) -> None:
    spec, own = pod["spec"], container["securityContext"]
    either = rng.choice((own, spec["securityContext"]))
    match rng.randrange(16):
        case 0:
            spec[rng.choice(("hostNetwork", "hostPID", "hostIPC"))] = rng.random() < 0.7
        case 1:
            own |= {"privileged": rng.random() < 0.7, "allowPrivilegeEscalation": None}
        case 2:
            added = rng.choice(("NET_BIND_SERVICE", "CHOWN", "NET_RAW", "chown"))
            own["capabilities"] = {"add": [added], "drop": [rng.choice(("ALL", "ALL", "all"))]}
        case 3:
            container["ports"] = [{"containerPort": 80, "hostPort": rng.choice((0, 80))}]
        case 4:
            spec["volumes"] = [{"name": "v"} | rng.choice(VOLUMES)]
        case 5:
            either[rng.choice(("seccompProfile", "appArmorProfile"))] = rng.choice(PROFILES)
        case 6:
            either["seLinuxOptions"] = rng.choice(SELINUX)
        case 7:
            spec["securityContext"]["sysctls"] = [{"name": rng.choice(SYSCTLS), "value": "1"}]
        case 8:
            either["runAsUser"] = rng.choice((0, 1000))
            spec["hostUsers"] = rng.random() < 0.5
        case 9:
            either["runAsNonRoot"] = rng.random() < 0.3
        case 10:
            either.pop(rng.choice(sorted(either) or [""]), None)
        case 11:
            key, value = rng.choice(ANNOTATIONS)
            pod["metadata"]["annotations"] = {key: value}
        case 12:
            handler = {rng.choice(("httpGet", "tcpSocket")): {"port": 80, "host": rng.choice(("", "a.invalid"))}}
            spec["containers"][0] |= rng.choice(({"readinessProbe": handler}, {"lifecycle": {"preStop": handler}}))
        case 13:
            own["procMount"], spec["hostUsers"] = rng.choice(("Default", "Unmasked")), False
        case 14:
            field = rng.choice(sorted(NON_ROOT))
            spec["securityContext"].pop(field, None)
            for holder in rng.choice(([container], spec["containers"] + spec["initContainers"])):
                holder["securityContext"][field] = NON_ROOT[field]
        case 15:
            own["allowPrivilegeEscalation"] = True
