"""Label plans: which rows to label, and what those labels prove."""
