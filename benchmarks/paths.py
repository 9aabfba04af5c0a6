"""Inputs other than the headline's, each in multiples of one `np.sort` in the same run.

    python benchmarks/paths.py [WORD ...]

With words, only the lines whose names hold one of them are measured.
"""

import sys
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from harness import duration, in_child, print_machine, print_table, timed

import thresholds as th

ROWS = 10_000_000


def make_data():
    rng = np.random.default_rng(0)
    y = (rng.random(ROWS) < 0.05).astype(np.int64)
    return y, 1 / (1 + np.exp(-rng.normal(2 * y - 1))), rng


def text_labels(convert):
    def prepare(y, scores, rng):
        labels = convert(np.array(["ham", "spam"])[y])
        return partial(th.sweep, labels, scores, pos_label="spam")

    return prepare


def infinite(y, scores, rng):
    scores = scores.copy()
    scores[rng.integers(ROWS, size=10)] = [np.inf, -np.inf] * 5
    return partial(th.sweep, y, scores)


def in_batches(size, **keywords):
    def prepare(y, scores, rng):
        def accumulate():
            counts = th.Accumulator(**keywords)
            for start in range(0, ROWS, size):
                counts.update(y[start : start + size], scores[start : start + size])
            return counts.sweep()

        return accumulate

    return prepare


def plain(y, scores, rng):
    return partial(th.sweep, y, scores)


def weighted(y, scores, rng):
    return partial(th.sweep, y, scores, sample_weight=rng.uniform(0.5, 2, ROWS))


def valued(y, scores, rng):
    return partial(th.sweep, y, scores, value=rng.lognormal(4, 1.5, ROWS))


def grouped(y, scores, rng):
    return partial(th.sweep_groups, y, scores, rng.integers(20, size=ROWS))


PATHS = {
    "Boolean labels": lambda y, scores, rng: plain(y == 1, scores, rng),
    "Labels 0 and 1": plain,
    "Text labels, in a NumPy array": text_labels(np.asarray),
    "Text labels, as Python objects": text_labels(lambda labels: labels.astype(object)),
    "Text labels, in a list": text_labels(np.ndarray.tolist),
    "Text labels, in pandas": text_labels(pd.Series),
    "Text labels, in polars": text_labels(pl.Series),
    "Ten infinite scores": infinite,
    "Scores of two decimals": plain,
    "Weights": weighted,
    "Weights, on scores of two decimals": weighted,
    "An amount for each row": valued,
    "20 groups": grouped,
    "An accumulator fed 100 batches": in_batches(ROWS // 100),
    "The same, capped at 10,000 thresholds": in_batches(ROWS // 100, max_thresholds=10_000),
}


def line(name):
    y, scores, rng = make_data()
    scores = scores.round(2) if "two decimals" in name else scores
    seconds, _ = timed(PATHS[name](y, scores, rng), 5)
    sort_seconds, _ = timed(partial(np.sort, scores), 5)
    return {
        "Input": name,
        "Time": duration(seconds),
        "`np.sort` of its scores": duration(sort_seconds),
        "Cost in `np.sort`s": f"{seconds / sort_seconds:.1f}",
    }


if __name__ == "__main__":
    print_machine("numpy", "pandas", "polars")
    names = [name for name in PATHS if any(word in name for word in sys.argv[1:] or [""])]
    print_table(f"Other inputs, {ROWS:,} rows", (in_child(line, name) for name in names))
