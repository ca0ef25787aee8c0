"""The scores by which the default scheduler chooses among the nodes that can take a pod, one file each."""
