"""Findings: what is wrong or surprising, each with a stable reason."""
