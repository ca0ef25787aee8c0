"""Registers FailedCreate Events, and the checks for what is stuck."""

from footprint.core.subject import Subject
from footprint.health import controllers, pods
from footprint.health.fixes import propose
from footprint.health.index import Health
from footprint.health.reader import read_event
from footprint.health.records import EVENT

SUBJECT = Subject(readers={EVENT: read_event}, indexes=(Health,), checks=(pods.check, controllers.check), fixes=propose)
