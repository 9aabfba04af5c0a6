"""A tally that keeps only some of the thresholds, and what can be said of those in between."""

import math
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thresholds.core import areas, cuts
from thresholds.core.binning.bins import Bins
from thresholds.core.errors import InputError
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.core.text import on_command_line, option

# Far more than the rounding of a sum of areas, and far less than anyone reads.
_ROUNDING = 1e-12


@dataclass(frozen=True, eq=False, kw_only=True)
class CoarseTally(Tally):
    """Each cut adds a range of scores, from `strictest` to its threshold, in an unknown order."""

    strictest: Array

    def take(self, indices: Array | slice) -> Self:
        firsts = np.concatenate([[0], np.arange(len(self.tp))[indices][:-1] + 1])
        return replace(super().take(indices), strictest=self.strictest[firsts])

    @property
    def hides_thresholds(self) -> Array:
        """A mask of the cuts that may add more than one distinct score."""
        rows = self.tp + self.fp if self.rows is None else self.rows
        hides = (self.strictest != self.thresholds) & (np.diff(rows, prepend=0) > 1)
        hides[self.n_cuts :] = False
        return hides


def tally_of(bins: Bins, lower_is_positive: bool, shared: Bins | None = None) -> Tally:
    """Return running totals over one group's bins. It is exact if each bin holds a single score.

    The thresholds come from `shared`, the bins of all groups together, so that a threshold of one
    group never falls inside a bin of another.
    """
    outer = bins if shared is None else shared.take(shared.low.searchsorted(bins.low, "right") - 1)
    step = 1 if lower_is_positive else -1
    thresholds, strictest = (outer.high, bins.low) if lower_is_positive else (outer.low, bins.high)
    sums: dict[str, Numbers] = {name: each[::step].cumsum() for name, each in bins.sums.items()}
    if "heaviest" in sums:
        sums["heaviest"] = bins.sums["heaviest"][::step]
    tp, fp = (sums.pop(name).astype(np.int64) for name in ("positive_rows", "negative_rows"))
    if "tp" in sums:  # The rows have weights, which `tp` and `fp` already total.
        sums["rows"] = tp + fp
    else:
        sums["tp"], sums["fp"] = tp, fp
    sums["positive_rows"] = int(tp[-1])
    if np.array_equal(thresholds, strictest):
        return Tally(thresholds[::step].copy(), **sums)
    return CoarseTally(thresholds[::step].copy(), strictest=strictest[::step].copy(), **sums)


def scores_around(tally: Tally, cut: int) -> tuple[Array, int]:
    """Return the true scores on each side of a cut, strictest first, and its place among them."""
    if not isinstance(tally, CoarseTally):
        return tally.thresholds, cut
    if cut < 0:
        return tally.strictest[:1], cut
    return np.concatenate([tally.thresholds[cut : cut + 1], tally.strictest[cut + 1 : cut + 2]]), 0


def require_counts_at(
    tally: Tally, threshold: cuts.Threshold, cut: int, lower_is_positive: bool
) -> None:
    """Refuse a threshold that may flag some of the next cut's scores as well as those of `cut`."""
    if not isinstance(tally, CoarseTally) or cut + 1 == len(tally.tp):
        return
    if not cuts.flags(tally.strictest[cut + 1], threshold, lower_is_positive):
        return
    nearest = " or ".join(map(repr, tally.thresholds[max(cut, 0) : cut + 2].tolist()))
    remedy = f"leave out {option('max_thresholds')}"
    if not on_command_line():
        remedy = f"sweep again with keep_thresholds=[{threshold}]"
    raise InputError(
        f"This sweep is coarse, and has no counts at {threshold}. "
        f"Use a threshold that it kept, such as {nearest}, or {remedy}."
    )


def roc_auc_bounds(tally: CoarseTally) -> tuple[float, float]:
    """Return ROC AUC if each range held its positives last, and if it held them first."""
    middle = areas.roc_auc(tally.tp, tally.fp)
    if math.isnan(middle):
        return middle, middle
    positives, negatives = (np.diff(side / side[-1], prepend=0) for side in (tally.tp, tally.fp))
    # `middle` takes the pairs within a range as ties, so each may be off by a half.
    margin = float((positives * negatives)[tally.hides_thresholds].sum()) / 2
    return _outward(middle - margin, middle + margin)


def average_precision_bounds(tally: CoarseTally, tp: Array, fp: Array) -> tuple[float, float]:
    """Bound average precision, for any order and any ties within the ranges.

    At best, a range's positives tie above its negatives. At worst they come after them in steps
    too small to see, which makes the sum of their precisions an integral. `tp` and `fp` may be
    projected.
    """
    tied = areas.average_precision(tp, fp, tally.n_cuts)
    if math.isnan(tied):
        return tied, tied
    tp, fp = tp / tp[-1], fp / tp[-1]
    tp_before, fp_before = (np.concatenate([[0], side[:-1]]) for side in (tp, fp))
    unsure = tally.hides_thresholds & (tp > tp_before)
    tp, fp, tp_before, fp_before = (side[unsure] for side in (tp, fp, tp_before, fp_before))
    gain = tp - tp_before
    as_tied = gain * tp / (tp + fp)
    best = gain * tp / (tp + fp_before)
    worst = gain - fp * np.log1p(gain / np.where(fp > 0, tp_before + fp, 1))
    return _outward(tied + float((worst - as_tied).sum()), tied + float((best - as_tied).sum()))


def _outward(low: float, high: float) -> tuple[float, float]:
    return max(0.0, low - _ROUNDING), min(1.0, high + _ROUNDING)
