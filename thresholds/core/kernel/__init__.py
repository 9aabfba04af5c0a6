"""Running totals from rows, as fast as NumPy can sort."""
