"""How far one model's merit is above another's, by a bootstrap of random halves of the rows."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from thresholds.comparing.held_out import Merits, counts_and_merits, scorer
from thresholds.comparing.judging import (
    AVERAGE_PRECISION,
    ROC_AUC,
    JudgedModel,
    judge,
    judged_by,
)
from thresholds.comparing.paired import JointCells, JointClusters, Truth, auc_difference_bounds
from thresholds.core.cuts import NOTHING
from thresholds.core.tally import Array, Numbers
from thresholds.decide.best_cut import best_cut
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal
from thresholds.stats.binomial import Interval
from thresholds.stats.delong import smaller_class
from thresholds.stats.resampling import outline_cuts

_MOST_CELLS = 6000
_MOST_SHARED_ROWS = 20_000  # among many models, nearly every row is a cell of its own
_OUTLINE_SIZES = (1024, 512, 256, 160, 100, 64)
_CLUSTERED_OUTLINE = 256
_PILOT_RESAMPLES = 200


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
    interval = Interval(0.0 - found.interval.high, 0.0 - found.interval.low)
    return Difference(0.0 - found.estimate, interval, found.behind, found.ahead)


def fewest_resamples(tail: float) -> int:
    """With fewer, even the most extreme resample is not as rare as `tail`."""
    return math.ceil(round(1 / tail, 6)) - 1


def bootstrap_differences(
    truth: Truth,
    pair: Sequence[JudgedModel],
    goal: Goal,
    tails: Sequence[float],
    merits: Callable[[], Sequence[Merits]],
) -> list[Difference]:
    """One for each of `tails`, the chance left beyond each end. `merits` splits the rows.

    The merit is that of the observed rates, which estimates the true one. A certified pick would
    add its own caution and its own noise, which say nothing about which model is better.
    """
    one, other = pair
    if one.ranks_like(other):
        return [Difference(0.0, Interval(0.0, 0.0), 0.0, 0.0) for _ in tails]
    goal = replace(goal, confidence_level=None)
    estimate = float(less(*(judge(each.curve, each.row_cuts, goal).merit for each in pair)))
    if truth.withheld:
        return [untested(estimate) for _ in tails]
    if judged_by(goal) == ROC_AUC:  # which picks nothing, and has a formula for its variance
        if not one.is_feasible:
            undefined = Interval(math.nan, math.nan)
            return [Difference(math.nan, undefined, math.nan, math.nan) for _ in tails]
        bounds = (auc_gap_interval(truth, one, other, tail) for tail in tails)
        return [Difference(estimate, each, math.nan, math.nan) for each in bounds]
    first, second = merits()
    at_least, at_most = less(first.cautious, second.generous), less(first.generous, second.cautious)
    return [between_draws(estimate, at_least, at_most, tail) for tail in tails]


def untested(estimate: float) -> Difference:
    """A difference of which nothing can be claimed."""
    return Difference(estimate, Interval(-math.inf, math.inf), math.nan, math.nan)


def auc_gap_interval(truth: Truth, one: JudgedModel, other: JudgedModel, tail: float) -> Interval:
    """The interval for the first model's ROC AUC less the other's."""
    gap = one.curve.roc_auc - other.curve.roc_auc
    if math.isnan(gap) or truth.withheld:
        return Interval(math.nan, math.nan)
    size = min(smaller_class(m.ranked.tally, m.curve.design) for m in (one, other))
    return auc_difference_bounds(truth, one.ranked, other.ranked, gap, size, tail)


def can_split_together(model: JudgedModel) -> bool:
    """Whether any number of such models can share their splits, which is quicker than by pairs."""
    return model.ranked.tally.members is not None or len(model.row_cuts) <= _MOST_SHARED_ROWS


def merits_in_splits(
    truth: Truth, models: Sequence[JudgedModel], goal: Goal, tail: float, n_splits: int, seed: int
) -> list[Merits]:
    """Each model's, in the same random halves of the rows."""
    goal, rng = replace(goal, confidence_level=None), np.random.default_rng(seed)
    outlines, cells = _rows_to_split(truth, models, goal, models[0].curve.design.caution, rng)
    scorers = [
        scorer(model.curve, cuts, goal, tail, plain=False)
        for model, cuts in zip(models, outlines, strict=True)
    ]
    batches = [
        [score(halves, rng) for score, halves in zip(scorers, batch, strict=True)]
        for batch in cells.split(n_splits, rng)
    ]
    return [Merits(*merits) for merits in np.concatenate(batches, axis=-1)]


