"""Files and frames in each format, as something that DuckDB can scan."""
