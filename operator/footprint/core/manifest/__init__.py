"""Kubernetes objects, as plain data, read into records."""
