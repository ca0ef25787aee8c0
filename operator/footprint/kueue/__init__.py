"""Kueue: what it charges, which workloads start and on which flavors, and what holds the rest back."""
