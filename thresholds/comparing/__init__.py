"""Several models on the same rows: which wins, and which has regressed."""
