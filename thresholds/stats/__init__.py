"""Exact bounds, the certified search, DeLong and the bootstrap."""
