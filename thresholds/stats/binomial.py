"""Tests, bounds and sample sizes for a rate, for arrays of counts.

For independent rows of equal weight these are the exact binomial test and its bounds (Clopper and
Pearson, 1934). The lower bound for h hits and m misses is a quantile of Beta(h, m + 1), so it
allows for one more miss than was seen. That is the *unseen row* of this package.

A weighted count is first replaced by equal rows with the same sum and variance, and the unseen row
is given the largest weight that it could have (Fay and Feuer, 1997; Fay, 1999). The result is then
approximate. Rows that depend on each other must come with their variance already inflated.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import NormalDist
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np

from thresholds.core.metrics import ratio
from thresholds.core.tally import Numbers
from thresholds.core.text import percent

NEVER = 2.0**53  # more rows than any sample has
POWER = 0.8  # the chance of passing, for which sample sizes are planned
_MOST_PLANNED = 1e10  # of the rarer outcome, in a sample that anyone might label
_MOST_SIZES_TRIED = 2000  # beyond this, a planned size may be a fraction of a percent too large

Side = SimpleNamespace  # The first release's pickles name it; see `compat`.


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
    """Write an interval for a rate as text, or nothing if there is none."""
    if interval is None or math.isnan(interval.low):
        return ""
    return " to ".join(percent(end, against=against) for end in interval)


def tail(hits: Numbers, misses: Numbers, rate: Numbers) -> Numbers:
    """Return the chance of `hits` or more among `hits + misses` trials at `rate`.

    The binomial tail is an incomplete beta function, which also takes counts that are not whole.
    """
    from scipy.special import betainc

    # No hits or more is certain. The inner `where` only keeps betainc within its domain.
    return np.where(hits > 0, betainc(np.where(hits > 0, hits, 1), misses + 1, rate), 1.0)


def beta_quantile(a: Numbers, b: Numbers, alpha: float) -> Numbers:
    """Return the x at which `betainc(a, b, x)` is `alpha`.

    SciPy's inverse is far off for some counts, such as 1,000 in version 1.17. So each answer is
    put through the forward function, and one that fails is found again by bisection.
    """
    from scipy.special import betainc, betaincinv

    a, b = np.broadcast_arrays(a, b)
    x = np.array(betaincinv(a, b, alpha))
    wrong = ~(abs(betainc(a, b, x) - alpha) <= 1e-7 * alpha)  # NaN counts as wrong too.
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
    """The rows in one cell of the confusion matrix, or on one side of a rate.

    Attributes
    ----------
    total
        The sum of their weights.
    squares
        The variance of that sum, taking the number of rows as Poisson. For independent rows it
        is the sum of the squared weights. Unweighted, it is the count again.
    unit
        What one more row would weigh. Unweighted, it is 1.
    """

    total: Numbers
    squares: Numbers
    unit: Numbers

    def __add__(self, other: "WeightedCount") -> "WeightedCount":
        unit = np.maximum(self.unit, other.unit)  # The unseen row could be in either.
        return WeightedCount(self.total + other.total, self.squares + other.squares, unit)

    def scaled(self, factor: float) -> "WeightedCount":
        """Multiply every weight by a factor."""
        return WeightedCount(self.total * factor, self.squares * factor**2, self.unit * factor)

    def inflated(self, variance: Numbers, unit: Numbers) -> "WeightedCount":
        """Multiply the variance and the unseen weight, as for rows that come several at a time."""
        return WeightedCount(self.total, self.squares * variance, self.unit * unit)

    @property
    def has_heavy_unseen(self) -> Numbers:
        """Whether one more row would weigh more than those that were seen."""
        # `squares / total` is the effective weight of those, and the slack allows for rounding.
        return self.unit * self.total > self.squares * (1 + 1e-9)

    def effective(self, extra_rows: int = 0) -> tuple[Numbers, Numbers]:
        """Return the number and the weight of equal rows that have the same sum and variance.

        n rows of weight w have the sum n * w and the variance n * w**2, which gives both. The
        number is Kish's effective sample size. `extra_rows` unseen rows are added first.
        """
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
        """Return the evidence for one minus the rate, which turns a ceiling into a floor."""
        other = None if self.with_unseen_cluster is None else self.with_unseen_cluster.reversed()
        return Proportion(self.misses, self.hits, self.is_withheld, other)

    @property
    def rate(self) -> Numbers:
        return ratio(self.hits.total, self.hits.total + self.misses.total)

    def in_rows(self) -> tuple[Numbers, Numbers, Numbers]:
        """Return hits and misses as effective rows, and what a hit weighs against a miss."""
        hits, hit_weight = self.hits.effective()
        # The unseen miss takes part in setting the weight. It is then taken off the count again,
        # because the binomial formulas add it themselves.
        misses, miss_weight = self.misses.effective(extra_rows=1)
        hits = np.where(self.is_withheld, 0.0, hits)  # Without hits, no floor is ever proved.
        return hits, np.maximum(misses - 1, 0), hit_weight / miss_weight

    @property
    def effective_size(self) -> Numbers:
        """How many independent rows would give the rate the same variance."""
        # By the delta method the variance is p * (1 - p) * ((1 - p) * hit + p * miss) / total,
        # where p is the rate, and `hit` and `miss` are the effective weights of the two sides.
        hit, miss = (side.effective()[1] for side in (self.hits, self.misses))
        return (self.hits.total + self.misses.total) / ((1 - self.rate) * hit + self.rate * miss)

    def pvalue(self, floor: float) -> Numbers:
        """Return the one-sided p-value of the hypothesis that the true rate is at most `floor`."""
        hits, misses, odds = self.in_rows()
        # The share of the rows that are hits, if the weighted rate is exactly the floor.
        rate = times_odds(floor, 1 / odds)
        expected_hits = np.minimum((hits + misses) * rate, 1)
        pvalue = np.where(_is_lone_hit(hits, odds), expected_hits, tail(hits, misses, rate))

        is_heavy = self.misses.has_heavy_unseen
        if np.any(is_heavy):
            # This much more weight among the misses would bring the rate down to the floor. The
            # chance that the unseen misses reach it is the tail of an exponential distribution.
            room = ratio(self.hits.total * (1 - floor), floor) - self.misses.total
            by_unseen_alone = np.exp(-np.maximum(room, 0) / self.misses.unit)
            pvalue = np.where(is_heavy, np.fmax(pvalue, by_unseen_alone), pvalue)

        if self.with_unseen_cluster is not None:
            pvalue = np.maximum(pvalue, self.with_unseen_cluster.pvalue(floor))
        return pvalue

    def lower_bound(self, alpha: float) -> Numbers:
        """Return the floor whose p-value is `alpha`. Each step inverts one of `pvalue`."""
        hits, misses, odds = self.in_rows()
        # Clopper and Pearson's bound on the share of the rows that are hits.
        bound = np.where(hits > 0, beta_quantile(np.where(hits > 0, hits, 1), misses + 1, alpha), 0)
        bound = np.where(_is_lone_hit(hits, odds), alpha / (1 + misses), bound)
        # From a share of the rows to a share of the weight.
        bound = times_odds(bound, odds)

        # The unseen misses exceed -log(alpha) units with chance alpha. At 5% that is 3 of them.
        most_misses = self.misses.total - math.log(alpha) * self.misses.unit
        by_unseen_alone = self.hits.total / (self.hits.total + most_misses)
        bound = np.where(self.misses.has_heavy_unseen, np.minimum(bound, by_unseen_alone), bound)

        if self.with_unseen_cluster is not None:
            bound = np.minimum(bound, self.with_unseen_cluster.lower_bound(alpha))
        return np.where(np.isnan(self.rate), np.nan, bound)

    def bounds(self, alpha: float) -> tuple[Numbers, Numbers]:
        """Return both bounds, each of which is wrong with a chance of at most `alpha`."""
        return self.lower_bound(alpha), self.upper_bound(alpha)

    def upper_bound(self, alpha: float) -> Numbers:
        return 1 - self.reversed().lower_bound(alpha)


def _is_lone_hit(hits: Numbers, odds: Numbers) -> Numbers:
    """Mark where Markov's inequality stands in for the binomial tail.

    A projection fixes the class totals. That makes every count less variable than the binomial
    allows, except that a class of few rows yields its first hit slightly more often. The
    chance of one hit or more is never above the expected number of hits.
    """
    return (np.abs(hits - 1) < 1e-9) & (np.abs(odds - 1) > 1e-9)


def times_odds(rate: Numbers, factor: Numbers) -> Numbers:
    """Return the rate whose odds are `factor` times those of `rate`."""
    return rate * factor / (rate * factor + (1 - rate))


def rows_to_pass(misses: Numbers, floor: float, alpha: Numbers) -> Numbers:
    """Return the fewest rows that prove a rate above `floor` in spite of so many misses."""
    return misses + _fewest(lambda hits: tail(hits, misses, floor) <= alpha)


def rows_for_power(rate: float, floor: float, alpha: float) -> int | None:
    """Return the fewest rows at which a true `rate` is shown above `floor` with an 80% chance.

    An exact test passes when the misses are at most some critical number. The search runs over
    that number, or over the critical number of hits where those are rarer. The result is None
    when no sample of a sane size would do.
    """
    if rate <= floor:
        return None

    def rows_if_enough(rare: Numbers) -> Numbers:
        """Return the size of the smallest test with this critical number, or else NEVER."""
        if floor >= 0.5:
            # More rows would only lose power, so take the fewest that keep the level.
            hits, misses = rows_to_pass(rare, floor, alpha) - rare, rare
        else:
            # More rows would only raise the p-value, so take the fewest that reach the power.
            hits = rare + 1
            misses = _fewest(lambda misses: tail(hits, misses, rate) >= POWER)
        keeps_level = tail(hits, misses, floor) <= alpha
        has_power = tail(hits, misses, rate) >= POWER
        return np.where(keeps_level & has_power, hits + misses, NEVER)

    # Power is a saw-tooth in the size, so a bisection ends near the smallest size but not at it.
    near = _fewest(lambda rare: (rare > _MOST_PLANNED) | (rows_if_enough(rare) < NEVER))
    if near > _MOST_PLANNED:
        return None
    # So try each number just below. The teeth span more of them as the rate nears the floor.
    tried = min(_MOST_SIZES_TRIED, 10 + int(4 * min(floor, 1 - floor) / (rate - floor)))
    rows = rows_if_enough(np.arange(max(0, near - tried), near + 1)).min()
    return int(rows) if rows < NEVER else None


def growth_for_power(seen: Proportion, floor: float, alpha: float) -> float:
    """Return the factor by which a sample must grow for an 80% chance to prove `floor`.

    The unseen miss stays one, however large the sample grows.
    """
    growth = np.geomspace(1e-2, 1e8, 2000)  # in steps of about 1%
    hits, misses = (
        WeightedCount(side.total * growth, side.squares * growth, side.unit)
        for side in (seen.hits, seen.misses)
    )
    # The power is 80% if the sample still passes with the misses at their 80th percentile. Too
    # few hits harm the rate as too many misses do, so their variance counts too (delta method).
    variance = misses.squares + hits.squares * (seen.misses.total / seen.hits.total) ** 2
    unlucky = replace(misses, total=misses.total + NormalDist().inv_cdf(POWER) * np.sqrt(variance))
    too_small = Proportion(hits, unlucky).pvalue(floor) > alpha
    return float(growth[min(int(too_small.sum()), len(growth) - 1)])


def _fewest(is_enough: Callable[[Numbers], Numbers]) -> Numbers:
    """Return the smallest count that is enough, for each of an array of questions, or NEVER."""
    # Multiply by four until each answer lies above `too_few` and at or below `enough`...
    enough = np.where(is_enough(0.0), 0.0, 1.0)
    too_few = enough - 1
    while (short := ~is_enough(enough) & (enough < NEVER)).any():
        too_few = np.where(short, enough, too_few)
        enough = np.where(short, np.minimum(4 * enough, NEVER), enough)
    # ...and then bisect.
    while (enough - too_few > 1).any():
        middle = enough - (enough - too_few) // 2
        will_do = is_enough(middle)
        too_few, enough = np.where(will_do, too_few, middle), np.where(will_do, middle, enough)
    return enough
