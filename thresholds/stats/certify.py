"""The certified search: rows of a sweep whose true rates all meet their limits.

docs/confidence.md gives the argument. In short, tests are walked from strict to loose and a walk
stops at its first failure, so only the first bad threshold that it meets can mislead it.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np

from thresholds.core.curve import Curve
from thresholds.core.tally import Array
from thresholds.stats.binomial import Trial, rows_to_pass, times_odds
from thresholds.stats.sample import Sample

Limits = Mapping[str, float]  # metric -> its floor, or for "fpr" its ceiling
HoldsThroughout = Callable[[Array, Array], Array]

_BLOCKS = 64
# Three main starts hold most of the error budget. Two lie where the number of hits at the floor has
# these variances (about 60 and 190 rows at a floor of 0.9), and the third grows with the sample.
# The rest is spread over a ladder of starts, for curves that clear the floor only somewhere else.
# benchmarks/certified.py measures the choice, which affects power and never validity.
_MAIN_VARIANCES = (5.5, 17.0)
_MAIN_SHARE_OF_ROWS = 0.14
_LATEST_MAIN_START = 0.2  # as a share of the rows
_MAIN_SHARES = (0.32, 0.33, 0.22)
_RUNGS_PER_DOUBLING = 3
# Rungs among the first main starts, or past half of the rows, are seldom needed and get less.
_FIRST_FULL_RUNG = 25.0  # as a variance
_MINOR_RUNG = 0.15


def as_floor(sample: Sample, metric: str, limit: float) -> tuple[Trial, float]:
    """A limit in the one form that tests take: a rate that must be at least so much."""
    trial = sample.trial(metric)
    return (trial.reversed(), 1 - limit) if metric == "fpr" else (trial, limit)


def pvalue_to_pass(sample: Sample, limits: Limits) -> Any:
    """Small when the sample shows that every limit is met."""
    pvalues = []
    for trial, floor in (as_floor(sample, *item) for item in limits.items()):
        # Any rate that is defined meets a floor of zero.
        pvalues.append(trial.pvalue(floor) if floor else np.isnan(trial.rate) * 1.0)
    return np.max(pvalues, axis=0)


def pvalue_to_fail(sample: Sample, limits: Limits) -> Any:
    """Small when the sample shows that some limit is missed."""
    floors = (as_floor(sample, *item) for item in limits.items())
    return np.min([trial.reversed().pvalue(1 - floor) for trial, floor in floors], axis=0)


def certified_rows(curve: Curve, limits: Limits, alpha: float) -> Array:
    """A mask of rows. The chance that any of them truly misses a limit is at most `alpha`."""
    certified = np.zeros(len(curve), bool)
    worsening = {metric: limit for metric, limit in limits.items() if metric != "recall"}
    if worsening and "recall" in limits:
        alpha /= 2  # one threshold can be too loose or too strict, and each gets half
    if worsening:
        for start, stop in _walks(curve, worsening, alpha):
            certified[start:stop] = True
    else:
        certified[:] = True
    if "recall" in limits:
        recall = {"recall": limits["recall"]}

        def is_proved(row: int) -> bool:
            return bool(pvalue_to_pass(Sample.of(curve, row), recall) <= alpha)

        certified[: bisect_left(range(len(curve)), True, key=is_proved)] = False
    return certified


def rules_out(curve: Curve, limits: Limits, alpha: float, start: int, stop: int) -> bool:
    """Whether each row from `start` to `stop` is shown to miss some limit."""

    def all_fail(first: Array, last: Array) -> Array:
        return pvalue_to_fail(Sample.of(curve, last, fp_rows=first), limits) <= alpha

    return _first_exception(all_fail, start, stop) == stop


def _walks(curve: Curve, limits: Limits, alpha: float) -> list[tuple[int, int]]:
    """The ranges of rows that pass. A walk that reaches the next start hands on its budget."""
    shares = (
        _starting_rows(curve, limits["precision"], alpha) if "precision" in limits else {0: 1.0}
    )
    starts = sorted(shares)
    passed, budget = [], 0.0

    def all_pass(first: Array, last: Array) -> Array:
        return pvalue_to_pass(Sample.of(curve, first, fp_rows=last), limits) <= budget

    pvalues = pvalue_to_pass(Sample.of(curve, np.array(starts)), limits)
    for start, end, pvalue in zip(starts, [*starts[1:], len(curve)], pvalues, strict=True):
        budget += alpha * shares[start]
        stop = _first_exception(all_pass, start, end) if pvalue <= budget else start
        passed.append((start, stop))
        if stop < end:
            budget = 0.0
    return passed


def _starting_rows(curve: Curve, floor: float, alpha: float) -> dict[int, float]:
    """Where walks start, with their shares of the budget. Which rows are positive plays no part."""
    whole = Sample.of(curve, len(curve) - 1).trial("precision")
    floor_in_rows = float(times_odds(floor, whole.misses.unit / whole.hits.unit))
    if not 0 < floor_in_rows < 1:
        return {0: 1.0}
    shares: dict[int, float] = {}
    for rows, share in _ladder(floor_in_rows, alpha, curve._rows_flagged(-1)):
        row = _nearest_row(curve, rows, fewest=math.log(alpha * share, floor_in_rows))
        shares[row] = shares.get(row, 0.0) + share
    return shares


def _nearest_row(curve: Curve, rows: float, fewest: float) -> int:
    """The row that flags the nearest number to `rows` by ratio, among those with enough to pass."""
    row = bisect_left(range(len(curve) - 1), rows, key=curve._rows_flagged)
    before = curve._rows_flagged(row - 1) if row else 0
    return row - 1 if before >= fewest and before * curve._rows_flagged(row) > rows**2 else row


@lru_cache(maxsize=4096)  # many groups have the same number of rows
def _ladder(floor: float, alpha: float, n_rows: int) -> list[tuple[float, float]]:
    """Numbers of flagged rows at which to start, with shares of the budget that sum to 1."""
    variance = floor * (1 - floor)
    main = [*(wanted / variance for wanted in _MAIN_VARIANCES), _MAIN_SHARE_OF_ROWS * n_rows]
    fewest = min(max(1.0, math.log(alpha, floor)), n_rows)
    n_rungs = 1 + int(_RUNGS_PER_DOUBLING * math.log2(n_rows / fewest))
    rungs = np.geomspace(fewest, n_rows, n_rungs)
    rows = np.concatenate([np.minimum(main, _LATEST_MAIN_START * n_rows), rungs])
    weights = np.where((rungs * variance > _FIRST_FULL_RUNG) & (rungs < n_rows / 2), 1, _MINOR_RUNG)
    shares = np.concatenate([_MAIN_SHARES, weights / weights.sum() * (1 - sum(_MAIN_SHARES))])
    # Each moves to the first count at which some number of misses passes: the easiest test nearby.
    allowed = np.floor(rows * (1 - floor) - 2 * np.sqrt(rows * variance)).clip(min=0)
    misses, start = np.unique(allowed, return_inverse=True)
    shares = np.bincount(start, shares)
    rows = rows_to_pass(misses, floor, alpha * shares)
    return list(zip(rows.tolist(), shares.tolist(), strict=True))


def _first_exception(holds: HoldsThroughout, start: int, stop: int) -> int:
    """The first row at which a test does not hold, or `stop`.

    `holds(first, last)` tests the least favourable counts of each block of rows, so a block that
    passes needs no look inside, and millions of rows cost a few hundred tests.
    """
    if start >= stop:
        return stop
    step = -(-(stop - start) // _BLOCKS)
    firsts = np.arange(start, stop, step)
    lasts = np.minimum(firsts + step, stop) - 1
    for block in np.flatnonzero(~holds(firsts, lasts)):
        first, end = int(firsts[block]), int(lasts[block]) + 1
        found = first if end - first == 1 else _first_exception(holds, first, end)
        if found < end:
            return found
    return stop
