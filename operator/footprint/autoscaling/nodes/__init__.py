"""Karpenter and the Cluster Autoscaler: the nodes that would come for pending pods."""
