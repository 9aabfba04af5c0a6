"""From a file to an answer, against the scripts that one would write instead.

    python benchmarks/reading.py [csv | forms | json | start ...]

Other than for JSON Lines, a time is that of a whole process, with compiled bytecode.
"""

import gzip
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple

import duckdb
import numpy as np
from harness import duration, print_machine, print_table, ratio, timed

from thresholds.sources.reading.reader import open_table
from thresholds.sources.request import Request

OURS = ["-m", "thresholds", "pick", "--min-precision", "0.9", "--json"]
PANDAS = """
import json, sys
import pandas as pd
from sklearn.metrics import precision_recall_curve
frame = pd.read_csv(sys.argv[1])
precision, recall, _ = precision_recall_curve(frame["label"], frame["score"])
print(json.dumps({"point": {"recall": recall[precision >= 0.9].max()}}))
"""
POLARS = """
import json, sys
import polars as pl
from rapidstats.metrics import confusion_matrix_at_thresholds
frame = pl.read_csv(sys.argv[1], columns=["label", "score"])
rates = confusion_matrix_at_thresholds(frame["label"], frame["score"], metrics=["precision", "tpr"])
precision, recall = (rates.filter(metric=name)["value"] for name in ("precision", "tpr"))
print(json.dumps({"point": {"recall": recall.filter(precision >= 0.9).max()}}))
"""
DUCKDB = """
import sys, duckdb
duckdb.sql("SET enable_progress_bar = false")
duckdb.sql(f"SELECT label, score FROM read_csv('{sys.argv[1]}')").fetchnumpy()
"""
PICKS = {
    "`thresholds pick`": OURS,
    "polars + rapidstats": ["-c", POLARS],
    "pandas + scikit-learn": ["-c", PANDAS],
    "DuckDB, only reading": ["-c", DUCKDB],
}
STARTS = {
    "import numpy": "import numpy",
    "import thresholds": "import thresholds",
    "The same, and a first sweep": "import thresholds as th; th.sweep([0, 1] * 50, range(100))",
}

# The score as SQL, and the options of COPY.
FORMS = {
    "CSV": ("score", "FORMAT csv"),
    "Parquet": ("score", "FORMAT parquet"),
    "gzip": ("score", "FORMAT csv"),
    "UTF-16": ("score", "FORMAT csv"),
    "decimal commas": ("replace(score::VARCHAR, '.', ',')", "FORMAT csv, DELIMITER ';'"),
    "tensor(0.93)": ("'tensor(' || score || ')'", "FORMAT csv"),
    "aligned with spaces": ("score", "FORMAT csv"),
}

# What a line holds beside its label, our name for the score in it, and DuckDB's.
JSON_SHAPES = {
    "a number": ("score", "score", "score"),
    "an object": ("{'p': score, 'version': 'b'}", "score.p", "score.p"),
    "a list": ("[1 - score, score]", "score.1", "score[2]"),
    "label and score pairs": (
        "[{'label': 'spam', 'score': score}, {'label': 'ham', 'score': 1 - score}]",
        "score.spam",
        "list_filter(score, lambda pair: pair.label = 'spam')[1].score",
    ),
}


def write(folder: Path, rows: int, form: str = "CSV") -> Path:
    """Seeded rows, a tenth of them positive, with continuous scores."""
    score, options = FORMS.get(form) or (JSON_SHAPES[form][0], "FORMAT json")
    path, plain = folder / "scores", folder / "plain"
    duckdb.sql("SET enable_progress_bar = false")
    duckdb.sql(f"""COPY (
        SELECT id, label, {score} AS score FROM (
            SELECT range AS id, (hash(range) % 10 = 0)::INT AS label,
                   pow((hash(range, 's') % 1e15::BIGINT) / 1e15, if(label = 1, 0.05, 6)) AS score
            FROM range({rows}))
    ) TO '{plain}' ({options})""")
    if form == "gzip":
        with plain.open("rb") as data, gzip.open(path, "wb", compresslevel=1) as packed:
            shutil.copyfileobj(data, packed)
    elif form in ("UTF-16", "aligned with spaces"):
        encoding, gap = ("utf-16", ",") if form == "UTF-16" else ("utf-8", "   ")
        with plain.open() as text, path.open("w", encoding=encoding) as output:
            while block := text.read(1 << 20):
                output.write(block.replace(",", gap))
    else:
        plain.replace(path)
    return path


