"""Validation, counting and metric formulas. Needs NumPy alone."""
