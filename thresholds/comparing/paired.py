"""Two models on the same rows: DeLong's paired test, and random halves that keep the pairing."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from thresholds.core.kernel.counting import rank
from thresholds.core.tally import Array, Tally
from thresholds.stats import cluster_sums
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import (
    Spread,
    placements_of_rows,
    spread_of_placements,
    variance_of_mean,
)
from thresholds.stats.resampling import Resamples

_DRAWS_AT_ONCE = 1 << 19
_ROUNDING = 1e-9  # the share of a total that sums of weights may be off by


@dataclass(frozen=True, eq=False)
class Truth:
    """What the models share. A frequency weight of 3 is three rows, so its square is 3."""

    positive: Array
    weights: Array | None
    squares: Array | None
    withheld: str | None = None  # why these rows can show no difference, if they cannot


@dataclass(frozen=True, eq=False)
class Ranked:
    """One model: its tally, and the strictest cut that flags each row."""

    tally: Tally
    row_cuts: Array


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


def delong_test(
    truth: Truth, first: Ranked, second: Ranked, difference: float, alpha: float
) -> AucTest:
    """Test `difference`, the first model's ROC AUC less the second's."""
    spread = (
        Spread(math.nan)
        if math.isnan(difference) or truth.withheld
        else _spread_of_difference(truth, first.tally, _gaps(truth, first, second))
    )
    variance = spread.variance
    if variance < 1e-30 and abs(difference) < 1e-15:  # the models rank the classes alike
        return AucTest(0.0, 1.0, Interval(0.0, 0.0), 0.0)
    if not 1e-30 <= variance < math.inf:  # too few rows to show how the difference varies
        return AucTest(math.nan, math.nan, Interval(math.nan, math.nan), difference)
    margin = spread.margin(alpha)
    interval = Interval(max(difference - margin, -1.0), min(difference + margin, 1.0))
    return AucTest(
        difference / math.sqrt(variance), spread.pvalue(difference), interval, difference
    )


def auc_difference_bounds(
    truth: Truth, first: Ranked, second: Ranked, difference: float, size: float, tail: float
) -> Interval:
    """Bounds that are each wrong with a chance of `tail`. The smaller class is worth `size` rows.

    DeLong's are too short where a model's losses come from a few rows. So, as in Wilson's interval,
    each bound takes the variance that would hold at the bound, and half a row for continuity. And
    it allows for as large a share of rows, ranked wholly wrong, as a sample could well have missed.
    """
    gaps = _gaps(truth, first, second)
    spread = _spread_of_difference(truth, first.tally, gaps)
    if size <= 1 or math.isinf(spread.variance):
        return Interval(-1.0, 1.0)
    t = Spread(1, spread.freedom).among(size).margin(2 * tail)
    pull, unseen = t**2 * _lean(truth, first.tally, gaps) / 2, 1 - tail ** (1 / size)
    below, above = (
        max(each + math.sqrt(each**2 + t**2 * spread.variance) + 0.5 / size, unseen)
        for each in (max(-pull, 0), max(pull, 0))
    )
    return Interval(max(difference - below, -1.0), min(difference + above, 1.0))


def _gaps(truth: Truth, first: Ranked, second: Ranked) -> Array:
    """How much better the first model places each row among the other class."""
    one, other = (placements_of_rows(m.tally, truth.positive, m.row_cuts) for m in (first, second))
    return one - other


def _classes(truth: Truth) -> Iterator[tuple[Array, Array, Array]]:
    """Each class's rows, their weights, and what they add to a count's variance."""
    for rows in (truth.positive, ~truth.positive):
        weights, squares = (
            np.ones(np.count_nonzero(rows)) if each is None else each[rows]
            for each in (truth.weights, truth.squares)
        )
        yield rows, weights, squares


def _spread_of_difference(truth: Truth, tally: Tally, gaps: Array) -> Spread:
    if tally.members is not None:
        return spread_of_placements(tally.members, gaps)
    return Spread(sum(variance_of_mean(gaps[rows], *rest) for rows, *rest in _classes(truth)))


def _lean(truth: Truth, tally: Tally, gaps: Array) -> float:
    """How fast the variance of the difference grows with it: its third cumulant over its second."""
    shifts, copies = np.zeros((2, len(gaps)))  # what one draw adds, and how many a row stands for
    for rows, weights, squares in _classes(truth):
        copies[rows] = weights**2 / squares
        deviations = gaps[rows] - np.average(gaps[rows], weights=weights)
        shifts[rows] = deviations * (squares / weights) / weights.sum()
    if tally.members is not None:
        shifts = np.bincount(tally.members.clusters, shifts * copies).astype(float)
        copies = np.ones(len(shifts))
    return float(copies @ shifts**3 / (copies @ shifts**2 or 1))


class Halves(NamedTuple):
    """The two sides of some splits. Scaled up, a half varies as much as a bootstrap resample."""

    picking: Resamples
    scoring: Resamples

    def with_every_class(self) -> "Halves":
        """Keep the splits in which neither half lacks a class that the sample has."""
        whole = self.scoring.tally
        keep = np.ones(len(self.scoring.tp), bool)
        for half in self:
            for drawn, total in ((half.tp, whole.tp[-1]), (half.fp, whole.fp[-1])):
                keep &= drawn[:, -1] >= _ROUNDING * total
        return Halves(*(replace(half, tp=half.tp[keep], fp=half.fp[keep]) for half in self))


class JointCells:
    """The rows counted by class and by the bin that each model puts them in.

    A model's bins end at the cuts of its outline. Splitting each cell's count binomially is the
    same as tossing a coin for each row, at a cost that does not grow with the rows.
    """

    def __init__(self, truth: Truth, models: Sequence[Ranked], outlines: Sequence[Array]) -> None:
        self._tallies = [m.tally.take(cuts) for m, cuts in zip(models, outlines, strict=True)]
        bins = [np.arange(len(cuts)).repeat(np.diff(cuts, prepend=-1)) for cuts in outlines]
        cell_of_row = ~truth.positive * len(outlines[0]) + bins[0][models[0].row_cuts]
        for model, own in zip(models[1:], bins[1:], strict=True):
            keys = cell_of_row * (own[-1] + 1) + own[model.row_cuts]
            cell_of_row = rank(keys, lower_is_positive=True)[1]
        self._sizes: Array = np.bincount(cell_of_row)
        self._units = np.ones(len(self._sizes))
        if truth.weights is not None:
            totals = np.bincount(cell_of_row, truth.weights)
            # A cell stands for equal rows that have the same sum, and no less variance.
            sizes = totals / (np.bincount(cell_of_row, truth.squares) / totals)
            self._sizes = np.floor(sizes + 1e-9).astype(np.int64)
            self._units = totals / self._sizes
        one_row = np.empty(len(self._sizes), np.intp)
        one_row[cell_of_row] = np.arange(len(cell_of_row))
        self._is_negative = ~truth.positive[one_row]
        self._bins = [own[m.row_cuts[one_row]] for m, own in zip(models, bins, strict=True)]

    def __len__(self) -> int:
        return len(self._sizes)

    def split(self, n_splits: int, rng: np.random.Generator) -> Iterator[list[Halves]]:
        """Some random splits of the rows at a time, as each model's running totals."""
        step = max(1, _DRAWS_AT_ONCE // len(self))
        sums = [self._summing(*model) for model in zip(self._tallies, self._bins, strict=True)]
        for start in range(0, n_splits, step):
            drawn = rng.binomial(self._sizes, 0.5, (min(step, n_splits - start), len(self)))
            weights = drawn * self._units
            yield [
                _halves(tally, *(_running(weights, *side) for side in sides))
                for tally, sides in zip(self._tallies, sums, strict=True)
            ]

    def _summing(self, tally: Tally, bins: Array) -> list[tuple[Array, Array]]:
        """For each class, its cells in a model's order, and how many lie up to each bin's end."""
        sides = []
        for is_negative in (0, 1):
            cells = np.flatnonzero(self._is_negative == is_negative)
            cells = cells[np.argsort(bins[cells], kind="stable")]
            sides.append((cells, np.searchsorted(bins[cells], np.arange(len(tally.tp)), "right")))
        return sides


class JointClusters:
    """As `JointCells`, but a coin is tossed for each cluster, whose rows stay together."""

    def __init__(self, outlines: Sequence[Tally], caution: float, rng: np.random.Generator) -> None:
        members = [each.members for each in outlines if each.members]
        bundles = cluster_sums.bundle(members[0].clusters, rng)
        self._outlines = outlines
        self._totals = [
            cluster_sums.running_totals(*model, bundles)
            for model in zip(members, outlines, strict=True)
        ]
        self._share = 1 / (1 + caution)  # a smaller scoring half varies that much more

    def split(self, n_splits: int, rng: np.random.Generator) -> Iterator[list[Halves]]:
        n_bundles = self._totals[0].shape[1]
        step = max(1, _DRAWS_AT_ONCE // max(n_bundles, *(len(each.tp) for each in self._outlines)))
        for start in range(0, n_splits, step):
            drawn = 1.0 * (rng.random((min(step, n_splits - start), n_bundles)) < self._share)
            yield [
                _halves(outline, *(drawn @ totals))
                for outline, totals in zip(self._outlines, self._totals, strict=True)
            ]


def _halves(whole: Tally, tp: Array, fp: Array) -> Halves:
    """From the running totals of one half. Each is scaled up to the weight of the whole."""

    def scaled_up(tp: Array, fp: Array) -> Resamples:
        weight = tp[:, -1:] + fp[:, -1:]
        scale = (whole.tp[-1] + whole.fp[-1]) / np.where(weight > 0, weight, 1)
        return Resamples(whole, tp * scale, fp * scale)

    # Sums of weights are rounded, so what is left may be a little below zero.
    rest = np.maximum(whole.tp - tp, 0), np.maximum(whole.fp - fp, 0)
    return Halves(scaled_up(*rest), scaled_up(tp, fp))


def _running(drawn: Array, cells: Array, ends: Array) -> Array:
    totals = np.zeros((len(drawn), len(cells) + 1), drawn.dtype)
    np.cumsum(drawn.take(cells, axis=1), axis=1, out=totals[:, 1:])
    return totals.take(ends, axis=1)
