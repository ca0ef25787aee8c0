"""The labels by which providers and autoscalers say which pool and zone a node is in."""

from footprint.core.model.context import Node

HOSTNAME = "kubernetes.io/hostname"
ZONE = "topology.kubernetes.io/zone"
INSTANCE_TYPE = "node.kubernetes.io/instance-type"
KARPENTER_POOL = "karpenter.sh/nodepool"

POOL_LABELS = (
    KARPENTER_POOL,
    "cloud.google.com/gke-nodepool",
    "eks.amazonaws.com/nodegroup",
    "alpha.eksctl.io/nodegroup-name",
    "kubernetes.azure.com/agentpool",
    "agentpool",
    "doks.digitalocean.com/node-pool",
    "kops.k8s.io/instancegroup",
    "nodepool",
    "pool",
)


def pool_of(node: Node) -> str:
    """Returns the name of a node's pool, or an empty string if it has none of the known labels."""
    return next((node.labels[label] for label in POOL_LABELS if node.labels.get(label)), "")
