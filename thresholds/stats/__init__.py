"""From totals to evidence: sampling designs, exact bounds, DeLong's variance and the bootstrap."""
