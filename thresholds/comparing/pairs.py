"""What two models on the same rows differ in, whatever they are judged by.

That is their ROC AUC, where their curves cross, and which decisions flip. Only the first is tested,
by DeLong's paired test (DeLong, DeLong and Clarke-Pearson, 1988), or for clusters by Obuchowski's
(1997). Those assume independent rows or clusters, and enough of them for a normal approximation.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, fields

import numpy as np

from thresholds.core.tally import Array, Numbers
from thresholds.decide.context import Context
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import (
    Spread,
    placements_of_rows,
    smaller_class,
    spread_of_placements,
    variance_of_mean,
)


@dataclass(frozen=True, eq=False)
class SharedRows:
    """The labels and weights of the rows that every model has scored."""

    positive: Array
    weights: Array | None = None
    # What each row adds to a count's variance. A frequency weight of 3 is three rows, so it adds 3.
    squares: Array | None = None


@dataclass(frozen=True, eq=False)
class Model:
    """One model's sweep, and where each of the shared rows lies in it."""

    context: Context
    row_cuts: Array  # the strictest cut that flags each row

    def ranks_like(self, other: "Model") -> bool:
        """Tell whether the two make the same decisions at every cut."""
        same_cuts = len(self.context) == len(other.context)
        return same_cuts and np.array_equal(self.row_cuts, other.row_cuts)


@dataclass(frozen=True)
class Difference:
    """The first model's merit less the second's, so that above zero the first is better.

    Attributes
    ----------
    estimate : float
        The difference on this data.
    interval : Interval
        Its confidence interval, corrected for the number of models.
    ahead, behind : float
        The shares of resamples in which the first was better and worse, with the benefit of the
        doubt going to the model that trails. They need not add up to one. They are NaN for
        ROC AUC, which needs no resamples.
    """

    estimate: float
    interval: Interval
    ahead: float
    behind: float


def reversed_difference(found: Difference) -> Difference:
    """Swap the two models. Subtracting from zero avoids a negative zero."""
    interval = Interval(0.0 - found.interval.high, 0.0 - found.interval.low)
    return Difference(0.0 - found.estimate, interval, found.behind, found.ahead)


def untested_difference(estimate: float) -> Difference:
    """Give a difference of which nothing can be claimed."""
    return Difference(estimate, Interval(-math.inf, math.inf), math.nan, math.nan)


def percentile_difference(estimate: float, lows: Array, highs: Array, alpha: float) -> Difference:
    """Make a percentile interval from draws that err low, and the same draws erring high.

    `alpha` is the share of the draws that is left beyond each end.
    """
    lows, highs = np.sort(lows), np.sort(highs)
    outside = math.floor(round(alpha * (len(lows) + 1), 6))
    # The estimate flatters the model with more cuts, so it may lie beyond the draws.
    low, high = min(float(lows[outside - 1]), estimate), max(float(highs[-outside]), estimate)
    ahead, behind = float(np.mean(lows > 0)), float(np.mean(highs < 0))
    return Difference(estimate, Interval(low, high), ahead, behind)


