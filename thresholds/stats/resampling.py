"""Bootstrap resamples drawn from counts, so that their cost does not grow with the rows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.tally import Array, Tally
from thresholds.core.text import listing, option

_KEEP_ALL_BELOW = 600


def generator(rng: Any) -> np.random.Generator:
    try:
        return np.random.default_rng(rng)
    except (TypeError, ValueError):
        raise InputError(
            f"{option('rng')} must be a seed of 0 or more or a NumPy Generator, "
            f"not {listing([rng])}."
        ) from None


def outline_rows(tally: Tally, around: int | None = None) -> Array:
    """Several hundred rows that trace a sweep: finest at the strict end and `around` a row."""
    length = len(tally.tp)
    if length <= _KEEP_ALL_BELOW:
        return np.arange(length)

    def at_equal_steps(totals: Array, steps: int) -> Array:
        marks = np.linspace(0, totals[-1], steps + 1)[1:]
        return np.searchsorted(
            totals, np.ceil(marks).astype(totals.dtype) if totals.dtype.kind == "i" else marks
        )

    offsets = np.geomspace(1, length, 150).astype(np.int64) - 1
    # The row before each step in recall keeps rare positives apart from the negatives above them.
    steps = at_equal_steps(tally.tp, 200)
    rows = [offsets, steps, steps - 1, at_equal_steps(tally.fp, 100), np.array([length - 1])]
    if around is not None:
        rows += [around - offsets, around + offsets]
    return np.unique(np.clip(np.concatenate(rows), 0, length - 1))


@dataclass(frozen=True, eq=False)
class Resamples:
    """Running totals with one line per resample, at the thresholds of `tally`."""

    tally: Tally
    tp: Array
    fp: Array


def resample(tally: Tally, n_resamples: int, rng: np.random.Generator) -> Resamples:
    """Draw rows with replacement, as a multinomial over the cells (threshold, class).

    Under sampling weights a cell stands for equal rows with the same sum and variance.
    """
    totals = np.diff([tally.tp, tally.fp], prepend=0).ravel()
    weights = np.ones(len(totals), totals.dtype)
    if tally.tp_squares is not None and tally.fp_squares is not None:
        squares = np.diff([tally.tp_squares, tally.fp_squares], prepend=0).ravel()
        np.divide(squares, totals, out=weights, where=(totals > 0) & (squares > 0))
    filled = np.flatnonzero(totals > 0)
    sizes = totals[filled] / weights[filled]
    cells = np.zeros((n_resamples, len(totals)), totals.dtype)
    drawn = rng.multinomial(round(sizes.sum()), sizes / sizes.sum(), n_resamples)
    cells[:, filled] = drawn * weights[filled]
    running = cells.reshape(n_resamples, 2, -1).cumsum(axis=2)
    return Resamples(tally, running[:, 0], running[:, 1])


def percentiles(draws: Array, alpha: float, method: Any = "linear") -> tuple[Any, Any]:
    """The middle `1 - alpha` of each column of draws, leaving out the undefined ones."""
    undefined = np.isnan(draws)
    never = undefined.all(axis=0)
    quantile = np.nanquantile if undefined.any() else np.quantile
    ends = quantile(np.where(never, 0, draws), [alpha / 2, 1 - alpha / 2], axis=0, method=method)
    low, high = np.where(never, np.nan, ends)
    return low, high
