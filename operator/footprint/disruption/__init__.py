"""Evictions: what PodDisruptionBudgets allow, and what is lost with a pod."""
