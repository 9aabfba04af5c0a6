"""Checks on single arguments: rates, amounts, choices."""

import math
from collections.abc import Sequence
from decimal import Decimal
from numbers import Integral, Real

import numpy as np

from thresholds.core.errors import InputError
from thresholds.core.text import listing, on_command_line, option, suggestion


def number(keyword: str, value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, Real | Decimal) or value != value:
        raise InputError(f"{option(keyword)} must be a number, not {listing([value])}.")
    # float32(0.9) was written as 0.9, and means that rather than 0.89999998.
    return float(str(value)) if isinstance(value, np.floating) else float(value)


def rate(keyword: str, value: object, *, inclusive: bool = True) -> float:
    """A number from 0 to 1, the ends included or not."""
    share = number(keyword, value)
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
    """A finite number that is not negative."""
    size = number(keyword, value)
    if size < 0 or math.isinf(size) or (size == 0 and not allow_zero):
        least = "zero or more" if allow_zero else "above zero"
        raise InputError(f"{option(keyword)} must be finite and {least}, not {size:g}.")
    return size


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
