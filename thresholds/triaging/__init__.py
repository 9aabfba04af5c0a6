"""A review zone: flag past one threshold, clear short of another, and review the rest."""
