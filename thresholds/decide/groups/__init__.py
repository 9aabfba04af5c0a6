"""Picks and verdicts over several groups or classes."""
