"""Registers ResourceQuotas."""

from footprint.core.subject import Subject
from footprint.quota.fixes import propose
from footprint.quota.index import Quotas
from footprint.quota.reader import read_quota
from footprint.quota.records import QUOTA

SUBJECT = Subject(readers={QUOTA: read_quota}, indexes=(Quotas,), fixes=propose)
