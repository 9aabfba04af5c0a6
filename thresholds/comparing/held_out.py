"""Test whether one model's best threshold does better on new data than another's.

The method is repeated hold-out validation. The rows, or the clusters, are split at random into a
picking half and a scoring half, and every model gets the same splits. In each split a model has two
merits, by which is meant the value of the objective:

- Its *held-out* merit is that of a threshold picked on one half and scored on the other. It errs
  low, since the pick had only half of the rows.
- Its *corrected* merit is the best on the scoring half, less the optimism of picking and scoring on
  the same rows. It errs high, since it gets the benefit of the doubt about each requirement.

One model beats another if its held-out merit is above the other's corrected one in nearly every
split. So neither having more thresholds nor meeting a requirement by luck makes a winner.

Scaled up, a random half varies as much as a bootstrap resample, so the splits give percentile
intervals. That assumes independent rows or clusters. The test has no published source and no proof:
docs/evidence.md measures its error rate by simulation.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import NamedTuple

import numpy as np

from thresholds.comparing.pairs import (
    Difference,
    Model,
    SharedRows,
    percentile_difference,
    subtract,
)
from thresholds.core.cuts import NOTHING
from thresholds.core.kernel.counting import rank
from thresholds.core.metrics import Counts, ratio
from thresholds.core.tally import Array, Tally
from thresholds.decide.best_cut import best_cut
from thresholds.decide.certify import pvalue_to_fail, pvalue_to_pass
from thresholds.decide.context import Context
from thresholds.decide.goal import Goal, Requirement
from thresholds.stats import cluster_variance
from thresholds.stats.resampling import Resamples, outline_cuts

# The scoring half's weight in a pick. With a quarter, its optimism makes up for the picking half's
# noise at a smooth peak. With next to none, it only settles ties.
_UNBIASED_WEIGHT = 0.25
_TIE_WEIGHT = 1e-9
# A run starts with this share of the rows of the clearest cut, which was itself picked with luck.
_START_OF_RUN = 0.75
# A requirement is flat where it stays undecided while the odds of being flagged change this much.
_FLAT_ODDS = 2

# Each model is totalled only at an *outline* of its cuts, so that time hardly grows with the rows.
_OUTLINE_SIZES = (1024, 512, 256, 160, 100, 64)
_CLUSTERED_OUTLINE = 256
_MOST_CELLS = 6000
_MOST_SHARED_ROWS = 20_000  # among many models, nearly every row is a cell of its own
_PILOT_RESAMPLES = 200
_DRAWS_AT_ONCE = 1 << 19
_ROUNDING = 1e-9  # the share of a total that sums of weights may be off by


class Merits(NamedTuple):
    """One model's merits, with a value for each split."""

    held_out: Array
    apparent: Array  # the best on the scoring half
    optimism: Array  # what that owes to being picked in hindsight

    @property
    def corrected(self) -> Array:
        """The median spares an objective with a cliff, where a pick's large losses are real."""
        return np.maximum(self.apparent - np.median(self.optimism), self.held_out)


class Halves(NamedTuple):
    """The two sides of some splits, each scaled up to the weight of the whole."""

    picking: Resamples
    scoring: Resamples


def held_out_difference(estimate: float, first: Merits, second: Merits, alpha: float) -> Difference:
    """Bound the first model's merit less the second's. Each end errs with a chance of `alpha`."""
    lows = subtract(first.held_out, second.corrected)
    highs = subtract(first.corrected, second.held_out)
    return percentile_difference(estimate, lows, highs, alpha)


def can_share_splits(model: Model) -> bool:
    """Tell whether many such models can be split at once, which is quicker than by pairs."""
    return model.context.tally.members is not None or len(model.row_cuts) <= _MOST_SHARED_ROWS


