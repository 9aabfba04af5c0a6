"""Exact binomial tests and bounds (Clopper and Pearson, 1934), for arrays of counts."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from thresholds.core.metrics import ratio

NEVER = 2.0**53  # more rows than any sample has


class Interval(NamedTuple):
    """A two-sided confidence interval.

    >>> low, high = th.Interval(0.2, 0.4)
    """

    low: float
    high: float


def tail(hits: Any, misses: Any, rate: Any) -> Any:
    """The chance of `hits` or more among `hits + misses` trials at `rate`."""
    from scipy.special import betainc

    return np.where(hits > 0, betainc(np.where(hits > 0, hits, 1), misses + 1, rate), 1.0)


@dataclass(frozen=True)
class Side:
    """The rows on one side of a rate: their weight, their squared weight, and a typical row's.

    Unweighted, `total` and `squares` are both the count, and `unit` is 1.
    """

    total: Any
    squares: Any
    unit: float

    def __add__(self, other: "Side") -> "Side":
        unit = max(self.unit, other.unit)
        return Side(self.total + other.total, self.squares + other.squares, unit)

    def scaled(self, factor: float) -> "Side":
        return Side(self.total * factor, self.squares * factor**2, self.unit * factor)

    def effective(self, extra_rows: int = 0) -> tuple[Any, Any]:
        """The number and the weight of equal rows that have the same sum and variance."""
        total = self.total + extra_rows * self.unit
        squares = self.squares + extra_rows * self.unit**2
        weight = np.where((total > 0) & (squares > 0), ratio(squares, total), self.unit)
        return total / weight, weight


@dataclass(frozen=True)
class Trial:
    """The evidence for a rate: hits / (hits + misses).

    Where the two sides weigh differently, the odds among the rows are tested exactly and
    then multiplied by the ratio of the weights. An exact bound allows for one more miss than
    was seen; here that row has a miss's weight, so a heavy class that happens to be absent
    from the flagged rows is not taken to be absent from the population.
    """

    hits: Side
    misses: Side

    def reversed(self) -> "Trial":
        return Trial(self.misses, self.hits)

    @property
    def rate(self) -> Any:
        return ratio(self.hits.total, self.hits.total + self.misses.total)

    def in_rows(self) -> tuple[Any, Any, Any]:
        """Hits and misses as numbers of rows, and what a hit weighs against a miss."""
        hits, hit_weight = self.hits.effective()
        misses, miss_weight = self.misses.effective(extra_rows=1)
        return hits, np.maximum(misses - 1, 0), hit_weight / miss_weight

    def pvalue(self, floor: float) -> Any:
        """How likely so many hits would be if the true rate were only `floor`."""
        hits, misses, odds = self.in_rows()
        return tail(hits, misses, times_odds(floor, 1 / odds))

    def lower_bound(self, alpha: float) -> Any:
        from scipy.special import betaincinv

        hits, misses, odds = self.in_rows()
        bound = np.where(hits > 0, betaincinv(np.where(hits > 0, hits, 1), misses + 1, alpha), 0)
        return np.where(np.isnan(self.rate), np.nan, times_odds(bound, odds))

    def upper_bound(self, alpha: float) -> Any:
        return 1 - self.reversed().lower_bound(alpha)


def times_odds(rate: Any, factor: Any) -> Any:
    """The rate whose odds are `factor` times those of `rate`."""
    return rate * factor / (rate * factor + (1 - rate))


def rows_to_pass(misses: Any, floor: float, alpha: Any) -> Any:
    """The fewest rows that prove a rate above `floor` in spite of so many misses."""
    misses = np.asarray(misses, float)
    failing, passing = np.zeros_like(misses), np.ones_like(misses)
    while (short := (tail(passing, misses, floor) > alpha) & (passing < NEVER)).any():
        failing, passing = np.where(short, passing, failing), np.where(short, 4 * passing, passing)
    while (passing - failing > np.maximum(1, passing * 1e-12)).any():
        middle = np.ceil((failing + passing) / 2)
        passes = tail(middle, misses, floor) <= alpha
        failing, passing = np.where(passes, failing, middle), np.where(passes, middle, passing)
    return passing + misses


def rows_for_power(rate: float, floor: float, alpha: float, power: float = 0.8) -> int | None:
    """The sample size at which a true `rate` proves itself above `floor` with chance `power`.

    The chance is a saw-tooth in the size, peaking wherever one more miss becomes allowed,
    so only those sizes are tried. None when no sample of a sane size would do.
    """

    def first_powerful(misses: Any) -> tuple[float, int] | None:
        rows = rows_to_pass(misses, floor, alpha)
        enough = np.flatnonzero((tail(rows - misses, misses, rate) >= power) & (rows < NEVER))
        return (misses[enough[0]], int(rows[enough[0]])) if len(enough) else None

    for decade in range(12):
        found = first_powerful(
            np.unique(np.floor(np.geomspace(10**decade, 10 ** (decade + 1), 12)))
        )
        if found is not None:
            nearby = np.linspace(0 if found[0] < 200 else 0.6 * found[0], found[0], 200)
            return (first_powerful(np.unique(np.ceil(nearby))) or found)[1]
    return None
