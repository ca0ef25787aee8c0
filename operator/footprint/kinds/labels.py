"""The labels that controllers add to their pods, which affinity and spread rules may select."""

from footprint.core.model import Key

_JOB_NAME = ("batch.kubernetes.io/job-name", "job-name")
_JOB_UID = ("batch.kubernetes.io/controller-uid", "controller-uid")

# By API group: the labels that hold the workload's name.
_NAME_LABELS = {
    "jobset.x-k8s.io": ("jobset.sigs.k8s.io/jobset-name",),
    "trainer.kubeflow.org": ("jobset.sigs.k8s.io/jobset-name",),
    "keda.sh": ("scaledjob.keda.sh/name",),
    "kubeflow.org": ("training.kubeflow.org/job-name",),
    "leaderworkerset.x-k8s.io": ("leaderworkerset.sigs.k8s.io/name",),
    "ray.io": ("ray.io/cluster",),
    "sparkoperator.k8s.io": ("sparkoperator.k8s.io/app-name",),
}

# The label that tells the pods of one template from those of the next.
_REVISION_LABELS = {
    ("apps", "Deployment"): "pod-template-hash",
    ("argoproj.io", "Rollout"): "rollouts-pod-template-hash",
    ("apps", "StatefulSet"): "controller-revision-hash",
    ("apps", "DaemonSet"): "controller-revision-hash",
}

# These differ between the pods of one pod set, so a template cannot give their values.
VARYING_LABELS = frozenset(
    {
        "statefulset.kubernetes.io/pod-name",
        "apps.kubernetes.io/pod-index",
        "batch.kubernetes.io/job-completion-index",
        "jobset.sigs.k8s.io/job-index",
        "jobset.sigs.k8s.io/job-key",
        "leaderworkerset.sigs.k8s.io/group-index",
        "leaderworkerset.sigs.k8s.io/group-key",
        "leaderworkerset.sigs.k8s.io/worker-index",
        "training.kubeflow.org/replica-index",
    }
)


def added_labels(workload: Key, uid: str, pod_set: str) -> dict[str, str]:
    """The labels that every pod of a pod set gets. A value that is not known yet is one that no other pod can have."""
    unique = uid or f"#{workload.kind}/{workload.name}"
    if workload[:2] == ("batch", "Job"):
        return dict.fromkeys(_JOB_NAME, workload.name) | dict.fromkeys(_JOB_UID, unique)
    labels = dict.fromkeys(_NAME_LABELS.get(workload.group, ()), workload.name)
    if workload.group in ("batch", "jobset.x-k8s.io", "keda.sh", "trainer.kubeflow.org"):  # these make Jobs
        labels |= dict.fromkeys((*_JOB_NAME, *_JOB_UID), f"{unique}/{pod_set}")
    return labels


def revision_label(workload: Key) -> str:
    """The name of the label that holds a pod's revision. Empty for a kind that has none."""
    return _REVISION_LABELS.get(workload[:2], "")
