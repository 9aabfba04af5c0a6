"""A model's merit in random halves of the rows: once erring low, and once erring high.

One model is shown to beat another where its low merit is above the other's high one. Neither the
luck of having many cuts nor the luck of just meeting a requirement can then make a winner.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from thresholds.comparing.judging import AVERAGE_PRECISION, judged_by, least_merit
from thresholds.comparing.paired import Halves
from thresholds.core.metrics import Counts, ratio
from thresholds.core.tally import Array
from thresholds.decide.certify import pvalue_to_fail, pvalue_to_pass
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal, Requirement
from thresholds.stats.resampling import Resamples

# How much say the scoring half has in a pick. With a quarter, its optimism makes up for the picking
# half's noise at a smooth peak. With next to none, it only settles ties.
_FAIR_SAY = 0.25
_NO_SAY = 1e-9
# A run starts with this share of the rows of the clearest cut, which was itself picked with luck.
_START_OF_RUN = 0.75
# A requirement is flat where it stays undecided while the odds of being flagged change this much.
_FLAT_ODDS = 2


class Merits(NamedTuple):
    """One value for each split. `optimism` is what `best` owes to being picked in hindsight."""

    cautious: Array
    best: Array
    optimism: Array

    @property
    def generous(self) -> Array:
        """The median spares an objective with a cliff, where a pick's large losses are real."""
        return np.maximum(self.best - np.median(self.optimism), self.cautious)


Scorer = Callable[[Halves, np.random.Generator], Merits]


def scorer(context: Context, cuts: Array, goal: Goal, tail: float, *, plain: bool) -> Scorer:
    """For halves that are totalled at `cuts`. `tail` is the risk allowed to a claim.

    A `plain` scorer makes no allowance for rows or clusters that the sample lacks.
    """
    if judged_by(goal) == AVERAGE_PRECISION:
        # An outline's area is a little off the sweep's, by an amount that is known.
        outline = context.counts_at(cuts)
        offset = context.average_precision - _area(context, outline, outline.tp)
        return partial(_area_merits, context, offset, plain=plain)
    if plain or not goal.requirements:
        doubts = _Doubts(*np.zeros((2, len(cuts) + 1), bool))
    else:
        doubts = _doubts(context, cuts, goal, tail)
    return partial(_pick_merits, context, goal, doubts, plain=plain)


def counts_and_merits(curve: Context, goal: Goal, drawn: Resamples) -> tuple[Counts, Array]:
    """At each cut of each resample, after a first column that stands for flagging nothing."""
    context = curve
    counts = context.resampled_counts(*map(_from_nothing, (drawn.tp, drawn.fp)))
    merits = np.full(counts.tp.shape, -np.inf)
    if callable(goal.maximize):  # which takes a sweep, so it is asked one sweep at a time
        for line, of_line in enumerate(merits):
            own, kept = context.resampled(drawn, line)
            own_merits = np.append(goal.merit(own), -np.inf)[: len(kept)]
            of_line[kept[0] + 1 :] = own_merits.repeat(np.diff(kept, append=drawn.tp.shape[1]))
    else:
        first = 0 if goal.costs else 1  # only a pick by cost may flag nothing
        merits[:, first:] = goal.merit(counts)[:, first:]
    if drawn.tally.ends_unscored:
        merits[:, -1] = -np.inf
    return counts, np.where(np.isnan(merits), -np.inf, merits)


def _from_nothing(by_cut: Array) -> Array:
    return np.insert(by_cut, 0, 0, axis=-1)


class _Doubts(NamedTuple):
    """The cuts that the whole data does not rule out, and those of them on a flat stretch."""

    possible: Array
    flat: Array


def _doubts(context: Context, cuts: Array, goal: Goal, tail: float) -> _Doubts:
    sample, counts = context.sample_at(cuts), context.counts_at(cuts)
    rates = [each.as_rate(counts.n_samples) for each in goal.requirements]
    if not all(each.is_rate for each in rates):  # no test rules a cut out, or proves one
        return _Doubts(*np.ones((2, len(cuts) + 1), bool))
    # Ruling out the best cut in error is a second way to lose, so it gets a smaller risk.
    possible = pvalue_to_fail(sample, rates) > tail / (2 * len(rates))
    odds = ratio(counts.flagged, counts.tn + counts.fn)
    proven = odds[pvalue_to_pass(sample, rates) <= tail]
    none_near = proven.searchsorted(odds / _FLAT_ODDS) == proven.searchsorted(odds * _FLAT_ODDS)
    return _Doubts(_from_nothing(possible), _from_nothing(possible & none_near))


