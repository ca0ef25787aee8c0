"""What Kueue will do with the workloads in its queues: which start, on which flavors, and what holds the rest back."""
