"""Registers Karpenter's NodePools."""

from footprint.autoscaling.nodes.fixes import propose
from footprint.autoscaling.nodes.reader import read_node_pool
from footprint.autoscaling.nodes.records import NODE_POOL
from footprint.core.subject import Subject

SUBJECT = Subject(readers={NODE_POOL: read_node_pool}, fixes=propose)
