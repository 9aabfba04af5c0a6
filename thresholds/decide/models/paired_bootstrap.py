"""How far one model's merit is above another's, by a bootstrap that picks again each time."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from thresholds.core.curve import Curve
from thresholds.core.tally import Array
from thresholds.decide.goal import Goal
from thresholds.decide.models.standing import AVERAGE_PRECISION, judged_by, merits
from thresholds.decide.search import NOTHING, best_row
from thresholds.stats.binomial import Interval
from thresholds.stats.paired import JointCells, Ranked, Truth
from thresholds.stats.resampling import Resamples, outline_rows, resample

_MOST_CELLS = 6000
_OUTLINE_SIZES = (1024, 512, 256, 160, 100, 64)
_PILOT_RESAMPLES = 200


@dataclass(frozen=True, eq=False)
class Entrant:
    curve: Curve
    places: Array  # of each row among the curve's thresholds

    @property
    def ranked(self) -> Ranked:
        return Ranked(self.curve._tally, self.places)


@dataclass(frozen=True)
class Difference:
    """The first model's merit less the second's, so that above zero the first is better.

    `interval` is corrected for the number of models. `ahead` and `behind` are the shares of
    resamples in which the first was better and worse; ties count as neither.
    """

    estimate: float
    interval: Interval
    ahead: float
    behind: float

    def _reversed(self) -> "Difference":
        low, high = self.interval
        return Difference(
            0.0 - self.estimate, Interval(0.0 - high, 0.0 - low), self.behind, self.ahead
        )


def fewest_resamples(tail: float) -> int:
    """With fewer, even the most extreme resample is not as rare as `tail`."""
    return math.ceil(round(1 / tail, 6)) - 1


def bootstrap_difference(
    truth: Truth, pair: Sequence[Entrant], goal: Goal, tail: float, n_resamples: int, seed: int
) -> Difference:
    """`tail` is the chance left beyond each end of the interval.

    The merit is that of the observed rates, which estimates the true one. A certified pick would
    add its own caution and its own noise, which say nothing about which model is better.
    """
    goal, rng = replace(goal, confidence_level=None), np.random.default_rng(seed)
    # One seed for both, so that models which rank alike get the same outline.
    outliners = [_outliner(each.curve, goal, np.random.default_rng([seed, 1])) for each in pair]
    for size in _OUTLINE_SIZES:
        outlines = [outline(size) for outline in outliners]
        cells = JointCells(truth, [each.ranked for each in pair], outlines)
        if len(cells) <= _MOST_CELLS:
            break

    def gaps(drawn: Sequence[Resamples]) -> Array:
        first, second = (merits(e.curve, goal, d)[1] for e, d in zip(pair, drawn, strict=True))
        return _less(first, second)

    draws = np.concatenate([gaps(drawn) for drawn in cells.resample(n_resamples, rng)])
    tallies = (each.curve._tally.take(rows) for each, rows in zip(pair, outlines, strict=True))
    estimate = float(gaps([Resamples(t, t.tp[None], t.fp[None]) for t in tallies])[0])
    if judged_by(goal) == AVERAGE_PRECISION:
        # An outline's area is a little off the sweep's, by an amount that is known.
        exact = float(_less(*(each.curve.average_precision for each in pair)))
        draws = np.where(draws == 0, 0, _less(draws + exact, estimate))
        estimate = exact
    draws.sort()
    outside = math.floor(round(tail * (n_resamples + 1), 6))
    interval = Interval(float(draws[outside - 1]), float(draws[-outside]))
    return Difference(estimate, interval, float(np.mean(draws > 0)), float(np.mean(draws < 0)))


def _less(first: Any, second: Any) -> Array:
    """A difference in which rounding settles no tie, and two infeasible models are equal."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isclose(first, second, rtol=1e-12, atol=1e-15), 0.0, first - second)


def _outliner(curve: Curve, goal: Goal, rng: np.random.Generator) -> Callable[[int], Array]:
    """A function from a size to about so many rows, chosen where they matter to the merit."""
    candidates = _candidates(curve, goal)

    @cache
    def picks() -> Array | None:
        return None if judged_by(goal) == AVERAGE_PRECISION else _picks(curve, goal, rng)

    def outline(size: int) -> Array:
        if len(candidates) <= size or (picked := picks()) is None:
            return _spread(candidates, size)
        spread = size // 4
        among_picks = np.quantile(picked, np.linspace(0, 1, size - spread)).round().astype(np.int64)
        return np.unique(np.concatenate([_spread(candidates, spread), picked[:1], among_picks]))

    return outline


def _candidates(curve: Curve, goal: Goal) -> Array:
    """The rows that can matter. One that adds only negatives is no better than the one before."""
    if callable(goal.maximize) or "min_flagged" in goal.limits:
        return np.arange(len(curve))
    matters = np.diff(curve._tally.tp, prepend=0) > 0
    matters[[0, -1]] = True
    return np.flatnonzero(matters)


def _spread(rows: Array, size: int) -> Array:
    """Some of `rows`, closest together at the strict end, where precision moves most."""
    if len(rows) <= size:
        return rows
    return np.unique(rows[(np.linspace(0, 1, size) ** 2 * (len(rows) - 1)).astype(np.int64)])


def _picks(curve: Curve, goal: Goal, rng: np.random.Generator) -> Array | None:
    """The row picked, then those that a quick bootstrap of this model alone picks."""
    own = best_row(curve, goal)
    rows = outline_rows(curve._tally, None if own == NOTHING else own)
    found = merits(curve, goal, resample(curve._tally.take(rows), _PILOT_RESAMPLES, rng))[0]
    picks = rows[found[found != NOTHING]]
    if own is not None and own != NOTHING:
        picks = np.concatenate([[own], picks])
    if not len(picks):
        return None
    # The full bootstrap reaches further than a few hundred resamples do.
    room = np.ptp(picks) // 2 + 1
    return np.concatenate([picks, np.clip([picks.min() - room, picks.max() + room], 0, rows[-1])])
