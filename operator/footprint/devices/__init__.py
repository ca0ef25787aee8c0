"""Dynamic Resource Allocation: which devices the scheduler would give to a pod's claims on a node."""
