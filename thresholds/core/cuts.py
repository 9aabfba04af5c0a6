"""The decision rule, and thresholds that give the same decisions however they are compared."""

import math
from bisect import bisect_left
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from numbers import Integral
from typing import Any

import numpy as np

from thresholds.core.arguments import number
from thresholds.core.errors import InputError
from thresholds.core.inputs.arrays import as_numbers, row_number
from thresholds.core.tally import Array
from thresholds.core.text import plural

_FEWEST_DIGITS = 3


def as_threshold(value: Any) -> Any:
    """A checked threshold. NumPy floats keep their type, since it sets how NumPy compares."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        return int(value)
    if hasattr(value, "threshold"):
        raise InputError(
            f"Give a number as the threshold, such as this {type(value).__name__}'s .threshold."
        )
    checked = number("threshold", value)
    return value if isinstance(value, np.floating) else checked


def flags(scores: Any, threshold: Any, lower_is_positive: bool) -> Any:
    """The one decision rule."""
    with np.errstate(over="ignore"):  # a threshold too large for float32 compares as infinite
        return scores <= threshold if lower_is_positive else scores >= threshold


def rule(score_name: str, threshold: float, lower_is_positive: bool) -> str:
    return f"{score_name} {'<=' if lower_is_positive else '>='} {threshold!r}"


def predict(scores: Any, threshold: Any, lower_is_positive: bool) -> Array:
    """Decisions for new scores. A missing score is an error, never a quiet "no"."""
    single = np.isscalar(scores)
    array, missing = as_numbers([scores] if single else scores, "scores")
    if array.ndim != 1:
        raise InputError(
            f"scores has shape {array.shape}. Pass the positive label's column alone, "
            "the one that the threshold was picked on."
        )
    if missing is not None:
        raise InputError(
            f"scores is missing on {plural(int(missing.sum()), 'row')}, first at "
            f"{row_number(int(missing.argmax()))}. Fill in or remove those scores."
        )
    decisions = flags(array, threshold, lower_is_positive)
    return decisions[0] if single else decisions


def last_flagged_row(thresholds: Array, threshold: Any, lower_is_positive: bool) -> int:
    """The row of a sweep that holds the counts at `threshold`; -1 when nothing is flagged."""

    def is_unflagged(row: int) -> bool:
        return not flags(thresholds[row], threshold, lower_is_positive)

    return bisect_left(range(len(thresholds)), True, key=is_unflagged) - 1


def portable(threshold: Any, thresholds: Array, row: int, lower_is_positive: bool) -> float:
    """`threshold` as a Python number that cuts after `row` in the scores' type and in float64."""
    plain = threshold.item() if isinstance(threshold, np.generic) else threshold
    if thresholds.dtype.kind != "f":
        return plain
    neighbours = thresholds[max(row, 0) : row + 2]
    if _cuts(neighbours, plain, row, lower_is_positive, (thresholds.dtype, np.float64)):
        return plain
    if row >= 0:
        return thresholds[row].item()
    stricter = thresholds.dtype.type(-np.inf if lower_is_positive else np.inf)
    return np.nextafter(thresholds[0], stricter).item()


def surviving_text(threshold: float, score_type: Any, lower_is_positive: bool) -> float:
    """`threshold`, loosened if need be to flag its own score after a trip through a text file.

    The float32 0.60000002 is written as 0.6, and read back as a float64 just under itself.
    """
    if score_type not in (np.float16, np.float32):
        return threshold
    with np.errstate(over="ignore"):
        score = score_type.type(threshold)
    if score.item() != threshold:
        return threshold
    return (max if lower_is_positive else min)(threshold, float(str(score)))


def shorten(threshold: float, thresholds: Array, row: int, lower_is_positive: bool) -> float:
    """A decimal of few digits near `threshold` that flags the same rows."""
    if thresholds.dtype.kind != "f" or isinstance(threshold, int) or not math.isfinite(threshold):
        return threshold
    neighbours = thresholds[max(row, 0) : row + 2]
    precisions = [thresholds.dtype, np.float64]
    if _cuts(neighbours, threshold, row, lower_is_positive, [np.float32]):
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
            if _cuts(neighbours, short, row, lower_is_positive, precisions):
                return short
    return threshold


def _cuts(
    neighbours: Array, threshold: float, row: int, lower_is_positive: bool, precisions: Any
) -> bool:
    """Whether `threshold` falls between the scores on each side of a cut, in every precision."""
    wanted = [row >= 0, False][: len(neighbours)]
    with np.errstate(over="ignore"):
        return all(
            flags(neighbours.astype(precision), threshold, lower_is_positive).tolist() == wanted
            for precision in precisions
        )
