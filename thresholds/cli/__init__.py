"""The command line: arguments in, text and JSON out."""

from thresholds.cli.app import main

__all__ = ["main"]
