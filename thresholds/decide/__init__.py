"""Requirements, picks, verdicts and policy files."""
