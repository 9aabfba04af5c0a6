"""The certified search: rows of a sweep whose true rates all meet their limits.

docs/confidence.md gives the argument. In short, tests are walked from strict to loose and a walk
stops at its first failure, so only the first bad threshold that it meets can mislead it.
"""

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
# Each walk's share of the error budget. Small samples need theirs most, so early walks get more.
_FIRST_SHARES = (0.15, 0.35, 0.22)
_LATER_DECAY = 0.6
_SECOND_START = 10.0  # as rows x floor x (1 - floor): the variance of the number of hits
_START_GROWTH = 2.5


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

    for start, end in zip(starts, [*starts[1:], len(curve)], strict=True):
        budget += alpha * shares[start]
        stop = _first_exception(all_pass, start, end)
        passed.append((start, stop))
        if stop < end:
            budget = 0.0
    return passed


def _starting_rows(curve: Curve, floor: float, alpha: float) -> dict[int, float]:
    """Where walks start, with their shares of the budget. Which rows are positive plays no part."""
    whole = Sample.of(curve, len(curve) - 1).trial("precision")
    floor_in_rows = float(times_odds(floor, whole.misses.unit / whole.hits.unit))
    n_rows = curve._rows_flagged(-1)
    reachable = [(rows, share) for rows, share in _ladder(floor_in_rows, alpha) if rows <= n_rows]
    total = sum(share for _, share in reachable)
    shares: dict[int, float] = {}
    for rows, share in reachable:
        row = bisect_left(range(len(curve)), rows, key=curve._rows_flagged)
        shares[row] = shares.get(row, 0.0) + share / total
    return shares or {len(curve) - 1: 1.0}


@lru_cache(maxsize=64)
def _ladder(floor: float, alpha: float) -> list[tuple[float, float]]:
    """Geometrically spaced numbers of flagged rows, each with a share of the budget."""
    if not 0 < floor < 1:
        return [(1, 1.0)]
    later = _LATER_DECAY ** np.arange(18)
    shares = np.concatenate([_FIRST_SHARES, later / later.sum() * (1 - sum(_FIRST_SHARES))])
    # A start is the first count at which some number of misses passes: the easiest test nearby.
    spread = _SECOND_START * _START_GROWTH ** np.arange(len(shares) - 1)
    misses = np.floor(spread / floor - 2 * np.sqrt(spread))
    rows = rows_to_pass(np.concatenate([[0], misses]), floor, alpha * shares)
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
