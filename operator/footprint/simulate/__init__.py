"""What a change does to a cluster, once its controllers, scheduler and kubelets have acted. Start at `settle.py`."""
