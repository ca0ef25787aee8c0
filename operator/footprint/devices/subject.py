"""Registers the objects of Dynamic Resource Allocation, and their filter."""

from footprint.core.subject import Subject
from footprint.devices import claim_reader, findings, reader  # noqa: F401 - findings registers the filter's words
from footprint.devices.filter import Devices
from footprint.devices.fixes import propose
from footprint.devices.index import DeviceIndex
from footprint.devices.records import CLAIM_TEMPLATE, DEVICE_CLASS, DEVICE_TAINT_RULE, RESOURCE_CLAIM, RESOURCE_SLICE

SUBJECT = Subject(
    readers={
        DEVICE_CLASS: reader.read_device_class,
        RESOURCE_SLICE: reader.read_slice,
        RESOURCE_CLAIM: claim_reader.read_claim,
        CLAIM_TEMPLATE: claim_reader.read_claim_template,
        DEVICE_TAINT_RULE: reader.read_taint_rule,
    },
    indexes=(DeviceIndex,),
    filters=(Devices,),
    fixes=propose,
)
