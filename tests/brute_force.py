"""A slow, obvious reference in exact arithmetic. It shares no code with the package."""

import math
from fractions import Fraction


def counts(point):
    return point.tp, point.fp, point.fn, point.tn


def matrix(y, scores, threshold, weights=None, lower=False):
    cells = {"tp": 0, "fp": 0, "fn": 0, "tn": 0}
    for label, score, weight in zip(y, scores, weights or [1] * len(y), strict=True):
        flagged = score <= threshold if lower else score >= threshold
        cells[("tp" if label else "fp") if flagged else ("fn" if label else "tn")] += weight
    return tuple(cells.values())


def table(y, scores, weights=None, lower=False):
    present = {s for s, w in zip(scores, weights or [1] * len(y), strict=True) if w}
    return [(t, matrix(y, scores, t, weights, lower)) for t in sorted(present, reverse=not lower)]


def metrics(tp, fp, fn, tn):
    """Each metric as a Fraction, or None where it is undefined. MCC is its signed square."""

    def over(part, whole):
        return Fraction(part) / whole if whole else None

    def quotient(top, bottom):
        if top is None or bottom is None:
            return None
        return math.inf if top and not bottom else over(top, bottom)

    size, covariance = tp + fp + fn + tn, tp * tn - fp * fn
    by_chance = (tp + fp) * (tp + fn) + (tn + fn) * (tn + fp)
    return {
        "precision": over(tp, tp + fp),
        "recall": over(tp, tp + fn),
        "fpr": over(fp, fp + tn),
        "specificity": over(tn, fp + tn),
        "fnr": over(fn, tp + fn),
        "npv": over(tn, tn + fn),
        "accuracy": over(tp + tn, size),
        "balanced_accuracy": over(tp * (fp + tn) + tn * (tp + fn), 2 * (tp + fn) * (fp + tn)),
        "f1": over(2 * tp, 2 * tp + fp + fn),
        "mcc": over(covariance * abs(covariance), (tp + fp) * (tp + fn) * (tn + fp) * (tn + fn)),
        "youden": over(covariance, (tp + fn) * (fp + tn)),
        "lift": over(tp * size, (tp + fp) * (tp + fn)),
        "flagged": tp + fp,
        "flagged_rate": over(tp + fp, size),
        "positive_likelihood_ratio": quotient(over(tp, tp + fn), over(fp, fp + tn)),
        "negative_likelihood_ratio": quotient(over(fn, tp + fn), over(tn, fp + tn)),
        "kappa": over((tp + tn) * size - by_chance, size * size - by_chance),
    }


def as_float(name, value):
    if value is None:
        return math.nan
    return math.copysign(math.sqrt(abs(value)), value) if name == "mcc" else float(value)


def meets(cells, limits):
    for name, limit in limits.items():
        value = metrics(*cells)[name[4:]]
        if value is None or (value < limit if name.startswith("min") else value > limit):
            return False
    return True


def pick(rows, objective, limits):
    """The threshold with the best objective, then the fewest errors, then the strictest."""
    ranked = [
        (-objective(cells), cells[1] + cells[2], position, threshold)
        for position, (threshold, cells) in enumerate(rows)
        if meets(cells, limits) and objective(cells) is not None
    ]
    return min(ranked)[-1] if ranked else None
