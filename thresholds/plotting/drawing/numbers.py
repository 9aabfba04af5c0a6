"""Round numbers for ticks and marks, and how they are written."""

import math
import re
from decimal import ROUND_CEILING, ROUND_FLOOR, Decimal


def roundest(low: float, high: float) -> float:
    """The number from `low` to `high` that takes the fewest digits, preferring 1, 5 and 2."""
    if low <= 0 <= high:
        return 0
    if high < 0:
        return -roundest(-high, -low)
    if low == high or math.isinf(high):
        return low
    start, end = Decimal(repr(low)), Decimal(repr(high))
    kind = int if isinstance(low, int) else float
    for exponent in range(end.adjusted(), end.adjusted() - 21, -1):
        unit = Decimal(1).scaleb(exponent)
        first = int((start / unit).to_integral_value(ROUND_CEILING))
        last = int((end / unit).to_integral_value(ROUND_FLOOR))
        if first <= last:
            nines = low >= 0.9 and high < 1  # 0.999 is to 1 as 0.001 is to 0
            liking = "9587643210" if nines else "1523468790" if last < 10 else "5246813790"
            return kind(unit * min(range(first, last + 1), key=lambda n: liking.index(str(n)[-1])))
    return low


def written(value: float) -> str:
    """A threshold with all its digits and no others."""
    if math.isinf(value):
        return "∞" if value > 0 else "\N{MINUS SIGN}∞"
    if abs(value) >= 1e7 and float(f"{value:.3g}") == value:
        text = f"{value:.3g}"
    else:
        text = f"{value:,}".removesuffix(".0")
    text = re.sub(r"e\+?(-?)0?", r"e\1", text)
    return text.replace("-", "\N{MINUS SIGN}")