def subtract(first: Numbers, second: Numbers) -> Array:
    """Subtract merits so that rounding settles no tie, and two infeasible models are equal."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isclose(first, second, rtol=1e-12, atol=1e-15), 0.0, first - second)


@dataclass(frozen=True)
class AucTest:
    """DeLong's paired test of two models' ROC AUC.

    Attributes
    ----------
    statistic, pvalue : float
        The z statistic and its two-sided p-value.
    difference : float
        The first model's ROC AUC less the second's.
    interval : Interval
        The confidence interval for that difference.
    """

    statistic: float
    pvalue: float
    interval: Interval
    difference: float


def delong_test(rows: SharedRows, first: Model, second: Model, alpha: float) -> AucTest:
    """Test the first model's ROC AUC less the second's, at a two-sided level of `alpha`."""
    difference = first.context.roc_auc - second.context.roc_auc
    undefined = AucTest(math.nan, math.nan, Interval(math.nan, math.nan), difference)
    if math.isnan(difference):
        return undefined
    spread = _spread(rows, first, _placement_gaps(rows, first, second))
    variance = spread.variance
    if variance < 1e-30 and abs(difference) < 1e-15:  # the models rank the classes alike
        return AucTest(0.0, 1.0, Interval(0.0, 0.0), 0.0)
    if not 1e-30 <= variance < math.inf:  # too few rows to show how the difference varies
        return undefined
    margin = spread.margin(alpha)
    interval = Interval(max(difference - margin, -1.0), min(difference + margin, 1.0))
    statistic = difference / math.sqrt(variance)
    return AucTest(statistic, spread.pvalue(difference), interval, difference)


def widened_auc_interval(rows: SharedRows, first: Model, second: Model, alpha: float) -> Interval:
    """Bound the first model's ROC AUC less the second's. Each end errs with a chance of `alpha`.

    DeLong's bounds are too short where a model's losses come from a few rows. So, as in Wilson's
    interval, each bound takes the variance that would hold at the bound, and half a row for
    continuity. It also allows for as large a share of rows, ranked wholly wrong, as a sample could
    well have missed.
    """
    difference = first.context.roc_auc - second.context.roc_auc
    if math.isnan(difference):
        return Interval(math.nan, math.nan)
    size = min(smaller_class(each.context.tally, each.context.design) for each in (first, second))
    gaps = _placement_gaps(rows, first, second)
    spread = _spread(rows, first, gaps)
    if size <= 1 or math.isinf(spread.variance):
        return Interval(-1.0, 1.0)
    t = Spread(1, spread.freedom).among(size).margin(2 * alpha)
    skew = t**2 * _variance_slope(rows, first, gaps) / 2
    unseen_share = 1 - alpha ** (1 / size)

    def margin(shift: float) -> float:
        return max(shift + math.sqrt(shift**2 + t**2 * spread.variance) + 0.5 / size, unseen_share)

    low, high = difference - margin(max(-skew, 0)), difference + margin(max(skew, 0))
    return Interval(max(low, -1.0), min(high, 1.0))


def _placement_gaps(rows: SharedRows, first: Model, second: Model) -> Array:
    """Find how much better the first model places each row among the other class."""
    one, other = (
        placements_of_rows(each.context.tally, rows.positive, each.row_cuts)
        for each in (first, second)
    )
    return one - other


def _classes(rows: SharedRows) -> Iterator[tuple[Array, Array, Array]]:
    """Yield each class's mask, weights and squares."""
    for mask in (rows.positive, ~rows.positive):
        weights, squares = (
            np.ones(np.count_nonzero(mask)) if each is None else each[mask]
            for each in (rows.weights, rows.squares)
        )
        yield mask, weights, squares


def _spread(rows: SharedRows, model: Model, gaps: Array) -> Spread:
    """Estimate the variance of a difference in ROC AUC."""
    if (members := model.context.tally.members) is not None:
        return spread_of_placements(members, gaps)
    return Spread(sum(variance_of_mean(gaps[mask], *rest) for mask, *rest in _classes(rows)))


def _variance_slope(rows: SharedRows, model: Model, gaps: Array) -> float:
    """Estimate how fast that variance grows with the difference: third cumulant over second."""
    shifts, copies = np.zeros((2, len(gaps)))  # what one draw adds, and how many a row stands for
    for mask, weights, squares in _classes(rows):
        copies[mask] = weights**2 / squares
        deviations = gaps[mask] - np.average(gaps[mask], weights=weights)
        shifts[mask] = deviations * (squares / weights) / weights.sum()
    if (members := model.context.tally.members) is not None:
        shifts = np.bincount(members.clusters, shifts * copies).astype(float)
        copies = np.ones(len(shifts))
    return float(copies @ shifts**3 / (copies @ shifts**2 or 1))


