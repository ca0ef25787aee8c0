"""Registers what admission goes by."""

from footprint.admission import downward_findings, manifests, reader
from footprint.admission.fixes import propose
from footprint.admission.index import EnvHistories, LimitRanges
from footprint.admission.records import LIMIT_RANGE, RUNTIME_CLASS, SERVICE_ACCOUNT, ServiceAccount
from footprint.core.subject import Subject

SUBJECT = Subject(
    readers={
        LIMIT_RANGE: reader.read_limit_range,
        RUNTIME_CLASS: reader.read_runtime_class,
        SERVICE_ACCOUNT: lambda _, meta: ServiceAccount(**meta),
    },
    indexes=(LimitRanges, EnvHistories),
    checks=(downward_findings.stale, manifests.check),
    fixes=propose,
)
