"""Questions about what has not happened yet, answered by changing a cluster on paper."""
