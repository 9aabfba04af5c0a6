"""The exact running totals at every distinct score."""

import numpy as np

from thresholds.core.tally import Array, Tally


def count(
    positive: Array,
    scores: Array,
    weights: Array | None = None,
    *,
    lower_is_positive: bool = False,
    squares: bool = False,
) -> Tally:
    """Total the positives and negatives flagged at each distinct score, strictest first."""
    thresholds, row_index = rank(scores, lower_is_positive=lower_is_positive)

    def running(chosen: Array, values: Array | None) -> Array:
        amounts = None if values is None else values[chosen]
        totals = np.bincount(row_index[chosen], amounts, len(thresholds))
        return totals.cumsum(dtype=np.int64 if values is None else np.float64)

    tp, fp = running(positive, weights), running(~positive, weights)
    if weights is None:
        return Tally(thresholds, tp, fp)
    rows = np.bincount(row_index).cumsum()
    if not squares:
        return Tally(thresholds, tp, fp, rows)
    return Tally(
        thresholds, tp, fp, rows, running(positive, weights**2), running(~positive, weights**2)
    )


def rank(scores: Array, *, lower_is_positive: bool = False) -> tuple[Array, Array]:
    """The distinct scores, strictest first, and each row's place among them."""
    thresholds, row_index = np.unique(scores + 0, return_inverse=True)
    if lower_is_positive:
        return thresholds, row_index
    return thresholds[::-1].copy(), len(thresholds) - 1 - row_index
