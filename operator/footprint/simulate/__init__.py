"""Simulates what Kubernetes' controllers do. All of it changes the cluster, so do it in a fork."""
