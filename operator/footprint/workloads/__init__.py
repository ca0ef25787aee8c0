"""A workload together with its pods: what it has, what it lacks, and whether those fit."""
