"""What is known of a cluster, indexed so that a change costs in proportion to its size."""
