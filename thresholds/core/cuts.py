"""The decision rule, and thresholds that give the same decisions however they are compared.

A cut is a position in a sweep: cut `i` flags the scores of `thresholds[: i + 1]`.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from numbers import Integral

import numpy as np
from numpy.typing import DTypeLike

from thresholds.core.arguments import number
from thresholds.core.errors import InputError
from thresholds.core.tally import Array, Numbers

NOTHING = -1  # the cut that flags no row
_FEWEST_DIGITS = 3

Cuts = int | Array
Threshold = float | np.floating


def as_threshold(value: object) -> Threshold:
    """Check a threshold. NumPy floats keep their type, since it sets how NumPy compares."""
    if hasattr(value, "threshold"):
        raise InputError(
            f"Give a number as the threshold, such as this {type(value).__name__}'s .threshold."
        )
    checked = number("threshold", value)
    if isinstance(value, Integral):
        return int(value)
    return value if isinstance(value, np.floating) else checked


def flags(scores: Numbers, threshold: Numbers, lower_is_positive: bool) -> Numbers:
    """Return which scores a threshold flags. This is the one decision rule."""
    with np.errstate(over="ignore"):  # a threshold too large for float32 compares as infinite
        return scores <= threshold if lower_is_positive else scores >= threshold


def rule(score_name: str, threshold: float, lower_is_positive: bool) -> str:
    return f"{score_name} {'<=' if lower_is_positive else '>='} {threshold!r}"


def total_at(totals: Array, cuts: Cuts | slice) -> Numbers:
    """Read a running total at some cuts."""
    if isinstance(cuts, np.ndarray):
        return np.where(cuts < 0, 0, totals[cuts])
    if isinstance(cuts, slice):
        return totals[cuts]
    return (totals.dtype.type(0) if cuts < 0 else totals[cuts]).item()


def cut_at(thresholds: Array, threshold: Threshold, lower_is_positive: bool) -> int:
    """Return the cut that holds the counts at `threshold`."""

    def is_unflagged(cut: int) -> bool:
        return not flags(thresholds[cut], threshold, lower_is_positive)

    return bisect_left(range(len(thresholds)), True, key=is_unflagged) - 1


def cuts_at(thresholds: Array, scores: Numbers, lower_is_positive: bool) -> Numbers:
    """Do `cut_at` for many scores at once."""
    if not isinstance(scores, np.ndarray):
        return cut_at(thresholds, scores, lower_is_positive)
    if lower_is_positive:
        return np.searchsorted(thresholds, scores, side="right") - 1
    return len(thresholds) - 1 - np.searchsorted(thresholds[::-1], scores)


def cuts_reaching(totals: Array, marks: Array) -> Array:
    """Return the first cut at which a running total reaches each mark."""
    if totals.dtype.kind == "i":  # Marks of another type would make NumPy convert all the totals.
        marks = np.ceil(marks).astype(totals.dtype)
    return totals.searchsorted(marks)


def portable(threshold: Threshold, thresholds: Array, cut: int, lower_is_positive: bool) -> float:
    """Return `threshold` as a Python number that makes `cut` in the scores' type and in float64."""
    plain = threshold.item() if isinstance(threshold, np.generic) else threshold
    if thresholds.dtype.kind != "f":
        return plain
    neighbours = thresholds[max(cut, 0) : cut + 2]
    if _makes_cut(neighbours, plain, cut, lower_is_positive, (thresholds.dtype, np.float64)):
        return plain
    if cut >= 0:
        return thresholds[cut].item()
    stricter = thresholds.dtype.type(-np.inf if lower_is_positive else np.inf)
    return np.nextafter(thresholds[0], stricter).item()


def surviving_text(threshold: float, score_type: np.dtype, lower_is_positive: bool) -> float:
    """Loosen `threshold` if need be, to flag its own score after a trip through a text file.

    The float32 0.60000002 is written as 0.6, and read back as a float64 just under itself.
    """
    if score_type not in (np.float16, np.float32):
        return threshold
    with np.errstate(over="ignore"):
        score = score_type.type(threshold)
    if score.item() != threshold:
        return threshold
    read_back = float(str(score))
    return max(threshold, read_back) if lower_is_positive else min(threshold, read_back)


def shorten(threshold: float, thresholds: Array, cut: int, lower_is_positive: bool) -> float:
    """Return a decimal of few digits near `threshold` that flags the same rows."""
    if thresholds.dtype.kind != "f" or isinstance(threshold, int) or not math.isfinite(threshold):
        return threshold
    neighbours = thresholds[max(cut, 0) : cut + 2]
    precisions: list[DTypeLike] = [thresholds.dtype, np.float64]
    if _makes_cut(neighbours, threshold, cut, lower_is_positive, [np.float32]):
        precisions.append(np.float32)
    with np.errstate(over="ignore"):
        own = thresholds.dtype.type(threshold)
    written = Decimal(str(own) if own.item() == threshold else repr(threshold))
    looser = ROUND_CEILING if lower_is_positive else ROUND_FLOOR
    exact = Decimal(repr(threshold))
    # Digits before the point are all kept: 12,345.6 should not become 12,300.
    whole_digits = exact.adjusted() + 1 if abs(threshold) < 1e15 else 0
    for digits in range(max(_FEWEST_DIGITS, whole_digits), 18):
        for value in (written, exact):
            short = float(Context(digits, looser).plus(value))
            if _makes_cut(neighbours, short, cut, lower_is_positive, precisions):
                return short
    return threshold


def _makes_cut(
    neighbours: Array,
    threshold: float,
    cut: int,
    lower_is_positive: bool,
    precisions: Iterable[DTypeLike],
) -> bool:
    """Return whether `threshold` parts the scores on each side of a cut, in every precision."""
    # The first neighbour is flagged unless the cut flags nothing. The last cut has no second.
    wanted = [cut >= 0]
    if len(neighbours) > 1:
        wanted.append(False)
    with np.errstate(over="ignore"):
        return all(
            flags(neighbours.astype(precision), threshold, lower_is_positive).tolist() == wanted
            for precision in precisions
        )
