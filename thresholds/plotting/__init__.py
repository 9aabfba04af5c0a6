"""Curves and points in, matplotlib Axes out."""
