"""The command line: arguments in, text and JSON out."""

from thresholds.cli.app import main, run

__all__ = ["main", "run"]
