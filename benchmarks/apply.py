"""Speed and memory of `thresholds apply`, against a bare DuckDB COPY that adds the same column.

Give sizes in millions of rows to replace the default: `python benchmarks/apply.py 10 100`.
Wide tables, and long rows that follow short ones, come after.
The files of the largest run take about 100 bytes a row in a temporary folder.
"""

import contextlib
import csv
import io
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
from harness import duration, in_child, print_machine, print_table, ratio, timed
from large import MEMORY_CAP, generate

import thresholds as th
from thresholds.cli import main

REGIONS = np.array(["north", "south", "east", "west"])


def million_rows(seed: int) -> tuple[np.ndarray, pa.Table]:
    labels, scores = generate(10**6, seed)
    ids = np.arange(seed * 10**6, (seed + 1) * 10**6)
    columns = {"id": ids, "region": REGIONS[ids % 4], "score": scores.astype(np.float32)}
    return labels, pa.table(columns)


def write_parquet(path: Path, millions: int) -> None:
    with pq.ParquetWriter(path, million_rows(0)[1].schema, use_dictionary=["region"]) as writer:
        for seed in range(millions):
            writer.write_table(million_rows(seed)[1])


def save_policy(path: Path, per_group: bool) -> str:
    """Returns its rule in SQL."""
    labels, rows = million_rows(0)
    table = rows.append_column("label", pa.array(labels))
    if not per_group:
        th.sweep_table(table, label="label", score="score").pick().save(path)
        return f"score >= {th.load_policy(path).threshold}::FLOAT"
    th.sweep_table(table, label="label", score="score", by="region").pick(per_group=True).save(path)
    own = th.load_policy(path).group_thresholds.items()
    return f"score >= CASE region {' '.join(f'WHEN {k!r} THEN {v}::FLOAT' for k, v in own)} END"


def apply(source: Path, policy: Path, output: Path) -> None:
    with contextlib.redirect_stdout(io.StringIO()):
        assert main(["apply", str(source), "--policy", str(policy), "-o", str(output)]) == 0


def copy(source: Path, rule: str, output: Path) -> None:
    connection = duckdb.connect()
    connection.execute("SET enable_progress_bar = false")
    connection.execute(f"COPY (SELECT *, {rule} AS flagged FROM '{source}') TO '{output}'")


def measure(work: Callable[..., None], *arguments: object) -> tuple[float, int]:
    seconds, _ = timed(lambda: work(*arguments), repeats=1)
    status = Path("/proc/self/status").read_text()
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) * 1024


def summary(output: Path) -> tuple[int, int]:
    """Of the rows and their decisions, which both programs must agree on. Removes the file."""
    query = f"SELECT count(*), sum(id) FILTER (flagged) FROM '{output}'"
    found = duckdb.connect().execute("SET enable_progress_bar = false").execute(query).fetchone()
    output.unlink()
    return found


def runs(millions: int) -> Iterator[dict[str, object]]:
    with tempfile.TemporaryDirectory() as folder:
        source, policy = Path(folder, "scores.parquet"), Path(folder, "policy.json")
        write_parquet(source, millions)
        for per_group, ending in ((False, "parquet"), (True, "parquet"), (False, "csv")):
            rule, output = save_policy(policy, per_group), Path(folder, f"decisions.{ending}")
            seconds, peak = in_child(measure, apply, source, policy, output, cap=MEMORY_CAP)
            ours = summary(output)
            bare_seconds, bare_peak = in_child(measure, copy, source, rule, output)
            assert ours == summary(output)
            yield {
                "Rows": f"{millions} million{', by group' * per_group}, to {ending}",
                "Time": duration(seconds),
                "Against a bare COPY": ratio(seconds, bare_seconds),
                "Peak memory of the process": f"{peak / 1e6:.0f} MB",
                "That of the COPY": f"{bare_peak / 1e6:.0f} MB",
            }


def copy_by_csv_module(source: Path, output: Path) -> None:
    with source.open(newline="") as rows, output.open("w", newline="") as file:
        csv.writer(file).writerows([*row, "true"] for row in csv.reader(rows))


def awkward_shapes() -> Iterator[dict[str, object]]:
    """The peer is the csv module for CSV, as DuckDB cannot plan so wide a query, or pyarrow."""
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        policy = Path(folder, "policy.json")
        save_policy(policy, per_group=False)
        shapes = [(width, "csv") for width in (500, 5_000, 50_000)]
        for width, ending in [*shapes, (500, "parquet"), (5_000, "parquet"), (2, "parquet")]:
            source, output = Path(folder, f"in.{ending}"), Path(folder, f"out.{ending}")
            texts, shape = ["text"] * 100, f"100 rows of {width:,} columns"
            if width == 2:
                texts += [rng.bytes(5_000).hex() for _ in range(60_000)]
                shape = "100 short rows, then 60,000 of 10 KB"
            columns = dict.fromkeys(map("x{}".format, range(1, width)), pa.array(texts))
            table = pa.table({"score": generate(len(texts), 0)[1], **columns})
            if ending == "csv":
                write, peer = pyarrow.csv.write_csv, copy_by_csv_module
            else:
                write, peer = pq.write_table, copy_by_pyarrow
            write(table, source)
            # With no cap, which would count the addresses that DuckDB reserves for each column.
            seconds, peak = in_child(measure, apply, source, policy, output)
            peer_seconds, _ = in_child(measure, peer, source, output)
            yield {
                "Table": f"{shape}, {ending}",
                "Time": duration(seconds),
                "Against a bare copy": ratio(seconds, peer_seconds),
                "Peak memory of the process": f"{peak / 1e6:.0f} MB",
            }


def copy_by_pyarrow(source: Path, output: Path) -> None:
    pq.write_table(pq.read_table(source), output)


if __name__ == "__main__":
    print_machine("numpy", "duckdb")
    sizes = [int(size) for size in sys.argv[1:]] or [100]
    print_table("A policy applied to Parquet", (row for size in sizes for row in runs(size)))
    print_table("Wide tables and long rows", awkward_shapes())
