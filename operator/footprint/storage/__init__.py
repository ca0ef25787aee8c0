"""Claims and volumes: where they let a pod run."""
