"""Rival models on the same rows: which is better where it counts."""
