"""Registers Kueue's objects."""

from footprint.core.subject import Subject
from footprint.kueue import reader
from footprint.kueue.fixes import propose
from footprint.kueue.indexes import Deadlines, UnreadableWorkloads, Unsubmitted
from footprint.kueue.mismatches import kueue_mismatches
from footprint.kueue.records import (
    ADMISSION_CHECK,
    CLUSTER_QUEUE,
    COHORT,
    FLAVOR,
    KUEUE_WORKLOAD,
    LOCAL_QUEUE,
    TOPOLOGY,
    WORKLOAD_PRIORITY_CLASS,
)
from footprint.kueue.version import VersionEvidence
from footprint.kueue.workload_reader import read_kueue_workload

SUBJECT = Subject(
    readers={
        KUEUE_WORKLOAD: read_kueue_workload,
        LOCAL_QUEUE: reader.read_local_queue,
        CLUSTER_QUEUE: reader.read_cluster_queue,
        COHORT: reader.read_cohort,
        FLAVOR: reader.read_flavor,
        WORKLOAD_PRIORITY_CLASS: reader.read_priority_class,
        TOPOLOGY: reader.read_topology,
        ADMISSION_CHECK: reader.read_admission_check,
    },
    indexes=(Unsubmitted, UnreadableWorkloads, Deadlines, VersionEvidence),
    checks=(kueue_mismatches,),
    fixes=propose,
)
