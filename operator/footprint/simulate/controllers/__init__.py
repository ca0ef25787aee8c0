"""The workload controllers, a file each. `choice.py` picks one for each pod set."""