@dataclass(frozen=True)
class Crossings:
    """Which of two models needs fewer false alarms, and so is more precise, at each recall.

    Attributes
    ----------
    dominant : str or None
        The one that is never behind and somewhere ahead, if there is one.
    recalls : tuple of float
        Where the lead changes.
    ahead, behind : float
        The shares of the recall range in which the first model leads and trails.
    """

    dominant: str | None
    recalls: tuple[float, ...]
    ahead: float
    behind: float


def crossings(first: Context, second: Context, names: tuple[str, str]) -> Crossings:
    """Compare two models' false alarms on each stretch of recall over which both are constant."""
    if not first.n_positives:
        return Crossings(None, (), 0.0, 0.0)
    tallies = first.tally, second.tally
    rounding = max(first.rounding, second.rounding) if first.tally.rows is not None else 0
    steps = [np.flatnonzero(np.diff(tally.tp, prepend=0)) for tally in tallies]
    recalls = [tally.tp[cuts] / tally.tp[-1] for tally, cuts in zip(tallies, steps, strict=True)]
    edges = np.unique(np.concatenate([[0], *recalls]))
    is_real = np.diff(edges) > rounding
    starts, widths = edges[:-1][is_real], np.diff(edges)[is_real]
    alarms = [
        tally.fp[cuts[np.searchsorted(recall, starts + widths / 2)]]
        for tally, cuts, recall in zip(tallies, steps, recalls, strict=True)
    ]
    saved = alarms[1] - alarms[0]
    lead = np.where(abs(saved) > rounding * np.maximum(*alarms), np.sign(saved), 0)
    ahead, behind = (float(widths[lead == side].sum() / widths.sum()) for side in (1, -1))

    starts, lead = starts[lead != 0], lead[lead != 0]
    changes = starts[1:][lead[1:] != lead[:-1]]
    dominant = None
    if len(lead) and not len(changes):
        dominant = names[0] if lead[0] > 0 else names[1]
    return Crossings(dominant, tuple(changes.tolist()), ahead, behind)


@dataclass(frozen=True)
class Flips:
    """The decisions that change on going from the first model's point to the second's.

    They count the rows that were given, by weight if they have one, and are never projected.

    Attributes
    ----------
    newly_caught, newly_missed : float
        The positives that only the second flags, and that only the first does.
    new_false_alarms, cleared_false_alarms : float
        The negatives that only the second flags, and that only the first does.
    """

    newly_caught: float
    newly_missed: float
    new_false_alarms: float
    cleared_false_alarms: float

    @property
    def right(self) -> float:
        """The flips in which the second model is right."""
        return self.newly_caught + self.cleared_false_alarms

    @property
    def wrong(self) -> float:
        """The flips in which the second model is wrong."""
        return self.newly_missed + self.new_false_alarms


def flips(rows: SharedRows, before: Array, after: Array) -> Flips:
    """Total the changes from one model's decisions, `before`, to another's."""

    def total(mask: Array) -> float:
        size = np.count_nonzero(mask) if rows.weights is None else rows.weights[mask].sum()
        return np.asarray(size).item()

    added, removed = after & ~before, before & ~after
    return Flips(
        total(added & rows.positive),
        total(removed & rows.positive),
        total(added & ~rows.positive),
        total(removed & ~rows.positive),
    )


def flipped(rows: SharedRows, before: Array, after: Array) -> dict[str, Array]:
    """List the rows that change, each with its name in `Flips` and whether it is now right."""
    changed = np.flatnonzero(before != after)
    positive, is_flagged = rows.positive[changed], after[changed]
    caught, missed, alarm, cleared = (each.name for each in fields(Flips))
    change = np.where(
        positive, np.where(is_flagged, caught, missed), np.where(is_flagged, alarm, cleared)
    )
    return {"row": changed, "change": change.astype(object), "right": is_flagged == positive}


@dataclass(frozen=True)
class Contrast:
    """Everything that is reported of a pair of models, beside the difference in their merits."""

    first: str
    second: str
    auc_test: AucTest
    auc_interval: Interval  # wider than the plain test's, which is too short for rare mistakes
    crossings: Crossings
    flips: Flips | None
