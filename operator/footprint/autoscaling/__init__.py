"""Autoscalers: `nodes` for those that add nodes, and `replicas` for those that add pods."""