class Run(NamedTuple):
    seconds: float
    peak: int  # bytes
    recall: float | None  # as printed


def run(arguments: list[str], path: Path) -> Run:
    # Every side keeps its bytecode, as installed packages do.
    environment = os.environ | {"PYTHONPYCACHEPREFIX": str(path.parent / "bytecode")}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command = [sys.executable, "-c", _LAUNCHER, sys.executable, *arguments, str(path)]
    *answer, last = subprocess.check_output(command, env=environment, text=True).splitlines()
    seconds, peak = map(float, last.split())
    recall = json.loads("".join(answer))["point"]["recall"] if answer else None
    return Run(seconds, int(peak), recall)


def best_runs(programs: dict[str, list[str]], path: Path, repeats: int) -> dict[str, Run]:
    """The programs take turns, so that a busy spell slows them alike."""
    turns = [{name: run(each, path) for name, each in programs.items()} for _ in range(repeats)]
    return {name: min(turn[name] for turn in turns) for name in programs}


# A child starts with its parent's peak memory, so a small process stands in between.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], check=True)
peak = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss
print(time.perf_counter() - start, peak * (1 if sys.platform == "darwin" else 1024))
"""


def megabytes(size: int) -> str:
    return f"{size / 1e6:,.0f} MB"


def against_scripts(folder: Path) -> Iterator[dict[str, object]]:
    for rows in (5_000, 1_000_000, 10_000_000):
        runs = best_runs(PICKS, write(folder, rows), 3)
        ours, *peers = runs.values()
        if any(each.recall is not None and abs(each.recall - ours.recall) > 1e-9 for each in peers):
            raise SystemExit(f"The answers differ: {runs}.")
        times = {
            name: f"{duration(each.seconds)} ({each.seconds / ours.seconds:.2f}x)"
            for name, each in runs.items()
        }
        yield {"Rows": f"{rows:,}"} | times
    yield {"Rows": "Peak memory"} | {name: megabytes(each.peak) for name, each in runs.items()}


def start_up(folder: Path) -> Iterator[dict[str, object]]:
    runs = best_runs({name: ["-c", code] for name, code in STARTS.items()}, folder / "none", 10)
    for name, each in runs.items():
        against = ratio(each.seconds, runs["import numpy"].seconds)
        yield {"Program": name, "Time": duration(each.seconds), "Against NumPy": against}


def odd_forms(folder: Path) -> Iterator[dict[str, object]]:
    recalls = set()
    for form in FORMS:
        [best] = best_runs({form: OURS}, write(folder, 2_000_000, form), 2).values()
        recalls.add(best.recall)
        if len(recalls) > 1:
            raise SystemExit(f"{form} gives another answer than CSV.")
        yield {"Form": form, "Time": duration(best.seconds), "Peak memory": megabytes(best.peak)}


def our_scores(path: Path, score: str) -> np.ndarray:
    with open_table([path], Request(label="label", scores=(score,))) as table:
        return table.read().scores[score]


def duckdb_scores(path: Path, score: str) -> np.ndarray:
    return duckdb.sql(f"SELECT label, {score} AS s FROM read_json('{path}')").fetchnumpy()["s"]


def json_lines(folder: Path) -> Iterator[dict[str, object]]:
    for shape, (_, name, sql) in JSON_SHAPES.items():
        path = write(folder, 1_000_000, shape)
        ours, scores = timed(partial(our_scores, path, name), 5)
        theirs, their_scores = timed(partial(duckdb_scores, path, sql), 5)
        if not np.array_equal(scores, their_scores):
            raise SystemExit(f"The scores in {shape} differ from DuckDB's.")
        yield {
            "The score is in": shape,
            "Our reader": duration(ours),
            "DuckDB's read_json": duration(theirs),
            "Ratio": ratio(ours, theirs),
        }


TABLES = {
    "csv": ("Picking a threshold from a CSV file", against_scripts),
    "forms": ("Two million rows in other forms", odd_forms),
    "json": ("JSON Lines of a million rows, from the file to arrays", json_lines),
    "start": ("Start-up", start_up),
}

if __name__ == "__main__":
    print_machine("duckdb", "numpy", "pandas", "scikit-learn", "polars", "rapidstats")
    with tempfile.TemporaryDirectory() as scratch:
        for title, lines in (TABLES[name] for name in sys.argv[1:] or TABLES):
            print_table(title, lines(Path(scratch)))
