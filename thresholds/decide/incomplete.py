"""Rows that lack a score or a label: how they are counted, and what they could have been.

Rows dropped at random change nothing. Where the dropping visibly depends on the label or on the
score, a claim must also hold in the worst and the best case for the rows that were dropped.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from thresholds.core import cuts
from thresholds.core.binning import grid
from thresholds.core.binning.bins import Bins, PendingBins, count_rows, each_score
from thresholds.core.binning.edges import Cap
from thresholds.core.coarse import CoarseTally, tally_of
from thresholds.core.cuts import NOTHING, Cuts
from thresholds.core.metrics import Counts, ratio
from thresholds.core.stored import State
from thresholds.core.tally import Array, Members, Numbers, Tally
from thresholds.decide.context import Context, LeftOut
from thresholds.inputs.provenance import Dropped, Provenance
from thresholds.inputs.rows import Rows
from thresholds.stats.binomial import WeightedCount
from thresholds.stats.sample import Sample

_CHANCE = 0.01  # a dependence that is less likely than this by chance is visible
_PLAIN_GAP = 0.25  # and so is this gap between the classes' shares, on however few rows
_PLACES = 12  # at which the scores are compared, from each end of the sweep
_GRID = Cap(2)  # which keeps the scores of unlabelled rows in bounded memory


@dataclass
class Incomplete:
    """Rows with a label and no score, and rows with a score alone, in a form that adds up."""

    unscored: PendingBins = field(default_factory=PendingBins)
    unlabelled: PendingBins = field(default_factory=PendingBins)
    level: int = grid.EXACT

    @classmethod
    def of(cls, rows: Rows, groups: Array | None = None, column: int = 1) -> Self:
        """`groups` numbers the rows as given. `column` is the positive one of a score matrix."""
        found, partial = cls(), rows.partial
        if partial is None:
            return found
        masked = next(iter(partial.scores.values()))
        scores = masked if masked.ndim == 1 else masked[:, column]
        has_score = ~np.ma.getmaskarray(scores)
        squares = rows.provenance.design.needs_squares

        def add(pile: PendingBins, some: Array, positive: Array, scores: Array) -> None:
            if not some.any():
                return
            weights = None if partial.weights is None else partial.weights[some]
            values = None if partial.values is None else partial.values[some]
            numbers = None if groups is None else groups[partial.places[some]]
            bins = count_rows(
                positive[some], scores[some], each_score, weights, numbers, values, squares=squares
            )
            pile.add(bins)

        has_only_label = ~has_score & (partial.labels >= 0)
        add(found.unscored, has_only_label, partial.labels > 0, np.zeros(len(scores)))
        add(found.unlabelled, has_score, np.zeros(len(scores), bool), scores.data)
        return found

    def absorb(self, other: Self) -> None:
        self.level = max(self.level, other.level)
        for ours, theirs in [(self.unscored, other.unscored), (self.unlabelled, other.unlabelled)]:
            for piece in theirs.pieces:
                ours.add(piece)
            if ours.is_due:
                self._merged(ours)

    def _merged(self, pile: PendingBins) -> Bins:
        def divide(ascending: Array) -> Array:
            self.level = grid.level_for(ascending, _GRID, self.level)
            return grid.on_grid(self.level, _GRID, lower_is_positive=False)(ascending)

        return pile.merge(divide, np.result_type(*{piece.low.dtype for piece in pile.pieces}))

    def by_group(self) -> dict[int, "Incomplete"]:
        found: dict[int, Incomplete] = {}
        for name in ("unscored", "unlabelled"):
            if (pile := getattr(self, name)).pieces:
                bins = self._merged(pile)
                numbers, starts = np.unique(np.asarray(bins.groups), return_index=True)
                stops = [*starts[1:], None]
                for number, start, stop in zip(numbers.tolist(), starts, stops, strict=True):
                    own = found.setdefault(number, Incomplete())
                    getattr(own, name).add(bins.take(slice(start, stop)))
        return found

    def tallies(self, provenance: Provenance) -> LeftOut:
        def tally(pile: PendingBins) -> Tally | None:
            if not pile.pieces:
                return None
            bins = self._merged(PendingBins([replace(piece, groups=None) for piece in pile.pieces]))
            names = [
                "positive_rows",
                "negative_rows",
                *["tp", "fp"] * provenance.design.is_weighted,
            ]
            if provenance.design.needs_squares:
                names += ["tp_squares", "fp_squares", "heaviest"]
            sums = bins.sums | {name: bins.sum(name) for name in names}
            return tally_of(replace(bins, sums=sums), provenance.lower_is_positive)

        return LeftOut(tally(self.unscored), tally(self.unlabelled))

    def to_state(self) -> State:
        piles = {"unscored": self.unscored, "unlabelled": self.unlabelled}
        pieces = {name: list(map(vars, pile.pieces)) for name, pile in piles.items()}
        return {**pieces, "level": self.level}

    @classmethod
    def from_state(cls, state: State) -> Self:
        unscored, unlabelled = (
            PendingBins([Bins(**bins) for bins in state[name]])
            for name in ("unscored", "unlabelled")
        )
        return cls(unscored, unlabelled, state["level"])


def context_for(
    tally: Tally | None,
    provenance: Provenance,
    incomplete: Incomplete,
    whole: Context | None = None,
    n_groups: int = 1,
    members: Members | None = None,
) -> Context:
    """The context of some counted rows and their incomplete ones, perhaps one group of a `whole`.

    A group has no `tally` if none of its rows has a score.
    """
    unscored, unlabelled = left_out = incomplete.tallies(provenance)
    if provenance.nan_policy == "unflagged" and unscored is not None:
        if tally is None:
            assert whole is not None
            none = {name: 0 * totals for name, totals in unscored.sums.items()}
            if unscored.heaviest is not None:
                none["heaviest"] = np.zeros(1)
            tally = Tally(whole.thresholds[-1:], **none, positive_rows=0)
        tally, left_out = tally.followed_by(unscored), LeftOut()
    assert tally is not None
    tally = replace(tally, members=members)
    provenance = replace(provenance, design=provenance.design.fitted(tally))
    if left_out == LeftOut():
        return Context(tally, provenance)
    dropped = _account(Context(tally, provenance), left_out, whole, _CHANCE / n_groups)
    visible = LeftOut(dropped.by_label and unscored, dropped.by_score and unlabelled)
    return Context(tally, replace(provenance, dropped=dropped), left_out=visible)


def _account(kept: Context, left_out: LeftOut, whole: Context | None, chance: float) -> Dropped:
    """A group's rows are not missing at random if the whole's are not, or it shows that itself."""
    design, found = kept.design, Dropped()
    known = Dropped() if whole is None else whole.provenance.dropped
    if left_out.unscored is not None:
        positives = design.positive_rows(left_out.unscored)
        lost = np.array([positives, design.rows_flagged(left_out.unscored, 0) - positives])
        rows = lost + np.array([kept.positive_rows, kept.n_rows - kept.positive_rows])
        first, second = np.nan_to_num(ratio(lost, rows)).tolist()
        is_plain = whole is None and rows.all() and abs(first - second) >= _PLAIN_GAP
        is_visible = is_plain or known.by_label or _pvalue(lost, rows) < chance
        found = Dropped(
            int(lost[0]), int(lost[1]), by_label=(first, second) if is_visible else None
        )
    if left_out.unlabelled is not None:
        scored = Context(left_out.unlabelled, kept.provenance)
        pvalue, by_score = _most_unlike(kept, scored)
        is_visible = known.by_score or pvalue < chance
        found = replace(found, scored=scored.n_rows, by_score=by_score if is_visible else None)
    return found


def _most_unlike(kept: Context, lost: Context) -> tuple[float, tuple[float, float, float]]:
    """Where the shares dropped on two sides of a threshold differ most, and how likely that is."""
    places = np.geomspace(1e-5, 0.5, _PLACES)
    places = np.r_[0, places, 1 - places, 1]
    scores = np.unique(
        np.r_[*(each.thresholds[(places * (len(each) - 1)).astype(int)] for each in (kept, lost))]
    )
    flagged = np.array([each.rows_flagged(each.cuts_at(scores)) for each in (lost, kept)], float)
    unflagged = np.array([[lost.n_rows], [kept.n_rows]]) - flagged
    dropped = np.array([flagged[0], unflagged[0]])
    rows = np.array([flagged.sum(0), unflagged.sum(0)])
    best = int(np.argmax(list(map(_half_g, dropped.T, rows.T))))
    above, below = np.nan_to_num(ratio(dropped, rows))[:, best].tolist()
    pvalue = _pvalue(dropped[:, best], rows[:, best]) * len(scores)
    return pvalue, (float(scores[best]), above, below)


def _pvalue(dropped: Array, rows: Array) -> float:
    """The G-test that two kinds of rows are dropped at one rate."""
    return math.erfc(math.sqrt(_half_g(dropped, rows)))


def _half_g(dropped: Array, rows: Array) -> float:
    seen = np.array([dropped, rows - dropped], float)
    expected = np.outer(seen.sum(axis=1), rows) / rows.sum()
    return max((seen[seen > 0] * np.log(seen[seen > 0] / expected[seen > 0])).sum(), 0)


def cases_of(context: Context) -> list[Context]:
    """The data as it was counted, and then with the dropped rows at their worst and their best."""
    unscored, unlabelled = context.left_out
    if unlabelled is not None:
        return [context, _Completed(context, are_right=False), _Completed(context, are_right=True)]
    return [context] if unscored is None else [context, _Completed(context, are_right=False)]


class _Completed(Context):
    """A context with its dropped rows put back.

    Rows without a score are not flagged. Every decision on a row without a label is wrong, or
    every one is right, and any rate lies between what those two cases give.
    """

    def __init__(self, context: Context, *, are_right: bool) -> None:
        vars(self).update(vars(context), _are_right=are_right)

    _are_right: bool

    def counts_at(self, cuts: Cuts | slice, fp_cuts: Cuts | None = None) -> Counts:
        at = np.arange(*cuts.indices(len(self))) if isinstance(cuts, slice) else cuts
        return self.sample_at(at, fp_cuts).counts()

    def sample_at(
        self, cuts: Cuts, fp_cuts: Cuts | None = None, *, threshold: Numbers = None
    ) -> Sample:
        seen = super().sample_at(cuts, fp_cuts, threshold=threshold)
        unscored, unlabelled = self.left_out
        cells = {name: getattr(seen, name) for name in ("tp", "fp", "fn", "tn")}
        if unscored is not None:
            never_flagged = self.design.sample(unscored, NOTHING, NOTHING)
            cells["fn"] = _join(seen.fn, never_flagged.fn)
            cells["tn"] = _join(seen.tn, never_flagged.tn)
        if unlabelled is not None:
            as_positive, as_negative = (
                self._unlabelled_at(at, threshold)
                for at in (cuts, cuts if fp_cuts is None else fp_cuts)
            )
            added = {"tp": as_positive[0], "tn": as_negative[1]}
            if not self._are_right:
                added = {"fp": as_negative[0], "fn": as_positive[1]}
            cells |= {name: _join(cells[name], rows) for name, rows in added.items()}
        sample = replace(seen, **cells)
        if self.projection is None:
            return sample
        real = sample.tp.total + sample.fn.total, sample.fp.total + sample.tn.total
        positive, negative = (
            np.nan_to_num(ratio(expected, total), nan=1, posinf=1)
            for expected, total in zip(self.projection.totals(*real), real, strict=True)
        )
        return replace(sample, positive_scale=positive, negative_scale=negative)

    def _unlabelled_at(self, at: Cuts, threshold: Numbers) -> tuple[WeightedCount, WeightedCount]:
        """The unlabelled rows that may be flagged, and those that may not be."""
        tally = self.left_out.unlabelled
        assert tally is not None
        strictest = tally.strictest if isinstance(tally, CoarseTally) else tally.thresholds
        scores = self.thresholds[at] if threshold is None else threshold
        some, every = (
            cuts.cuts_at(ends, scores, self.lower_is_positive)
            for ends in (strictest, tally.thresholds)
        )
        if threshold is None:
            some, every = (np.where(at == NOTHING, NOTHING, each) for each in (some, every))
        return self.design.sample(tally, some, some).fp, self.design.sample(tally, every, every).tn


def _join(seen: WeightedCount, more: WeightedCount) -> WeightedCount:
    """Dropped rows show what an unseen one may weigh, where there are any."""
    return seen + replace(more, unit=np.where(more.total > 0, more.effective()[1], 0))
