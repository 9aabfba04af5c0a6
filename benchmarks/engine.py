"""Time `th.sweep`, validation included, beside its peers, and check that the answers agree.

    python benchmarks/engine.py [TABLE ...] [--rows N] [--repeats N]

Every tool gets the same int64 labels and scores and is timed by its best of the same number of
calls. rapidstats and `th.sweep` compute on every core, and scikit-learn on one.
"""

import argparse
import os
from collections.abc import Iterator
from functools import partial
from unittest.mock import patch

import numpy as np
import rapidstats
import scors
from harness import duration, in_child, peak_memory, print_machine, print_table, ratio, timed
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

import thresholds as th

SCORES = {
    "probabilities": lambda logits: 1 / (1 + np.exp(-logits)),
    "logits": lambda logits: logits,
    "two decimals": lambda logits: (1 / (1 + np.exp(-logits))).round(2),
}
AVX_512 = "X86_V4 AVX512_ICL AVX512_SPR"
Table = Iterator[dict[str, str]]


def make_data(rows, kind="probabilities", dtype="float64", prevalence=0.05, weighted=False):
    rng = np.random.default_rng(0)
    y = (rng.random(rows) < prevalence).astype(np.int64)
    score = SCORES[kind](rng.normal(2 * y - 1)).astype(dtype)
    return y, score, rng.uniform(0.5, 2, rows) if weighted else None


def describe(kind, dtype, prevalence):
    return f"{dtype} {kind}, {prevalence:.0%} positive"


def sweep(y, score, weight):
    return th.sweep(y, score, sample_weight=weight)


def scikit_learn_counts(y, score, weight):
    _, fp, _, tp, thresholds = metrics.confusion_matrix_at_thresholds(
        y, score, sample_weight=weight
    )
    return thresholds, tp, fp


def rapidstats_counts(y, score, weight):
    return rapidstats.metrics.confusion_matrix_at_thresholds(
        y, score, metrics=["tp", "fp"], sample_weight=weight
    )


def columns_of(frame):
    """The thresholds, tp and fp in the long table that rapidstats returns."""
    tp, fp = (frame.filter(metric=m).sort("threshold", descending=True) for m in ("tp", "fp"))
    return tp["threshold"].to_numpy(), tp["value"].to_numpy(), fp["value"].to_numpy()


def check_counts(ours, theirs, *, exact):
    thresholds, tp, fp = theirs
    assert_array_equal(ours.thresholds, thresholds)
    for found, expected in ((ours.tp, tp), (ours.fp, fp)):
        assert_allclose(found, expected, rtol=0, atol=0 if exact else 1e-10 * expected[-1])


def race(data, repeats):
    """One row of a table: the counts at every threshold from each tool."""
    _, score, weight = data
    seconds, ours = timed(partial(sweep, *data), repeats)
    scikit_seconds, theirs = timed(partial(scikit_learn_counts, *data), repeats)
    check_counts(ours, theirs, exact=weight is None)
    rapid_seconds, frame = timed(partial(rapidstats_counts, *data), repeats)
    check_counts(ours, columns_of(frame), exact=weight is None)
    sort_seconds, _ = timed(partial(np.sort, score), repeats)
    return {
        "`th.sweep`": duration(seconds),
        "scikit-learn": f"{duration(scikit_seconds)} ({ratio(scikit_seconds, seconds)})",
        "rapidstats": f"{duration(rapid_seconds)} ({ratio(rapid_seconds, seconds)})",
        "Cost in `np.sort`s": f"{seconds / sort_seconds:.1f}",
    }


def counts(rows, repeats) -> Table:
    """Counts at every threshold, {rows:,} rows"""
    for case in [
        ("probabilities", "float64", 0.05),
        ("probabilities", "float64", 0.5),
        ("logits", "float64", 0.05),
        ("logits", "float64", 0.5),
        ("probabilities", "float32", 0.05),
        ("logits", "float32", 0.5),
        ("two decimals", "float64", 0.05),
        ("two decimals", "float32", 0.5),
    ]:
        yield {"Scores": describe(*case), **race(make_data(rows, *case), repeats)}


