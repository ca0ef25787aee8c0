"""Registers PodDisruptionBudgets."""

from footprint.core.subject import Subject
from footprint.disruption import budgets
from footprint.disruption.fixes import propose
from footprint.disruption.reader import read_budget
from footprint.disruption.records import BUDGET

SUBJECT = Subject(readers={BUDGET: read_budget}, checks=(budgets.check,), fixes=propose)