def _pick_merits(
    context: Context,
    goal: Goal,
    doubts: _Doubts,
    halves: Halves,
    rng: np.random.Generator,
    *,
    plain: bool,
) -> Merits:
    if not plain:
        halves = Halves(*(_with_unseen_mistakes(context, half, rng) for half in halves))
    picking, picking_merits = counts_and_merits(context, goal, halves.picking)
    scoring, merits = counts_and_merits(context, goal, halves.scoring)

    def picked(allowed: Array, say: float) -> Array:
        with np.errstate(invalid="ignore"):
            blend = np.where(allowed, (1 - say) * picking_merits + say * merits, -np.inf)
        cuts = blend.argmax(axis=1, keepdims=True)
        return np.where(_at(allowed, cuts), _at(merits, cuts), -np.inf)[:, 0]

    met = goal.is_met(scoring, context.rounding)
    safe = met.copy()
    for requirement in goal.requirements:
        if not requirement.metric.is_monotone:
            safe &= _unbroken_run(requirement, picking, scoring)
    # A cut that truly sits at a limit misses it in half the resamples. Where a miss costs a whole
    # step or a whole flat stretch, those resamples would be counted as evidence against the model.
    lenient = met | doubts.flat | (doubts.possible & _beside(met))

    best = np.where(lenient, merits, -np.inf).max(axis=1)
    with np.errstate(invalid="ignore"):
        optimism = np.nan_to_num(best - picked(lenient, _FAIR_SAY), posinf=0)
    least = least_merit(goal)
    return Merits(np.maximum(picked(safe, _NO_SAY), least), np.maximum(best, least), optimism)


def _at(by_cut: Array, cuts: Array) -> Array:
    return np.take_along_axis(by_cut, cuts, axis=1)


def _beside(cuts: Array) -> Array:
    padded = np.pad(cuts, ((0, 0), (1, 1)))
    return padded[:, :-2] | padded[:, 2:]


def _with_unseen_mistakes(context: Context, half: Resamples, rng: np.random.Generator) -> Resamples:
    """With a false alarm at the first cut and a positive at the last, of exponential weights.

    Halves of a sample without mistakes would all be perfect. With these, a count of no mistakes
    gets the upper bound of an exact binomial interval.
    """
    _, false_alarm, miss, _ = context.design.unseen_weights(context.tally)
    amounts = rng.exponential(size=(2, len(half.tp), 1))
    tp = half.tp.copy()
    tp[:, -1:] += miss * amounts[0]
    return replace(half, tp=tp, fp=half.fp + false_alarm * amounts[1])


def _unbroken_run(requirement: Requirement, picking: Counts, scoring: Counts) -> Array:
    """The cuts that the scoring half reaches without a miss, from a start that the other chose.

    Precision can cross its floor many times, and the furthest crossing is the luckiest.
    """
    sizes = requirement.share.of.size(picking) if requirement.is_rate else picking.flagged
    clarity = np.nan_to_num(requirement.margin(picking) * np.sqrt(sizes), nan=-np.inf)
    fewest = _START_OF_RUN * _at(sizes, clarity.argmax(axis=1, keepdims=True))
    start = np.where(sizes >= fewest, sizes, np.inf).argmin(axis=1, keepdims=True)
    met = requirement.is_met(scoring)
    misses = np.cumsum(~met, axis=1)
    return _at(met, start) & (misses == _at(misses, start))


def _area_merits(
    context: Context, offset: Array, halves: Halves, rng: np.random.Generator, *, plain: bool
) -> Merits:
    """Average precision picks nothing, but each positive lifts the precision at its own score.

    That flatters a model with many cuts, so the cautious merit leaves each positive's own row out.
    The few negatives that score highest cost the most, and halves understate how many there may
    be. So it also has one more beside the highest, of exponential weight, as an exact bound would.
    """
    half, unseen = halves.scoring, np.zeros(1)
    own_row = 2 * context.design.cell_weights(half.tally)[0]  # a half counts each row twice
    if plain:  # among few clusters, the design counts a whole cluster as one row
        own_row = own_row / context.design.class_effects[0]
    else:
        half = _with_unseen_heavy_rows(context, half, rng)
        _, false_alarm, _, _ = context.design.unseen_weights(context.tally)
        unseen = rng.exponential(false_alarm, (len(half.fp), 1)) * (half.tally.fp > 0)
    with np.errstate(invalid="ignore"):  # a half may be empty
        counts, doubted = (context.resampled_counts(half.tp, half.fp + n) for n in (0, unseen))
    others = ratio(np.maximum(half.tp - own_row, 0), half.tp[:, -1:]) * doubted.n_positives
    cautious, best = (
        np.nan_to_num(_area(context, *each) + offset, nan=-np.inf)
        for each in ((doubted, others), (counts, counts.tp))
    )
    return Merits(cautious, best, np.zeros(len(best)))


def _area(context: Context, counts: Counts, hits: Array) -> Array:
    """Average precision, with `hits` as the positives in each precision."""
    precision = np.nan_to_num(ratio(hits, hits + counts.fp), nan=1)
    if context.tally.ends_unscored:  # no threshold flags those rows
        precision[..., -1] = 0
    return (np.diff(ratio(counts.tp, counts.n_positives), prepend=0) * precision).sum(axis=-1)


def _with_unseen_heavy_rows(
    context: Context, half: Resamples, rng: np.random.Generator
) -> Resamples:
    """With one row that scores like the other class, for as much as it outweighs that class's rows.

    Under projection or sampling weights, a mistake too rare to be seen can outweigh all that were.
    """
    _, negative, positive, _ = context.design.unseen_weights(context.tally)
    positive_scale, negative_scale = context.scales
    heavier = negative * negative_scale / (positive * positive_scale)
    amounts = rng.exponential(size=(len(half.tp), 1))
    recall, fpr = (np.nan_to_num(ratio(totals, totals[:, -1:])) for totals in (half.tp, half.fp))
    return replace(
        half,
        tp=half.tp + amounts * fpr * positive * max(1 - heavier, 0),
        fp=half.fp + amounts * recall * negative * max(1 - 1 / heavier, 0),
    )
