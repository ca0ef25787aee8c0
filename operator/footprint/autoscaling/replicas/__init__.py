"""HorizontalPodAutoscalers and KEDA: how many replicas a workload has, and may grow to."""
