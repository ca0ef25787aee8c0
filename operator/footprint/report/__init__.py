"""From what is known of a cluster to the reports about it."""
