"""`python -m thresholds`."""

from thresholds.cli import run

if __name__ == "__main__":
    run()
