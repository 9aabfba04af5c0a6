"""Choose the few thousand cuts of a sweep that look the same as all of them."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from thresholds.core.cuts import cuts_reaching
from thresholds.core.metrics import Counts
from thresholds.core.tally import Array
from thresholds.decide.context import Context

FEW = 12  # so few thresholds are each shown by their own value
RESOLUTION = 600  # slices of each axis: about one for each pixel


def cuts_at_shares(totals: Array, shares: Array) -> Array:
    """Find the first cut at which a running total reaches each share of its last value."""
    return cuts_reaching(totals, shares * totals[-1]).clip(max=len(totals) - 1)


def spread_cuts(context: Context, resolution: int) -> Array:
    """Spread cuts evenly through each class, and closer at its ends, where log axes look."""
    tails = np.geomspace(1e-8, 0.1, resolution // 3)
    shares = np.concatenate([np.linspace(0, 1, resolution), tails, 1 - tails])
    ends = [0, len(context) - 1]
    return np.unique(
        np.r_[ends, cuts_at_shares(context.tp, shares), cuts_at_shares(context.fp, shares)]
    )


def visible_cuts(
    context: Context, height: Callable[[Counts], Array] | None = None, breaks: Array | None = None
) -> Array:
    """Keep the first and last cut of each slice, and those where `height` peaks and dips in it.

    `breaks` are more cuts at which to slice, for an axis other than the counts.
    """
    if len(context) <= 4 * RESOLUTION:
        return np.arange(len(context))
    edges = spread_cuts(context, RESOLUTION)
    if breaks is not None:
        edges = np.union1d(edges, breaks.clip(0, len(context) - 1))
    extremes = []
    if height is not None:
        for start, stop in pairwise(edges.tolist()):
            if stop - start > 2:
                values = height(context.counts_at(slice(start, stop)))
                extremes += [start + values.argmin(), start + values.argmax()]
    return np.unique(np.r_[edges, edges[1:] - 1, np.array(extremes, int)])