def weighted(rows, repeats) -> Table:
    """Weighted counts, {rows:,} rows"""
    for case in [("logits", "float64", 0.5), ("two decimals", "float64", 0.05)]:
        yield {"Scores": describe(*case), **race(make_data(rows, *case, weighted=True), repeats)}


def our_areas(y, score):
    result = th.sweep(y, score)
    return result.roc_auc, result.average_precision


def scikit_learn_areas(y, score):
    return metrics.roc_auc_score(y, score), metrics.average_precision_score(y, score)


def scors_areas(y, score):
    labels = y.astype(np.uint8)
    return scors.roc_auc(labels, score), scors.average_precision(labels, score)


def areas(rows, repeats) -> Table:
    """ROC AUC and average precision from raw arrays, {rows:,} rows"""
    for case in [("probabilities", "float64", 0.05), ("logits", "float32", 0.5)]:
        y, score, _ = make_data(rows, *case)
        seconds, ours = timed(partial(our_areas, y, score), repeats)
        row = {"Scores": describe(*case), "`th.sweep`": duration(seconds)}
        for name, peer in (("scikit-learn", scikit_learn_areas), ("scors", scors_areas)):
            peer_seconds, theirs = timed(partial(peer, y, score), repeats)
            assert_allclose(ours, theirs, rtol=1e-6, err_msg=name)
            row[name] = f"{duration(peer_seconds)} ({ratio(peer_seconds, seconds)})"
        yield row


def time_beside_sort(prepare, repeats):
    data = prepare()
    return [timed(work, repeats)[0] for work in (partial(sweep, *data), partial(np.sort, data[1]))]


def scaling(rows, repeats) -> Table:
    """Time, and peak memory beyond the input"""
    sizes = [(rows // 10, False), (rows, False), (rows * 10, False), (rows, True)]
    for size, with_weights in sizes:
        prepare = partial(make_data, size, weighted=with_weights)
        seconds, sort_seconds = in_child(time_beside_sort, prepare, repeats)
        yield {
            "Rows": f"{size:,}" + (", weighted" if with_weights else ""),
            "`th.sweep`": duration(seconds),
            "Nanoseconds a row": f"{seconds / size * 1e9:.0f}",
            "Cost in `np.sort`s": f"{seconds / sort_seconds:.1f}",
            "Bytes a row": f"{peak_memory(sweep, prepare) / size:.0f}",
        }


def time_beside_scikit_learn(rows, repeats):
    data = make_data(rows)
    return [timed(partial(work, *data), repeats)[0] for work in (sweep, scikit_learn_counts)]


def threads(rows, repeats) -> Table:
    """Threads and NumPy's sorts, {rows:,} float64 probabilities"""
    for sort, disabled in [("This processor's best", ""), ("AVX2", AVX_512)]:
        for n_threads in sorted({1, os.cpu_count()}):
            settings = {"NPY_DISABLE_CPU_FEATURES": disabled, "OMP_NUM_THREADS": str(n_threads)}
            with patch.dict(os.environ, settings):
                ours, theirs = in_child(time_beside_scikit_learn, rows, repeats)
            yield {
                "Sort": sort,
                "Threads": str(n_threads),
                "`th.sweep`": duration(ours),
                "scikit-learn": f"{duration(theirs)} ({ratio(theirs, ours)})",
            }


def small(_rows, repeats) -> Table:
    """Counts at every threshold, 1,000 rows"""
    for name, with_weights in (("none", False), ("given", True)):
        yield {"Weights": name, **race(make_data(1000, weighted=with_weights), 100 * repeats)}


def main():
    tables = {table.__name__: table for table in (counts, weighted, areas, scaling, threads, small)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("tables", nargs="*", metavar="TABLE", help=", ".join(tables))
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.tables) - set(tables):
        parser.error(f"no table named {unknown.pop()}; choose from {', '.join(tables)}")
    print_machine("numpy", "scikit-learn", "rapidstats", "scors")
    for name in options.tables or tables:
        title = tables[name].__doc__.format(rows=options.rows)
        print_table(title, tables[name](options.rows, options.repeats))


if __name__ == "__main__":
    main()
