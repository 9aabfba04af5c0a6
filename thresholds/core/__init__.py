"""What every other part builds on: counting, metric formulas, errors, text and file output."""
