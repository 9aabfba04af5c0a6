"""`thresholds monitor` against `thresholds check` on the same log, each as a whole process.

The log has ten million rows over a thousand days, all labelled, since `check` needs that.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import duckdb
from harness import duration, print_machine, print_table, ratio, timed

ROWS, DAYS = 10_000_000, 1000
_STAMP = f"TIMESTAMP '2024-01-01' + to_seconds(range * {86_400 * DAYS} // {ROWS})"
LOGS = {
    "CSV, dates": ("csv", f"CAST({_STAMP} AS DATE)"),
    "CSV, timestamps": ("csv", _STAMP),
    "CSV, timestamps with an offset": ("csv", f"strftime({_STAMP}, '%Y-%m-%dT%H:%M:%S+01:00')"),
    "CSV, dates with the day first": ("csv", f"strftime({_STAMP}, '%d/%m/%Y')"),
    "Parquet, timestamps": ("parquet", _STAMP),
}


def run(*arguments: object) -> None:
    rule = ["--threshold", "0.9", "--min-precision", "0.4"]
    command = [sys.executable, "-m", "thresholds", *map(str, arguments), *rule]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)


def lines(folder: Path) -> Iterator[dict[str, str]]:
    duckdb.sql("SET enable_progress_bar = false")
    for name, (suffix, time) in LOGS.items():
        path = folder / f"log.{suffix}"
        duckdb.sql(f"""COPY (
            SELECT {time} AS time, (hash(range) % 10 = 0)::INT AS label,
                   pow((hash(range, 's') % 1e15::BIGINT) / 1e15, if(label = 1, 0.05, 6)) AS score
            FROM range({ROWS})) TO '{path}'""")
        check, _ = timed(partial(run, "check", path))
        monitor, _ = timed(partial(run, "monitor", path, "--time", "time"))
        times = {"`check`": duration(check), "`monitor`": duration(monitor)}
        yield {"Log": name, **times, "Ratio": ratio(monitor, check)}


if __name__ == "__main__":
    print_machine("numpy", "duckdb")
    with tempfile.TemporaryDirectory() as scratch:
        print_table("Monitoring", lines(Path(scratch)))
