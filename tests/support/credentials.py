"""The operator's identity in tests: the ServiceAccount, RBAC and policy that manifests/ installs, and nothing more."""

from pathlib import Path

import yaml

from footprint.sandbox.credentials import write_kubeconfig
from tests.support import ROOT
from tests.support.cluster import Cluster

NAME = "kube-footprint"  # of both the ServiceAccount and its namespace
IDENTITY_KINDS = (
    *("Namespace", "ServiceAccount", "ClusterRole", "Role", "ClusterRoleBinding", "RoleBinding"),
    *("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
)


def operator_kubeconfig(cluster: Cluster, manifests: Path = ROOT / "manifests") -> Path:
    """Install the identity from a kustomization, and return a kubeconfig that reads its token from a file."""
    rendered = [obj for obj in yaml.safe_load_all(cluster.plane.kubectl("kustomize", manifests)) if obj]
    cluster.apply(*(obj for kind in IDENTITY_KINDS for obj in rendered if obj["kind"] == kind))
    plane = cluster.plane
    user = {"tokenFile": str(issue_token(cluster))}
    config = write_kubeconfig(plane.directory / "operator.kubeconfig.new", plane.url, plane.ca, user, NAME)
    return config.replace(config.with_suffix(""))


def issue_token(cluster: Cluster) -> Path:
    """Swap a new token into the operator's token file in one step, as the kubelet does."""
    request = {"spec": {"expirationSeconds": 24 * 3600}}
    staged = cluster.plane.directory / "operator.token.new"
    staged.write_text(cluster.post("ServiceAccount", NAME, "token", request, NAME)["status"]["token"])
    return staged.replace(staged.with_suffix(""))
