"""What every subject builds on: quantities, pods, workloads and nodes, their reading, and the snapshot."""
