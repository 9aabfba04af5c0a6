"""The percentile bootstrap, drawn from counts so that its cost does not grow with the rows.

Drawing rows with replacement is the same as one multinomial draw over the cells (class, cut). The
cuts are thinned to several hundred first. With sampling weights, a cell's rows are replaced by
equal rows that have the same sum and variance.

It assumes independent rows; `clusters` resamples whole clusters instead. A resample can hold only
kinds of row that were seen, so `with_unseen_rows` adds those that the data may lack.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias

import numpy as np

from thresholds.core.cuts import cuts_reaching
from thresholds.core.errors import InputError
from thresholds.core.metrics import ratio
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import listing, option

_KEEP_ALL_BELOW = 600  # So few cuts are not worth thinning.

Seed: TypeAlias = "int | np.random.Generator | None"


def generator(rng: Seed) -> "np.random.Generator":
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"{option('rng')} must be a seed of 0 or more or a NumPy Generator, "
            f"not {listing([rng])}."
        ) from None


def outline_cuts(tally: Tally, around: int | None = None) -> Array:
    """Choose several hundred cuts that trace a sweep: finest at its start and `around` a cut."""
    length = len(tally.tp)
    if length <= _KEEP_ALL_BELOW:
        return np.arange(length)

    def at_equal_steps(totals: Array, steps: int) -> Array:
        return cuts_reaching(totals, np.linspace(0, totals[-1], steps + 1)[1:])

    offsets = np.geomspace(1, length, 150).astype(np.int64) - 1
    # The cut before each step in recall keeps rare positives apart from the negatives above them.
    steps = at_equal_steps(tally.tp, 200)
    ends = np.array([tally.n_cuts - 1, length - 1])  # which differ if some rows have no score
    cuts = [offsets, steps, steps - 1, at_equal_steps(tally.fp, 100), ends]
    if around is not None:
        cuts += [around - offsets, around + offsets]
    return np.unique(np.clip(np.concatenate(cuts), 0, length - 1))


@dataclass(frozen=True, eq=False)
class Resamples:
    """Running totals with one line per resample, at the thresholds of `tally`."""

    tally: Tally
    tp: Array
    fp: Array

    def as_tally(self, line: int) -> tuple[Tally, Array]:
        """Return one resample at the cuts that it drew, and those cuts."""
        tp, fp, outline = self.tp[line], self.fp[line], self.tally
        tally = replace(outline, tp=tp, fp=fp, tp_value=None, fp_value=None)
        if outline.tp_squares is not None:
            # The rows and their squared weights follow from what one row of each cell weighs.
            totals, weights = np.diff([tp, fp], prepend=0), effective_weights(outline)
            tp_squares, fp_squares = np.cumsum(totals * weights, axis=1)
            rows = np.rint(totals / weights).astype(np.int64).sum(axis=0).cumsum()
            tally = replace(tally, rows=rows, tp_squares=tp_squares, fp_squares=fp_squares)
        is_drawn = np.diff(tp + fp, prepend=0) > 0
        is_drawn[0] |= outline.ends_unscored  # which leaves a cut even if no drawn row has a score
        drawn = np.flatnonzero(is_drawn)
        return tally.take(drawn), drawn


def effective_weights(tally: Tally) -> Array:
    """Return the weight of equal rows with the same sum and variance, for each class and cut."""
    assert tally.tp_squares is not None and tally.fp_squares is not None
    totals = np.diff([tally.tp, tally.fp], prepend=0)
    squares = np.diff([tally.tp_squares, tally.fp_squares], prepend=0)
    return np.where((totals > 0) & (squares > 0), ratio(squares, totals), 1)


def draw(tally: Tally, weights: Array, n_resamples: int, rng: "np.random.Generator") -> Resamples:
    """Draw rows with replacement, as a multinomial over the cells (class, cut).

    `weights` gives what one row of each cell weighs.
    """
    totals, weights = np.diff([tally.tp, tally.fp], prepend=0).ravel(), weights.ravel()
    filled = np.flatnonzero(totals > 0)
    sizes = totals[filled] / weights[filled]  # in rows
    cells = np.zeros((n_resamples, len(totals)), totals.dtype)
    drawn = rng.multinomial(round(sizes.sum()), sizes / sizes.sum(), n_resamples)
    cells[:, filled] = drawn * weights[filled]
    # Back from the cells to running totals, indexed by resample, class and cut.
    running = cells.reshape(n_resamples, 2, -1).cumsum(axis=2)
    return Resamples(tally, running[:, 0], running[:, 1])


def with_unseen_rows(
    drawn: Resamples, on_top: Sequence[Numbers], at_bottom: Sequence[Numbers]
) -> tuple[Array, Array]:
    """Extend the running totals by a threshold at each end, for rows that the data lacks.

    `on_top` and `at_bottom` give the positives and the negatives that each resample has there.
    """

    def extended(totals: Array, top: Numbers, bottom: Numbers) -> Array:
        longer = np.zeros((len(totals), totals.shape[1] + 2))
        longer[:, 1:-1] = totals
        longer[:, -1] = totals[:, -1] + bottom
        # A row on top is flagged at every threshold, so it adds to every total.
        return longer + np.reshape(top, (-1, 1))

    tp, fp = map(extended, (drawn.tp, drawn.fp), on_top, at_bottom)
    return tp, fp


def read_between(
    positions: Array, values: Array, x: Array, side: Literal["left", "right"], sloped: Array
) -> Array:
    """Read each resample's curve at the places `x`.

    A line of `positions` ascends, and the same line of `values` has the curve's heights there.
    A segment that is `sloped` is interpolated. Any other is a step, level with its right end.
    """
    # The point that ends the segment in which each x lies.
    after = np.array([np.searchsorted(line, x, side) for line in positions])
    after = after.clip(1, positions.shape[1] - 1)
    left, right = (np.take_along_axis(positions, index, 1) for index in (after - 1, after))
    start, end = (np.take_along_axis(values, index, 1) for index in (after - 1, after))
    on_slope = sloped[after] & (left <= x) & (x < right) & ~np.isnan(start)
    width = np.where(on_slope, right - left, 1)
    found = np.where(on_slope, start + (end - start) * (x - left) / width, end)
    return np.where(np.isnan(right), np.nan, found)


def percentiles(draws: Array, alpha: float) -> tuple[Numbers, Numbers]:
    """Return the draws that enclose the middle `1 - alpha` of each column, ignoring NaN."""
    if not len(draws):
        draws = np.full((1, *draws.shape[1:]), np.nan)
    ordered = np.sort(draws, axis=0)  # NaN sorts last
    last = np.maximum(np.count_nonzero(~np.isnan(draws), axis=0, keepdims=True) - 1, 0)
    # Of n draws, the k-th lowest has k / (n + 1) of the distribution below it on average. So each
    # end is the draw with k = (n + 1) * alpha / 2, rounded outwards, and `outside` is k - 1.
    outside = np.maximum((last + 2) * alpha / 2 - 1 + 1e-9, 0).astype(np.intp)
    low, high = (np.take_along_axis(ordered, place, 0)[0] for place in (outside, last - outside))
    return low, high
