"""Threshold sweep and trade-off analyzer."""
