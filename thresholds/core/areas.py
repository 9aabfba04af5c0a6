"""Single-number summaries of the running totals `tp` and `fp`: areas and losses.

Each is a weighted mean over the steps from one threshold to the next. Dividing by the sum of the
very steps that were used, and not by the last total, keeps rounding from pushing a result outside
its range: a perfect ranking scores exactly 1.
"""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator

import numpy as np

from thresholds.core.blocks import blocks
from thresholds.core.cuts import total_at
from thresholds.core.tally import Array


def roc_auc(tp: Array, fp: Array) -> float:
    """Return the chance that a positive outranks a negative, ties counting half.

    It is NaN with one class.
    """
    if not (tp[-1] > 0 and fp[-1] > 0):
        return math.nan
    return _mean_recall(tp, fp, tp[-1])


def partial_auc(tp: Array, fp: Array, max_fpr: float, standardize: bool = False) -> float:
    """Return the area under the ROC curve up to `max_fpr`, in (0, 1], or NaN with one class.

    `standardize` applies McClish's correction, which maps chance to 0.5 and perfection to 1.
    """
    if not (tp[-1] > 0 and fp[-1] > 0):
        return math.nan
    recall = _mean_recall_up_to(tp, fp, max_fpr)
    if not standardize:
        return float(recall * max_fpr)
    chance = max_fpr / 2
    return float((1 + (recall - chance) / (1 - chance)) / 2)


def average_precision(tp: Array, fp: Array, n_cuts: int | None = None) -> float:
    """Average the precision at each threshold, weighted by the recall that it adds.

    It is NaN with no positives. Totals after the first `n_cuts` add rows that no threshold flags,
    which earn nothing.
    """
    if not tp[-1] > 0:
        return math.nan
    positives, tp, fp = tp[-1], tp[:n_cuts], fp[:n_cuts]
    if not tp[-1] > 0:
        return 0.0
    first_hit = np.searchsorted(tp, 0, side="right")
    tp, fp = tp[first_hit:], fp[first_hit:]
    area = width = 0.0
    for block, before, after in _steps(tp, tp[-1]):
        gain = after - before
        precision = np.divide(tp[block], tp[block] + fp[block], dtype=np.float64)
        area += (gain * precision).sum()
        width += gain.sum()
    return float(area / width * (tp[-1] / positives))


def equal_error_rate(tp: Array, fp: Array, n_cuts: int) -> float:
    """Find where the ROC curve's straight segments cross fpr = fnr.

    It is NaN with one class, or if that takes rows beyond the first `n_cuts`, which have no score.
    """
    if not (tp[-1] > 0 and fp[-1] > 0):
        return math.nan

    def rates(cut: int) -> tuple[float, float]:
        return total_at(fp, cut) / fp[-1], 1 - total_at(tp, cut) / tp[-1]

    def has_crossed(cut: int) -> bool:
        fpr, fnr = rates(cut)
        return fpr >= fnr

    after = bisect_left(range(n_cuts), True, key=has_crossed)
    if after == n_cuts:
        return math.nan
    (fpr, fnr), (next_fpr, next_fnr) = rates(after - 1), rates(after)
    return float(fpr + (next_fpr - fpr) * (fnr - fpr) / (fnr - fpr + next_fpr - next_fnr))


def log_loss(thresholds: Array, tp: Array, fp: Array) -> float:
    """Return the mean negative log likelihood, or NaN unless the scores lie in [0, 1].

    As in scikit-learn, scores are kept one machine epsilon of their own type away from 0 and 1.
    """
    epsilon = float(np.finfo(thresholds.dtype if thresholds.dtype.kind == "f" else float).eps)

    def losses(scores: Array) -> tuple[Array, Array]:
        scores = scores.clip(epsilon, 1 - epsilon)
        return -np.log(scores), -np.log1p(-scores)

    return _mean_loss(thresholds, tp, fp, losses)


def brier(thresholds: Array, tp: Array, fp: Array) -> float:
    """Return the mean squared gap between score and label, or NaN for scores outside [0, 1]."""
    return _mean_loss(thresholds, tp, fp, lambda scores: ((1 - scores) ** 2, scores**2))


def _unit(total: float) -> float:
    """Return a power of two that brings `total` near 1, to keep products in range unrounded."""
    return math.ldexp(1, min(-math.frexp(total)[1], 1000))


def _steps(totals: Array, whole: float) -> Iterator[tuple[slice, Array, Array]]:
    """Yield each block's totals before and after each threshold, scaled by `_unit(whole)`."""
    unit = _unit(whole)
    for block in blocks(len(totals)):
        scaled = np.empty(block.stop - block.start + 1)
        scaled[0] = totals[block.start - 1] if block.start else 0
        scaled[1:] = totals[block]
        scaled *= unit
        yield block, scaled[:-1], scaled[1:]


def _mean_recall(tp: Array, fp: Array, positives: float) -> float:
    """Return the mean height of the ROC curve from the origin to the last of these points."""
    # The trapezoid rule, with every height doubled, for the areas under the curve and over it.
    top = 2 * (float(positives) * _unit(positives))
    under = over = 0.0
    for (_, low, high), (_, left, right) in zip(
        _steps(tp, positives), _steps(fp, fp[-1]), strict=True
    ):
        width, height = right - left, low + high
        under += (width * height).sum()
        over += (width * (top - height)).sum()
    return float(under / (under + over))


def _mean_recall_up_to(tp: Array, fp: Array, max_fpr: float) -> float:
    """Return the mean height of the ROC curve over false positive rates from 0 to `max_fpr`."""
    positives, negatives = float(tp[-1]), float(fp[-1])
    inside = bisect_left(fp, max_fpr, key=lambda total: float(total) / negatives)
    left = float(fp[inside - 1]) / negatives if inside else 0.0
    low = float(tp[inside - 1]) / positives if inside else 0.0
    right, high = float(fp[inside]) / negatives, float(tp[inside]) / positives
    # The limit cuts one segment of the curve. The points before it are a curve of their own.
    cut_height = low + (high - low) * ((max_fpr - left) / (right - left)) / 2
    earlier_height = _mean_recall(tp[:inside], fp[:inside], positives) if left else 0.0
    return cut_height + (earlier_height - cut_height) * (left / max_fpr)


def _mean_loss(
    thresholds: Array, tp: Array, fp: Array, losses: Callable[[Array], tuple[Array, Array]]
) -> float:
    """Return the mean loss of a row. `losses` gives what scores cost a positive and a negative."""
    if not (0 <= thresholds[0] <= 1 and 0 <= thresholds[-1] <= 1):
        return math.nan
    whole = max(tp[-1], fp[-1])
    total = weight = 0.0
    for (block, tp_before, tp_after), (_, fp_before, fp_after) in zip(
        _steps(tp, whole), _steps(fp, whole), strict=True
    ):
        if_positive, if_negative = losses(thresholds[block].astype(np.float64))
        positives, negatives = tp_after - tp_before, fp_after - fp_before
        total += (positives * if_positive + negatives * if_negative).sum()
        weight += (positives + negatives).sum()
    return float(total / weight)
