"""Run a policy over a file, and write its rows again with the decisions."""
