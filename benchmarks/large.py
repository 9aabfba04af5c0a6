"""Speed, memory and accuracy of coarse sweeps and of the accumulator, on generated data.

Give sizes in millions of rows to replace the default: `python benchmarks/large.py 20 200`.
The largest file takes 8 bytes a row in a temporary folder.
"""

import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import duration, in_child, peak_memory, print_machine, print_table, ratio, timed

import thresholds as th
from thresholds.sources import tables

CAP = 10_000
MEMORY_CAP = 2 * 10**9
PREVALENCE = 0.01


def generate(size: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    rng = np.random.default_rng(seed)
    labels = rng.random(size) < PREVALENCE
    return labels, 1 / (1 + np.exp(4 - 3.5 * labels - rng.standard_normal(size)))


def write_parquet(path: Path, millions: int) -> None:
    schema = pa.schema({"label": pa.int8(), "score": pa.float64()})
    with pq.ParquetWriter(path, schema, use_dictionary=["label"]) as writer:
        for seed in range(millions):
            labels, scores = generate(10**6, seed)
            writer.write_table(pa.table([labels.view(np.int8), scores], schema=schema))


def sweep_file(path: Path) -> tuple[float, int, th.Sweep]:
    seconds, found = timed(lambda: th.sweep_table(path, max_thresholds=CAP), repeats=1)
    status = Path("/proc/self/status").read_text()
    return seconds, int(status.partition("VmHWM:")[2].split()[0]) * 1024, found


def streaming(sizes: list[int]) -> Iterator[dict[str, object]]:
    for millions in sizes:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "scores.parquet")
            write_parquet(path, millions)
            seconds, peak, found = in_child(sweep_file, path, cap=MEMORY_CAP)
        assert found.n_samples == millions * 10**6
        yield {
            "Rows": f"{millions} million",
            "Time": duration(seconds),
            "Rows a second": f"{millions / seconds:.1f} million",
            "Peak memory of the process": f"{peak / 1e6:.0f} MB",
            **widths(found),
        }


def pick_exactly(path: Path, cap: int | None) -> None:
    found = th.sweep_table(path, max_thresholds=cap)
    str(found), found.pick(), found.pick(min_precision=0.9, confidence_level=0.95)


def exact_memory(millions: int = 10) -> Iterator[dict[str, object]]:
    """Checks the figures by which an exact sweep is judged to fit."""
    size = millions * 10**6
    ways = {"all at once": (None, tables.BYTES_PER_ROW), "streamed": (size, tables.BYTES_PER_BIN)}
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scores.parquet")
        write_parquet(path, millions)
        for way, (cap, allowed) in ways.items():
            peak = peak_memory(partial(pick_exactly, path, cap))
            yield {"Read": way, "Peak bytes a row": round(peak / size), "Allowed for": allowed}


def widths(found: th.Sweep) -> dict[str, object]:
    return {
        "Width of AUC bounds": f"{np.ptp(found.roc_auc_bounds):.1e}",
        "Width of AP bounds": f"{np.ptp(found.average_precision_bounds):.1e}",
        "Most recall given up": f"{found.pick(min_precision=0.9).max_recall_given_up:.3%}",
    }


def accuracy() -> Iterator[dict[str, object]]:
    labels, scores = generate(5 * 10**6, 0)
    logits = np.log(scores / (1 - scores))
    shapes = {
        "probabilities": scores,
        "within 1e-4 of 1": 1 - 1e-4 * (1 - scores),
        "heavy-tailed logits": np.sinh(logits**3 / 4),
    }
    for name, shaped in shapes.items():
        exact = th.sweep(labels, shaped)
        counts = th.Accumulator(max_thresholds=CAP)
        counts.update(labels, shaped)
        table = th.sweep_table({"label": labels, "score": shaped}, score=2, max_thresholds=CAP)
        for engine, found in {"table": table, "accumulator": counts.sweep()}.items():
            lost = exact.pick(min_precision=0.9).recall - found.pick(min_precision=0.9).recall
            yield {
                "Scores": f"{name}, {engine}",
                "AUC error": f"{abs(found.roc_auc - exact.roc_auc):.1e}",
                "AP error": f"{abs(found.average_precision - exact.average_precision):.1e}",
                "Recall given up": f"{lost:.3%}",
                **widths(found),
            }


def accumulate(labels: np.ndarray, scores: np.ndarray, size: int, cap: int | None) -> th.Sweep:
    counts = th.Accumulator(max_thresholds=cap)
    for start in range(0, len(labels), size):
        counts.update(labels[start : start + size], scores[start : start + size])
    return counts.sweep()


def batches() -> Iterator[dict[str, object]]:
    for number, size, cap in [(100_000, 32, None), (100_000, 32, CAP)]:
        rows = generate(number * size, 0)
        seconds, _ = timed(partial(accumulate, *rows, size, cap), repeats=1)
        at_once, _ = timed(partial(th.sweep, *rows), repeats=1)
        yield {
            "Batches": f"{number:,} of {size:,} rows" + (", capped" if cap else ""),
            "Time": duration(seconds),
            "A batch": duration(seconds / number),
            "Against one sweep": ratio(seconds, at_once),
        }


if __name__ == "__main__":
    print_machine("numpy", "duckdb")
    millions = [int(size) for size in sys.argv[1:]] or [20, 200]
    print_table(f"Continuous scores in Parquet, {CAP:,} thresholds", streaming(millions))
    print_table("Coarse against exact, 5 million rows, picking at 90% precision", accuracy())
    print_table("An exact sweep and picks, 10 million distinct scores", exact_memory())
    print_table("An accumulator fed small batches", batches())
