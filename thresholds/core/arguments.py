"""Checks on single arguments: rates, amounts, choices."""

import math
import sys
from collections.abc import Iterable, Sequence
from decimal import Decimal
from fractions import Fraction
from numbers import Integral, Rational, Real
from typing import Any

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, on_command_line, option, suggestion


def one_or_many(given: object) -> list[Any]:
    """List the values of an argument that takes one or several. A text is one value."""
    if isinstance(given, Iterable) and not isinstance(given, str | bytes):
        return list(given)
    return [given]


def number(keyword: str, value: object) -> float:
    """Check any real number but NaN, and return it as a float."""
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value:
        raise InputError(f"{option(keyword)} must be a number, not {listing([value])}.")
    if isinstance(value, Rational) and abs(value) > sys.float_info.max:  # type: ignore[operator]
        raise InputError(f"{option(keyword)} has over 300 digits. Give a smaller number.")
    # float32(0.9) was written as 0.9, and means that rather than 0.89999998.
    return float(str(value)) if isinstance(value, np.floating) else float(value)


def as_meant(value: float) -> float:
    """Return the plain number that arithmetic just missed: 0.1 for 1 - 0.9, 1/3 for 1 - 2/3."""
    if math.isfinite(value):
        for plain in (round(value, 9), float(Fraction(value).limit_denominator(10**6))):
            if plain and abs(plain - value) <= 2 * math.ulp(max(value, 0.5)):
                return plain
    return value


def rate(keyword: str, value: object, *, inclusive: bool = True) -> float:
    """Check a number from 0 to 1, the ends included or not."""
    given = number(keyword, value)
    for share in (as_meant(given), given):
        if 0 < share < 1 or (inclusive and share in (0, 1)):
            return share
    span = "from 0 to 1" if inclusive else "above 0 and below 1"
    hint = ""
    if 1 < share < 100 or (inclusive and share == 100):
        hint = f" For {share:g}% write {share / 100:.10g}"
        hint += f" or {share:g}%." if on_command_line() else "."
    raise InputError(f"{option(keyword)} must be a rate {span}, not {share:g}.{hint}")


def confidence(value: object) -> float:
    level = rate("confidence_level", value, inclusive=False)
    if level < 0.5:
        raise InputError(
            f"{option('confidence_level')} must be at least 0.5, not {level:g}. "
            f"For a {100 * level:g}% chance of error write {1 - level:g}."
        )
    return level


def amount(keyword: str, value: object, *, allow_zero: bool = True) -> float:
    """Check a finite number that is not negative."""
    size = number(keyword, value)
    if size < 0 or math.isinf(size) or (size == 0 and not allow_zero):
        least = "zero or more" if allow_zero else "above zero"
        raise InputError(f"{option(keyword)} must be finite and {least}, not {size:g}.")
    return size


def factor(keyword: str, value: float) -> float:
    """Check a number that multiplies counts. Past these bounds, squares overflow or vanish."""
    if value and not 1e-100 <= value <= 1e100:
        raise InputError(f"{option(keyword)} must be from 1e-100 to 1e100, not {value:g}.")
    return value


def whole_number(keyword: str, value: object, *, at_least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < at_least:
        raise InputError(
            f"{option(keyword)} must be a whole number, {at_least} or more, not {listing([value])}."
        )
    return int(value)


def boolean(keyword: str, value: object) -> bool:
    if not isinstance(value, bool | np.bool_):
        raise InputError(f"{option(keyword)} must be True or False, not {listing([value])}.")
    return bool(value)


def choice(keyword: str, value: object, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(
            f"{option(keyword)} cannot be {listing([value])}.{suggestion(str(value), choices)} "
            f"Choose from: {', '.join(choices)}."
        )
    return value
