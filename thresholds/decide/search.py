"""Find the best row of a sweep. Row -1 stands for flagging nothing."""

import math

import numpy as np

from thresholds.core.blocks import blocks
from thresholds.core.curve import EPSILON, Curve
from thresholds.core.errors import InputError
from thresholds.core.metrics import Matrices
from thresholds.core.tally import Array
from thresholds.core.text import option
from thresholds.decide.goal import Goal
from thresholds.stats.certify import certified_rows

NOTHING = -1


def unreachable_threshold(curve: Curve) -> float:
    return -math.inf if curve.lower_is_positive else math.inf


def qualifying_rows(curve: Curve, goal: Goal) -> Array:
    """A mask of the rows that meet the requirements, provably so at a confidence level."""
    if goal.alpha is None:
        return _observed_to_qualify(curve, goal)
    rows = certified_rows(curve, goal.rate_limits, goal.alpha)
    for requirement in goal.requirements:
        if not requirement.is_rate:
            rows &= requirement.is_met(curve, curve._rounding)
    return rows


def _observed_to_qualify(curve: Curve, goal: Goal) -> Array:
    """Block by block, which spares a long sweep a whole array for each metric."""
    rows = np.empty(len(curve), bool)
    for block in blocks(len(curve)):
        rows[block] = goal.is_met(_counts_at(curve, block), curve._rounding)
    return rows


def _counts_at(curve: Curve, rows: slice | Array) -> Matrices:
    return Matrices(curve.tp[rows], curve.fp[rows], curve.n_positives, curve.n_negatives)


def best_row(curve: Curve, goal: Goal, allowed: Array | None = None) -> int | None:
    """The best objective, then the fewest errors, then the strictest. None if no row will do."""
    rows = np.flatnonzero(qualifying_rows(curve, goal) if allowed is None else allowed)
    nothing = Matrices(0, 0, curve.n_positives, curve.n_negatives)
    values = _objective(curve, goal, rows)
    if goal.costs and goal.is_met(nothing) and curve.thresholds[0] != unreachable_threshold(curve):
        rows = np.concatenate([[NOTHING], rows])
        values = np.concatenate([[-goal.cost(nothing)], values])
    rows = rows[_ties_for_best(values, curve._rounding)]
    if not len(rows):
        return None
    errors = np.where(rows == NOTHING, 0, curve.fp[rows] - curve.tp[rows])  # less a constant
    slack = curve._rounding * float(curve.tp[rows[-1]] + curve.fp[rows[-1]])
    return int(rows[np.argmax(errors <= errors.min() + slack)])


def _objective(curve: Curve, goal: Goal, rows: Array) -> Array:
    """What to maximise, at some rows."""
    objective = goal.objective
    if callable(objective):
        return _checked(objective(curve), len(curve))[rows]
    counts = _counts_at(curve, slice(None) if len(rows) == len(curve) else rows)
    if goal.costs is not None:
        return -goal.cost(counts)
    return getattr(counts, objective)


def _checked(values: object, length: int) -> Array:
    array = np.asarray(values)
    if array.shape != (length,) or array.dtype.kind not in "biuf":
        raise InputError(
            f"The function given as {option('maximize')} returned {array.dtype} values of shape "
            f"{array.shape}. Return one number for each of the sweep's {length:,} thresholds."
        )
    return array.astype(np.float64, copy=False)


def _ties_for_best(values: Array, rounding: float) -> Array:
    """A mask of the values that only rounding could separate from the highest."""
    best = np.fmax.reduce(values, initial=-np.inf)
    if not np.isfinite(best):
        return values == best
    # A value near zero may be a difference of rates, and then carries their rounding.
    scale = max(abs(best), min(1.0, abs(np.fmin.reduce(values))))
    return values >= best - (8 * EPSILON + rounding) * scale