@dataclass(frozen=True, eq=False)
class HeldOutTest:
    """The terms on which models are split and scored."""

    rows: SharedRows
    goal: Goal
    by_average_precision: bool  # if so, nothing is picked
    least_merit: float  # that of a model with no usable threshold
    alpha: float  # the chance of error allowed to one claim
    n_splits: int
    seed: int
    plain: bool = False  # whether to make no allowance for rows or clusters that the sample lacks

    def merits(self, models: Sequence[Model]) -> list[Merits]:
        """Score each model in the same random splits."""
        rng = np.random.default_rng(self.seed)
        outlines, splitter = self._splitter(models, rng)
        scorers = [
            self._scorer(model.context, cuts, rng)
            for model, cuts in zip(models, outlines, strict=True)
        ]
        batches = []
        for batch in splitter.split(self.n_splits, rng):
            usable = map(_with_every_class, batch) if self.plain else batch
            batches.append([score(halves) for score, halves in zip(scorers, usable, strict=True)])
        return [Merits(*merits) for merits in np.concatenate(batches, axis=-1)]

    def leads_plainly(self, first: Model, second: Model) -> bool:
        """Tell whether the first would win, with no allowance for what was not drawn."""
        one, other = replace(self, plain=True).merits([first, second])
        if not len(one.held_out):  # no split could show otherwise
            return True
        return bool(np.mean(subtract(one.held_out, other.corrected) > 0) >= 1 - self.alpha)

    def _splitter(
        self, models: Sequence[Model], rng: np.random.Generator
    ) -> tuple[list[Array], "CellSplitter | ClusterSplitter"]:
        """Choose each model's outline, as fine as is quick, and count the rows by those."""
        outliners = [self._outliner(model.context, rng) for model in models]
        some = models[0].context
        if some.tally.members is not None:
            outlines = [outline(_CLUSTERED_OUTLINE) for outline in outliners]
            caution = 1 if self.plain else some.design.caution
            return outlines, ClusterSplitter(models, outlines, caution, rng)
        for size in _OUTLINE_SIZES:
            outlines = [outline(size) for outline in outliners]
            cells = CellSplitter(self.rows, models, outlines)
            if len(cells) <= _MOST_CELLS or len(models) > 2:
                break
        return outlines, cells

    def _outliner(self, context: Context, rng: np.random.Generator) -> Callable[[int], Array]:
        """Make a function from a size to about so many cuts, where they matter to the merit."""
        candidates = _candidate_cuts(context, self.goal)
        last_scored = candidates[candidates < len(context)][-1:]  # unscored rows come after it

        @cache
        def likely_picks() -> Array | None:
            return None if self.by_average_precision else _likely_picks(context, self.goal, rng)

        def outline(size: int) -> Array:
            if len(candidates) <= size or (picks := likely_picks()) is None:
                return np.union1d(_thinned(candidates, size), last_scored)
            elsewhere = _thinned(candidates, size // 4)
            near = np.quantile(picks, np.linspace(0, 1, size - size // 4)).round().astype(np.int64)
            return np.unique(np.concatenate([elsewhere, picks[:1], near]))

        return outline

    def _scorer(
        self, context: Context, cuts: Array, rng: np.random.Generator
    ) -> Callable[[Halves], Merits]:
        """Make a function that scores halves which are totalled at `cuts`."""
        if self.by_average_precision:
            # An outline's area is a little off the sweep's, by an amount that is known.
            outline = context.counts_at(cuts)
            offset = context.average_precision - _average_precision(context, outline, outline.tp)
            return partial(self._score_area, context, offset, rng)
        return partial(self._score_picks, context, self._undecided(context, cuts), rng)

    def _undecided(self, context: Context, cuts: Array) -> tuple[Array, Array]:
        """Mask the cuts that the whole data does not rule out, and those on a flat stretch."""
        if self.plain or not self.goal.requirements:
            return np.zeros(len(cuts) + 1, bool), np.zeros(len(cuts) + 1, bool)
        sample, counts = context.sample_at(cuts), context.counts_at(cuts)
        rates = [each.as_rate(counts.n_samples) for each in self.goal.requirements]
        if not all(each.is_rate for each in rates):  # no test rules a cut out, or proves one
            return np.ones(len(cuts) + 1, bool), np.ones(len(cuts) + 1, bool)
        # Ruling out the best cut in error is a second way to lose, so it gets a smaller chance.
        possible = pvalue_to_fail(sample, rates) > self.alpha / (2 * len(rates))
        odds = ratio(counts.flagged, counts.tn + counts.fn)
        proven = odds[pvalue_to_pass(sample, rates) <= self.alpha]
        none_near = proven.searchsorted(odds / _FLAT_ODDS) == proven.searchsorted(odds * _FLAT_ODDS)
        return _from_nothing(possible), _from_nothing(possible & none_near)

    def _score_picks(
        self,
        context: Context,
        undecided: tuple[Array, Array],
        rng: np.random.Generator,
        halves: Halves,
    ) -> Merits:
        if not self.plain:
            halves = Halves(*(_with_unseen_mistakes(context, half, rng) for half in halves))
        picking, picking_merits = counts_and_merits(context, self.goal, halves.picking)
        scoring, merits = counts_and_merits(context, self.goal, halves.scoring)

        def merit_of_pick(allowed: Array, weight: float) -> Array:
            with np.errstate(invalid="ignore"):
                blend = np.where(allowed, (1 - weight) * picking_merits + weight * merits, -np.inf)
            cuts = blend.argmax(axis=1, keepdims=True)
            return np.where(_at(allowed, cuts), _at(merits, cuts), -np.inf)[:, 0]

        met = self.goal.is_met(scoring, context.rounding)
        strict = met.copy()
        for requirement in self.goal.requirements:
            if not requirement.metric.is_monotone:
                strict &= _unbroken_run(requirement, picking, scoring)
        held_out = merit_of_pick(strict, _TIE_WEIGHT)

        # A cut that truly sits at a limit misses it in half of the splits. Where a miss costs a
        # whole step or a whole flat stretch, those would be counted as evidence against the model.
        possible, flat = undecided
        lenient = met | flat | (possible & _beside(met))
        apparent = np.where(lenient, merits, -np.inf).max(axis=1)
        with np.errstate(invalid="ignore"):
            optimism = np.nan_to_num(apparent - merit_of_pick(lenient, _UNBIASED_WEIGHT), posinf=0)
        least = self.least_merit
        return Merits(np.maximum(held_out, least), np.maximum(apparent, least), optimism)

    def _score_area(
        self, context: Context, offset: Array, rng: np.random.Generator, halves: Halves
    ) -> Merits:
        """Score average precision, in which each positive lifts the precision at its own score.

        That flatters a model with many cuts, so the held-out merit leaves each positive's own row
        out. The few negatives that score highest cost the most, and halves understate how many
        there may be. So it also has one more beside the highest, as an exact bound would.
        """
        half, unseen = halves.scoring, np.zeros(1)
        own_row = 2 * context.design.cell_weights(half.tally)[0]  # a half counts each row twice
        if self.plain:  # among few clusters, the design counts a whole cluster as one row
            own_row = own_row / context.design.class_effects[0]
        else:
            half = _with_unseen_heavy_row(context, half, rng)
            _, false_alarm, _, _ = context.design.unseen_weights(context.tally)
            unseen = np.where(half.tally.fp > 0, rng.exponential(false_alarm, (len(half.fp), 1)), 0)
        with np.errstate(invalid="ignore"):  # a half may be empty
            counts = context.resampled_counts(half.tp, half.fp)
            worse = context.resampled_counts(half.tp, half.fp + unseen)
        others = ratio(np.maximum(half.tp - own_row, 0), half.tp[:, -1:]) * worse.n_positives
        held_out = np.nan_to_num(_average_precision(context, worse, others) + offset, nan=-np.inf)
        area = _average_precision(context, counts, counts.tp)
        return Merits(held_out, np.nan_to_num(area + offset, nan=-np.inf), np.zeros(len(area)))


# Scoring a half. Each array has a line for each split and a column for each cut.


def counts_and_merits(context: Context, goal: Goal, drawn: Resamples) -> tuple[Counts, Array]:
    """Score each cut of each resample, after a first column that stands for flagging nothing."""
    counts = context.resampled_counts(_from_nothing(drawn.tp), _from_nothing(drawn.fp))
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


def _at(by_cut: Array, cuts: Array) -> Array:
    return np.take_along_axis(by_cut, cuts, axis=1)


def _beside(mask: Array) -> Array:
    padded = np.pad(mask, ((0, 0), (1, 1)))
    return padded[:, :-2] | padded[:, 2:]


def _unbroken_run(requirement: Requirement, picking: Counts, scoring: Counts) -> Array:
    """Mask the cuts that the scoring half reaches without a miss, from a start picked on the other.

    Precision can cross its floor many times, and the furthest crossing is the luckiest.
    """
    sizes = requirement.share.of.size(picking) if requirement.is_rate else picking.flagged
    clarity = np.nan_to_num(requirement.margin(picking) * np.sqrt(sizes), nan=-np.inf)
    fewest = _at(sizes, clarity.argmax(axis=1, keepdims=True))
    if requirement.is_rate:  # which is better still on fewer rows, as F1 is not
        fewest = _START_OF_RUN * fewest
    start = np.where(sizes >= fewest, sizes, np.inf).argmin(axis=1, keepdims=True)
    met = requirement.is_met(scoring)
    misses = np.cumsum(~met, axis=1)
    return _at(met, start) & (misses == _at(misses, start))


def _average_precision(context: Context, counts: Counts, hits: Array) -> Array:
    """Compute average precision, with `hits` as the positives in each precision."""
    precision = np.nan_to_num(ratio(hits, hits + counts.fp), nan=1)
    if context.tally.ends_unscored:  # no threshold flags those rows
        precision[..., -1] = 0
    return (np.diff(ratio(counts.tp, counts.n_positives), prepend=0) * precision).sum(axis=-1)


def _with_unseen_mistakes(context: Context, half: Resamples, rng: np.random.Generator) -> Resamples:
    """Add a false alarm at the first cut and a positive at the last, of exponential weights.

    Halves of a sample without mistakes would all be perfect. With these, a count of no mistakes
    gets the upper bound of an exact binomial interval.
    """
    _, false_alarm, miss, _ = context.design.unseen_weights(context.tally)
    amounts = rng.exponential(size=(2, len(half.tp), 1))
    tp = half.tp.copy()
    tp[:, -1:] += miss * amounts[0]
    return replace(half, tp=tp, fp=half.fp + false_alarm * amounts[1])


def _with_unseen_heavy_row(
    context: Context, half: Resamples, rng: np.random.Generator
) -> Resamples:
    """Add a row that scores like the other class, for as much as it outweighs that class's rows.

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


# Choosing an outline.


def _candidate_cuts(context: Context, goal: Goal) -> Array:
    """List the cuts that can matter. One that adds only negatives is no better than the last."""
    positives = context.tally.tp
    if callable(goal.maximize) or "min_flagged" in goal.limits:
        return np.arange(len(positives))
    matters = np.diff(positives, prepend=0) > 0
    matters[[0, -1]] = True
    return np.flatnonzero(matters)


def _thinned(cuts: Array, size: int) -> Array:
    """Keep some of `cuts`, closest together at the strict end, where precision moves most."""
    if len(cuts) <= size:
        return cuts
    return np.unique(cuts[(np.linspace(0, 1, size) ** 2 * (len(cuts) - 1)).astype(np.int64)])


def _likely_picks(context: Context, goal: Goal, rng: np.random.Generator) -> Array | None:
    """List the cut that is picked, and then those that a quick bootstrap of this model picks."""
    own = best_cut(context, goal)
    cuts = outline_cuts(context.tally, None if own == NOTHING else own)
    drawn = context.design.resample(context.tally.take(cuts), _PILOT_RESAMPLES, rng)
    counts, merits = counts_and_merits(context, goal, drawn)
    merits = np.where(goal.is_met(counts, context.rounding), merits, -np.inf)[:, 1:]
    picks = cuts[merits.argmax(axis=1)[merits.max(axis=1) > -np.inf]]
    if own is not None and own != NOTHING:
        picks = np.concatenate([[own], picks])
    if not len(picks):
        return None
    # All the splits reach further than a few hundred resamples do.
    room = np.ptp(picks) // 2 + 1
    return np.concatenate([picks, np.clip([picks.min() - room, picks.max() + room], 0, cuts[-1])])


# Splitting the rows.


class CellSplitter:
    """Splits rows that are counted in cells, by class and by the bin that each model puts them in.

    A model's bins end at the cuts of its outline. Splitting each cell's count binomially is the
    same as tossing a coin for each row, at a cost that does not grow with the rows.
    """

    def __init__(
        self, rows: SharedRows, models: Sequence[Model], outlines: Sequence[Array]
    ) -> None:
        self._tallies = _tallies_at(models, outlines)
        bins = [np.arange(len(cuts)).repeat(np.diff(cuts, prepend=-1)) for cuts in outlines]
        cell_of_row = np.where(rows.positive, 0, len(outlines[0])) + bins[0][models[0].row_cuts]
        for model, own in zip(models[1:], bins[1:], strict=True):
            keys = cell_of_row * (own[-1] + 1) + own[model.row_cuts]
            cell_of_row = rank(keys, lower_is_positive=True)[1]
        self._sizes: Array = np.bincount(cell_of_row)
        self._row_weights = np.ones(len(self._sizes))
        if rows.weights is not None:
            totals = np.bincount(cell_of_row, rows.weights)
            # A cell stands for equal rows that have the same sum, and no less variance.
            sizes = totals / (np.bincount(cell_of_row, rows.squares) / totals)
            self._sizes = np.floor(sizes + 1e-9).astype(np.int64)
            self._row_weights = totals / self._sizes
        row_of_cell = np.empty(len(self._sizes), np.intp)
        row_of_cell[cell_of_row] = np.arange(len(cell_of_row))
        self._positive = rows.positive[row_of_cell]
        self._bins = [own[m.row_cuts[row_of_cell]] for m, own in zip(models, bins, strict=True)]

    def __len__(self) -> int:
        return len(self._sizes)

    def split(self, n_splits: int, rng: np.random.Generator) -> Iterator[list[Halves]]:
        """Yield some random splits at a time, as each model's running totals."""
        step = max(1, _DRAWS_AT_ONCE // len(self))
        orders = [self._order(*model) for model in zip(self._tallies, self._bins, strict=True)]
        for start in range(0, n_splits, step):
            drawn = rng.binomial(self._sizes, 0.5, (min(step, n_splits - start), len(self)))
            weights = drawn * self._row_weights
            yield [
                _halves(tally, *(_running_totals(weights, *order) for order in by_class))
                for tally, by_class in zip(self._tallies, orders, strict=True)
            ]

    def _order(self, tally: Tally, bins: Array) -> list[tuple[Array, Array]]:
        """Sort each class's cells as a model does, and count how many lie up to each bin's end."""
        by_class = []
        for mask in (self._positive, ~self._positive):
            cells = np.flatnonzero(mask)
            cells = cells[np.argsort(bins[cells], kind="stable")]
            ends = np.searchsorted(bins[cells], np.arange(len(tally.tp)), "right")
            by_class.append((cells, ends))
        return by_class


class ClusterSplitter:
    """Splits rows by tossing a coin for each cluster, so that a cluster's rows stay together."""

    def __init__(
        self,
        models: Sequence[Model],
        outlines: Sequence[Array],
        caution: float,
        rng: np.random.Generator,
    ) -> None:
        self._tallies = _tallies_at(models, outlines)
        members = [each.members for each in self._tallies if each.members]
        bundles = cluster_variance.bundle(members[0].clusters, rng)
        self._totals = [
            cluster_variance.running_totals(*model, bundles)
            for model in zip(members, self._tallies, strict=True)
        ]
        self._share = 1 / (1 + caution)  # a smaller scoring half varies that much more

    def split(self, n_splits: int, rng: np.random.Generator) -> Iterator[list[Halves]]:
        """Yield some random splits at a time, as each model's running totals."""
        n_bundles = self._totals[0].shape[1]
        step = max(1, _DRAWS_AT_ONCE // max(n_bundles, *(len(each.tp) for each in self._tallies)))
        for start in range(0, n_splits, step):
            drawn = rng.random((min(step, n_splits - start), n_bundles)) < self._share
            yield [
                _halves(tally, *(drawn.astype(float) @ totals))
                for tally, totals in zip(self._tallies, self._totals, strict=True)
            ]


def _tallies_at(models: Sequence[Model], outlines: Sequence[Array]) -> list[Tally]:
    return [model.context.tally.take(cuts) for model, cuts in zip(models, outlines, strict=True)]


def _running_totals(weights: Array, cells: Array, ends: Array) -> Array:
    totals = np.zeros((len(weights), len(cells) + 1), weights.dtype)
    np.cumsum(weights.take(cells, axis=1), axis=1, out=totals[:, 1:])
    return totals.take(ends, axis=1)


def _halves(whole: Tally, tp: Array, fp: Array) -> Halves:
    """Make both halves from the running totals of the scoring one."""

    def scaled_up(tp: Array, fp: Array) -> Resamples:
        weight = tp[:, -1:] + fp[:, -1:]
        scale = (whole.tp[-1] + whole.fp[-1]) / np.where(weight > 0, weight, 1)
        return Resamples(whole, tp * scale, fp * scale)

    # Sums of weights are rounded, so what is left may be a little off zero.
    rest = np.maximum(whole.tp - tp, 0), np.maximum(whole.fp - fp, 0)
    return Halves(scaled_up(*rest), scaled_up(tp, fp))


def _with_every_class(halves: Halves) -> Halves:
    """Leave out the splits in which a half lacks a class, as many do among few clusters."""
    whole = halves.scoring.tally
    keep = np.ones(len(halves.scoring.tp), bool)
    for half in halves:
        keep &= half.tp[:, -1] >= _ROUNDING * whole.tp[-1]
        keep &= half.fp[:, -1] >= _ROUNDING * whole.fp[-1]
    return Halves(*(replace(half, tp=half.tp[keep], fp=half.fp[keep]) for half in halves))
