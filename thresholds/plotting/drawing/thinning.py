"""The few thousand rows of a sweep that look the same as all of them."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np

from thresholds.core.curve import Curve
from thresholds.core.metrics import Matrices
from thresholds.core.tally import Array

RESOLUTION = 600  # slices of each axis: about one for each pixel


def counts_at(curve: Curve, rows: Any) -> Matrices:
    """Metrics at some rows, without computing and keeping them for all."""
    return Matrices(curve.tp[rows], curve.fp[rows], curve.n_positives, curve.n_negatives)


def rows_reaching(totals: Array, shares: Array) -> Array:
    """The first row at which a running total reaches each share of its last value."""
    wanted = shares * totals[-1]
    if totals.dtype.kind != "f":
        wanted = np.ceil(wanted)
    # Keys of the totals' own type spare NumPy a converted copy of them.
    return np.searchsorted(totals, wanted.astype(totals.dtype)).clip(max=len(totals) - 1)


def spread_rows(curve: Curve, resolution: int) -> Array:
    """Rows evenly spread through each class, and closer at its ends, where log axes look."""
    tails = np.geomspace(1e-8, 0.1, resolution // 3)
    shares = np.concatenate([np.linspace(0, 1, resolution), tails, 1 - tails])
    ends = [0, len(curve) - 1]
    return np.unique(np.r_[ends, rows_reaching(curve.tp, shares), rows_reaching(curve.fp, shares)])


def visible_rows(
    curve: Curve,
    height: Callable[[slice], Array] | None = None,
    breaks: Array | None = None,
) -> Array:
    """The first and last row of each slice, and those where `height` peaks and dips within it.

    `breaks` are more rows at which to slice, for an axis other than the counts.
    """
    if len(curve) <= 4 * RESOLUTION:
        return np.arange(len(curve))
    edges = spread_rows(curve, RESOLUTION)
    if breaks is not None:
        edges = np.union1d(edges, breaks.clip(0, len(curve) - 1))
    extremes = []
    if height is not None:
        for start, stop in pairwise(edges.tolist()):
            if stop - start > 2:
                values = height(slice(start, stop))
                extremes += [start + values.argmin(), start + values.argmax()]
    return np.unique(np.r_[edges, edges[1:] - 1, np.array(extremes, int)])