def leads_in_plain_splits(
    truth: Truth, pair: Sequence[JudgedModel], goal: Goal, tail: float, n_splits: int, seed: int
) -> bool:
    """Whether the first model would beat the second, with no allowance for what was not drawn.

    Among few clusters many halves lack a class and can show nothing, so those are left out.
    """
    goal, rng = replace(goal, confidence_level=None), np.random.default_rng(seed)
    outlines, cells = _rows_to_split(truth, pair, goal, 1, rng)
    first, second = (
        scorer(model.curve, cuts, goal, tail, plain=True)
        for model, cuts in zip(pair, outlines, strict=True)
    )
    is_ahead: list[bool] = []
    for batch in cells.split(n_splits, rng):
        one, other = (halves.with_every_class() for halves in batch)
        if len(one.scoring.tp):
            is_ahead.extend(less(first(one, rng).cautious, second(other, rng).generous) > 0)
    return bool(sum(is_ahead) >= (1 - tail) * len(is_ahead))


def between_draws(estimate: float, at_least: Array, at_most: Array, tail: float) -> Difference:
    """From draws of a difference that err low, and the same draws erring high."""
    at_least, at_most = np.sort(at_least), np.sort(at_most)
    outside = math.floor(round(tail * (len(at_least) + 1), 6))
    # The estimate flatters the model with more cuts, so it may lie beyond the resamples.
    low, high = min(float(at_least[outside - 1]), estimate), max(float(at_most[-outside]), estimate)
    ahead, behind = float(np.mean(at_least > 0)), float(np.mean(at_most < 0))
    return Difference(estimate, Interval(low, high), ahead, behind)


def _rows_to_split(
    truth: Truth,
    judged: Sequence[JudgedModel],
    goal: Goal,
    caution: float,
    rng: np.random.Generator,
) -> tuple[list[Array], JointCells | JointClusters]:
    """The cuts at which each model is totalled, as many as is quick, and the rows counted there."""
    outliners, models = [_outliner(m.curve, goal, rng) for m in judged], [m.ranked for m in judged]
    if models[0].tally.members is not None:
        outlines = [outline(_CLUSTERED_OUTLINE) for outline in outliners]
        tallies = [m.tally.take(cuts) for m, cuts in zip(models, outlines, strict=True)]
        return outlines, JointClusters(tallies, caution, rng)
    for size in _OUTLINE_SIZES:
        outlines = [outline(size) for outline in outliners]
        if len(cells := JointCells(truth, models, outlines)) <= _MOST_CELLS or len(models) > 2:
            break
    return outlines, cells


def less(first: Numbers, second: Numbers) -> Array:
    """A difference in which rounding settles no tie, and two infeasible models are equal."""
    with np.errstate(invalid="ignore"):
        return np.where(np.isclose(first, second, rtol=1e-12, atol=1e-15), 0.0, first - second)


def _outliner(curve: Context, goal: Goal, rng: np.random.Generator) -> Callable[[int], Array]:
    """A function from a size to about so many cuts, chosen where they matter to the merit."""
    candidates = _candidates(curve, goal)
    last_scored = candidates[candidates < len(curve)][-1:]  # rows without a score come after it

    @cache
    def picks() -> Array | None:
        return None if judged_by(goal) == AVERAGE_PRECISION else _picks(curve, goal, rng)

    def outline(size: int) -> Array:
        if len(candidates) <= size or (picked := picks()) is None:
            return np.union1d(_spread(candidates, size), last_scored)
        spread = size // 4
        among_picks = np.quantile(picked, np.linspace(0, 1, size - spread)).round().astype(np.int64)
        return np.unique(np.concatenate([_spread(candidates, spread), picked[:1], among_picks]))

    return outline


def _candidates(curve: Context, goal: Goal) -> Array:
    """The cuts that can matter. One that adds only negatives is no better than the one before."""
    positives = curve.tally.tp
    if callable(goal.maximize) or "min_flagged" in goal.limits:
        return np.arange(len(positives))
    matters = np.diff(positives, prepend=0) > 0
    matters[[0, -1]] = True
    return np.flatnonzero(matters)


def _spread(cuts: Array, size: int) -> Array:
    """Some of `cuts`, closest together at the strict end, where precision moves most."""
    if len(cuts) <= size:
        return cuts
    return np.unique(cuts[(np.linspace(0, 1, size) ** 2 * (len(cuts) - 1)).astype(np.int64)])


def _picks(curve: Context, goal: Goal, rng: np.random.Generator) -> Array | None:
    """The cut picked, then those that a quick bootstrap of this model alone picks."""
    context, own = curve, best_cut(curve, goal)
    cuts = outline_cuts(context.tally, None if own == NOTHING else own)
    drawn = context.design.resample(context.tally.take(cuts), _PILOT_RESAMPLES, rng)
    counts, merits = counts_and_merits(curve, goal, drawn)
    merits = np.where(goal.is_met(counts, context.rounding), merits, -np.inf)[:, 1:]
    picks = cuts[merits.argmax(axis=1)[merits.max(axis=1) > -np.inf]]
    if own is not None and own != NOTHING:
        picks = np.concatenate([[own], picks])
    if not len(picks):
        return None
    # The full bootstrap reaches further than a few hundred resamples do.
    room = np.ptp(picks) // 2 + 1
    return np.concatenate([picks, np.clip([picks.min() - room, picks.max() + room], 0, cuts[-1])])
