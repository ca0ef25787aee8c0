"""Registers nodes and namespaces, and the checks that every workload gets."""

from footprint.core.manifest.context import read_namespace, read_node
from footprint.core.model.kind import NAMESPACE, NODE
from footprint.core.subject import Subject
from footprint.workloads import live, misspelt, versions
from footprint.workloads.fixes import propose
from footprint.workloads.names import Names

SUBJECT = Subject(
    readers={NODE: read_node, NAMESPACE: read_namespace},
    indexes=(Names,),
    checks=(live.check, misspelt.check, versions.gated_fields),
    fixes=propose,
)
