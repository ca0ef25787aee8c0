"""What Kubernetes' controllers do, played on paper. All of it changes the cluster, so do it in a fork."""
