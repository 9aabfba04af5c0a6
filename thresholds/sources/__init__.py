"""Files, tables and engines, read as columns or counts."""
