"""Exact binomial tests and bounds (Clopper and Pearson, 1934), for arrays of counts."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from thresholds.core.metrics import ratio
from thresholds.core.tally import Numbers
from thresholds.core.text import percent

NEVER = 2.0**53  # more rows than any sample has
_MOST_PLANNED = 1e10  # of the rarer outcome, in a sample that anyone might label
_MOST_SIZES_TRIED = 2000  # beyond this, a planned size may be a fraction of a percent too large


class Interval(NamedTuple):
    """A two-sided confidence interval.

    Attributes
    ----------
    low, high : float
        Its ends. Both are NaN where the metric is undefined.

    Examples
    --------
    >>> low, high = th.Interval(0.2, 0.4)
    """

    low: float
    high: float


def show_interval(interval: Interval | None, against: float | None = None) -> str:
    """An interval for a rate as text, or nothing if there is none."""
    if interval is None or math.isnan(interval.low):
        return ""
    return " to ".join(percent(end, against=against) for end in interval)


def tail(hits: Numbers, misses: Numbers, rate: Numbers) -> Numbers:
    """The chance of `hits` or more among `hits + misses` trials at `rate`."""
    from scipy.special import betainc

    return np.where(hits > 0, betainc(np.where(hits > 0, hits, 1), misses + 1, rate), 1.0)


def beta_quantile(a: Numbers, b: Numbers, alpha: float) -> Numbers:
    """The x at which `betainc(a, b, x)` is `alpha`.

    SciPy's inverse is far off for some counts, such as 1,000 in version 1.17. So each answer is
    put through the forward function, and one that fails is found again by bisection.
    """
    from scipy.special import betainc, betaincinv

    a, b = np.broadcast_arrays(a, b)
    x = np.array(betaincinv(a, b, alpha))
    wrong = ~(abs(betainc(a, b, x) - alpha) <= 1e-7 * alpha)
    if wrong.any():
        # Floats of one sign are ordered as their bits are, so 62 halvings reach a single float.
        low, high = (np.full(wrong.sum(), end).view(np.int64) for end in (0.0, 1.0))
        for _ in range(62):
            middle = (low + high) // 2
            is_below = betainc(a[wrong], b[wrong], middle.view(np.float64)) <= alpha
            low, high = np.where(is_below, middle, low), np.where(is_below, high, middle)
        x[wrong] = low.view(np.float64)
    return x


@dataclass(frozen=True)
class WeightedCount:
    """Some rows: their total weight, its variance (`squares`), and what one more would weigh.

    Unweighted, `total` and `squares` are both the count, and `unit` is 1.
    """

    total: Numbers
    squares: Numbers
    unit: Numbers

    def __add__(self, other: "WeightedCount") -> "WeightedCount":
        unit = np.maximum(self.unit, other.unit)
        return WeightedCount(self.total + other.total, self.squares + other.squares, unit)

    def scaled(self, factor: float) -> "WeightedCount":
        return WeightedCount(self.total * factor, self.squares * factor**2, self.unit * factor)

    def inflated(self, variance: Numbers, unit: Numbers) -> "WeightedCount":
        """The same total, as if its rows came so many at a time."""
        return WeightedCount(self.total, self.squares * variance, self.unit * unit)

    @property
    def has_heavy_unseen(self) -> Numbers:
        """Whether one more row would weigh more than those that were seen."""
        return self.unit * self.total > self.squares * (1 + 1e-9)

    def effective(self, extra_rows: int = 0) -> tuple[Numbers, Numbers]:
        """The number and the weight of equal rows that have the same sum and variance."""
        total = self.total + extra_rows * self.unit
        squares = self.squares + extra_rows * self.unit**2
        weight = np.where((total > 0) & (squares > 0), ratio(squares, total), self.unit)
        return total / weight, weight


@dataclass(frozen=True)
class Proportion:
    """The evidence for a rate: hits / (hits + misses).

    Where the two sides weigh differently, the odds among the rows are tested exactly and
    then multiplied by the ratio of the weights. An exact bound allows for one more miss than
    was seen; here that row has a miss's weight, so a heavy class that happens to be absent
    from the flagged rows is not taken to be absent from the population.

    The unseen misses weigh `unit` times an exponential draw. Where that dwarfs the doubt about
    the misses that were seen, the binomial's tail is too thin, and the exponential's own is used.
    """

    hits: WeightedCount
    misses: WeightedCount
    is_withheld: Numbers = False  # if so, its bounds are 0 and 1
    # The same rate with one more whole cluster unseen. A claim must hold by both readings.
    with_unseen_cluster: "Proportion | None" = None

    def reversed(self) -> "Proportion":
        other = self.with_unseen_cluster
        return Proportion(self.misses, self.hits, self.is_withheld, other and other.reversed())

    @property
    def rate(self) -> Numbers:
        return ratio(self.hits.total, self.hits.total + self.misses.total)

    def in_rows(self) -> tuple[Numbers, Numbers, Numbers]:
        """Hits and misses as numbers of rows, and what a hit weighs against a miss."""
        hits, hit_weight = self.hits.effective()
        misses, miss_weight = self.misses.effective(extra_rows=1)
        hits = np.where(self.is_withheld, 0.0, hits)
        return hits, np.maximum(misses - 1, 0), hit_weight / miss_weight

    @property
    def effective_size(self) -> Numbers:
        """How many independent rows would give the rate the same variance."""
        hit, miss = (side.effective()[1] for side in (self.hits, self.misses))
        return (self.hits.total + self.misses.total) / ((1 - self.rate) * hit + self.rate * miss)

    def pvalue(self, floor: float) -> Numbers:
        """How likely so many hits would be if the true rate were only `floor`."""
        hits, misses, odds = self.in_rows()
        rate = times_odds(floor, 1 / odds)
        expected_hits = np.minimum((hits + misses) * rate, 1)
        pvalue = np.where(_is_lone_hit(hits, odds), expected_hits, tail(hits, misses, rate))
        if np.any(is_heavy := self.misses.has_heavy_unseen):
            room = ratio(self.hits.total * (1 - floor), floor) - self.misses.total
            by_unseen_alone = np.exp(-np.maximum(room, 0) / self.misses.unit)
            pvalue = np.where(is_heavy, np.fmax(pvalue, by_unseen_alone), pvalue)
        if self.with_unseen_cluster is not None:
            pvalue = np.maximum(pvalue, self.with_unseen_cluster.pvalue(floor))
        return pvalue

    def lower_bound(self, alpha: float) -> Numbers:
        hits, misses, odds = self.in_rows()
        bound = np.where(hits > 0, beta_quantile(np.where(hits > 0, hits, 1), misses + 1, alpha), 0)
        bound = np.where(_is_lone_hit(hits, odds), alpha / (1 + misses), bound)
        bound = times_odds(bound, odds)
        most_misses = self.misses.total - math.log(alpha) * self.misses.unit
        by_unseen_alone = self.hits.total / (self.hits.total + most_misses)
        bound = np.where(self.misses.has_heavy_unseen, np.minimum(bound, by_unseen_alone), bound)
        if self.with_unseen_cluster is not None:
            bound = np.minimum(bound, self.with_unseen_cluster.lower_bound(alpha))
        return np.where(np.isnan(self.rate), np.nan, bound)

    def bounds(self, alpha: float) -> tuple[Numbers, Numbers]:
        return self.lower_bound(alpha), self.upper_bound(alpha)

    def upper_bound(self, alpha: float) -> Numbers:
        return 1 - self.reversed().lower_bound(alpha)


def _is_lone_hit(hits: Numbers, odds: Numbers) -> Numbers:
    """Where Markov's inequality stands in for the binomial tail.

    A projection fixes the class totals. That makes every count less variable than the binomial
    allows, except that a class of few rows yields its first hit slightly more often.
    """
    return (np.abs(hits - 1) < 1e-9) & (np.abs(odds - 1) > 1e-9)


def times_odds(rate: Numbers, factor: Numbers) -> Numbers:
    """The rate whose odds are `factor` times those of `rate`."""
    return rate * factor / (rate * factor + (1 - rate))


def rows_to_pass(misses: Numbers, floor: float, alpha: Numbers) -> Numbers:
    """The fewest rows that prove a rate above `floor` in spite of so many misses."""
    return misses + _fewest(lambda hits: tail(hits, misses, floor) <= alpha)


def rows_for_power(rate: float, floor: float, alpha: float, power: float = 0.8) -> int | None:
    """The fewest rows at which a true `rate` proves itself above `floor` with chance `power`.

    None when no sample of a sane size would do.
    """
    if rate <= floor:
        return None

    def rows_if_enough(rare: Numbers) -> Numbers:
        """The smallest test that turns on so many of the rarer outcome; NEVER if there is none."""
        if floor >= 0.5:
            hits, misses = rows_to_pass(rare, floor, alpha) - rare, rare
        else:
            hits = rare + 1
            misses = _fewest(lambda misses: tail(hits, misses, rate) >= power)
        enough = (tail(hits, misses, floor) <= alpha) & (tail(hits, misses, rate) >= power)
        return np.where(enough, hits + misses, NEVER)

    # Power is a saw-tooth in the size, so a bisection ends near the smallest size but not at it.
    near = _fewest(lambda rare: (rare > _MOST_PLANNED) | (rows_if_enough(rare) < NEVER))
    if near > _MOST_PLANNED:
        return None
    tried = min(_MOST_SIZES_TRIED, 10 + int(4 * min(floor, 1 - floor) / (rate - floor)))
    rows = rows_if_enough(np.arange(max(0, near - tried), near + 1)).min()
    return int(rows) if rows < NEVER else None


def growth_for_power(seen: Proportion, floor: float, alpha: float) -> float:
    """How many times larger a sample like this must be for an 80% chance to prove `floor`.

    The unseen miss stays one, however large the sample grows.
    """
    growth = np.geomspace(1e-2, 1e8, 2000)
    hits, misses = (
        WeightedCount(side.total * growth, side.squares * growth, side.unit)
        for side in (seen.hits, seen.misses)
    )
    variance = misses.squares + hits.squares * (seen.misses.total / seen.hits.total) ** 2
    unlucky = replace(misses, total=misses.total + NormalDist().inv_cdf(0.8) * np.sqrt(variance))
    too_small = Proportion(hits, unlucky).pvalue(floor) > alpha
    return float(growth[min(int(too_small.sum()), len(growth) - 1)])


def _fewest(is_enough: Callable[[Numbers], Numbers]) -> Numbers:
    """The smallest count that is enough, for each of an array of questions, or else NEVER."""
    enough = np.where(is_enough(0.0), 0.0, 1.0)
    too_few = enough - 1
    while (short := ~is_enough(enough) & (enough < NEVER)).any():
        too_few = np.where(short, enough, too_few)
        enough = np.where(short, np.minimum(4 * enough, NEVER), enough)
    while (enough - too_few > 1).any():
        middle = enough - (enough - too_few) // 2
        will_do = is_enough(middle)
        too_few, enough = np.where(will_do, too_few, middle), np.where(will_do, middle, enough)
    return enough
