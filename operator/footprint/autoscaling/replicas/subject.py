"""Registers HorizontalPodAutoscalers and ScaledObjects."""

from footprint.autoscaling.replicas import findings, handover, reader
from footprint.autoscaling.replicas.records import POD_AUTOSCALER, SCALED_OBJECT
from footprint.core.subject import Subject

SUBJECT = Subject(
    readers={POD_AUTOSCALER: reader.read_horizontal_pod_autoscaler, SCALED_OBJECT: reader.read_scaled_object},
    indexes=(handover.Handovers,),
    checks=(findings.inactive_autoscalers,),
)
