"""Why wanted pods are not there, or not moving: what the status of pods, nodes and controllers says."""
