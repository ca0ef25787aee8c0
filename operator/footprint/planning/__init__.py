"""Questions about what has not happened yet, answered by simulating changes to a cluster."""
