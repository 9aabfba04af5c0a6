"""Rows that lack a score or a label: counting them, and testing whether they are missing at random.

The method is the G-test of independence in a two-by-two table. Rows without a score are tested for
a dependence on the label. Rows without a label are tested for one on the score, at several
thresholds with a Bonferroni correction. Where none shows, the rows are assumed to be missing at
random, and change nothing. Where one does, `cases.py` makes every claim allow for them.
"""

import math
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from thresholds.core.binning.bins import Bins, PendingBins, count_rows, each_score
from thresholds.core.binning.edges import EXACT, Cap, level_for, on_grid
from thresholds.core.coarse import tally_of
from thresholds.core.metrics import ratio
from thresholds.core.stored import State
from thresholds.core.tally import Array, Members, Tally
from thresholds.decide.context import Context, LeftOut
from thresholds.inputs.provenance import Dropped, Provenance
from thresholds.inputs.rows import Rows

_CHANCE = 0.01  # a dependence that is less likely than this by chance is visible
_PLAIN_GAP = 0.25  # and so is this gap between the classes' shares, on however few rows
_PLACES = 12  # at which the scores are compared, from each end of the sweep
_GRID = Cap(2)  # which keeps the scores of unlabelled rows in bounded memory


@dataclass
class Incomplete:
    """Rows with a label and no score, and rows with a score alone, in a form that adds up."""

    unscored: PendingBins = field(default_factory=PendingBins)
    unlabelled: PendingBins = field(default_factory=PendingBins)
    level: int = EXACT

    @classmethod
    def of(cls, rows: Rows, groups: Array | None = None, column: int = 1) -> Self:
        """Count those of some rows.

        `groups` numbers the rows as given. `column` is the positive one of a score matrix.
        """
        found, partial = cls(), rows.partial
        if partial is None:
            return found
        masked = next(iter(partial.scores.values()))
        scores = masked if masked.ndim == 1 else masked[:, column]
        has_score = ~np.ma.getmaskarray(scores)
        squares = rows.provenance.design.needs_squares

        def add(pending: PendingBins, some: Array, positive: Array, scores: Array) -> None:
            if not some.any():
                return
            weights = None if partial.weights is None else partial.weights[some]
            values = None if partial.values is None else partial.values[some]
            numbers = None if groups is None else groups[partial.places[some]]
            bins = count_rows(
                positive[some], scores[some], each_score, weights, numbers, values, squares=squares
            )
            pending.add(bins)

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

    def _merged(self, pending: PendingBins) -> Bins:
        def divide(ascending: Array) -> Array:
            self.level = level_for(ascending, _GRID, self.level)
            return on_grid(self.level, _GRID, lower_is_positive=False)(ascending)

        return pending.merge(divide, np.result_type(*{piece.low.dtype for piece in pending.pieces}))

    def by_group(self) -> dict[int, "Incomplete"]:
        found: dict[int, Incomplete] = {}
        for name in ("unscored", "unlabelled"):
            if (pending := getattr(self, name)).pieces:
                bins = self._merged(pending)
                numbers, starts = np.unique(np.asarray(bins.groups), return_index=True)
                stops = [*starts[1:], None]
                for number, start, stop in zip(numbers.tolist(), starts, stops, strict=True):
                    own = found.setdefault(number, Incomplete())
                    getattr(own, name).add(bins.take(slice(start, stop)))
        return found

    def tallies(self, provenance: Provenance) -> LeftOut:
        def tally(pending: PendingBins) -> Tally | None:
            if not pending.pieces:
                return None
            bins = self._merged(
                PendingBins([replace(piece, groups=None) for piece in pending.pieces])
            )
            names = ["positive_rows", "negative_rows"]
            if provenance.design.is_weighted:
                names += ["tp", "fp"]
            if provenance.design.needs_squares:
                names += ["tp_squares", "fp_squares", "heaviest"]
            sums = bins.sums | {name: bins.sum(name) for name in names}
            return tally_of(replace(bins, sums=sums), provenance.lower_is_positive)

        return LeftOut(tally(self.unscored), tally(self.unlabelled))

    def to_state(self) -> State:
        kinds = {"unscored": self.unscored, "unlabelled": self.unlabelled}
        pieces = {name: list(map(vars, pending.pieces)) for name, pending in kinds.items()}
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
    """Make the context of some counted rows and their incomplete ones, or of a group in `whole`.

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
    design = provenance.design if whole is None else provenance.design.as_group_of(whole.design)
    provenance = replace(provenance, design=design.fitted(tally))
    if left_out == LeftOut():
        return Context(tally, provenance)
    dropped = _account(Context(tally, provenance), left_out, whole, _CHANCE / n_groups)
    visible = LeftOut(
        unscored if dropped.by_label else None, unlabelled if dropped.by_score else None
    )
    return Context(tally, replace(provenance, dropped=dropped), left_out=visible)


def _account(kept: Context, left_out: LeftOut, whole: Context | None, chance: float) -> Dropped:
    """Test how rows were dropped. A dependence that shows in the `whole` holds in its groups."""
    design, found = kept.design, Dropped()
    known = Dropped() if whole is None else whole.provenance.dropped
    if left_out.unscored is not None:
        positives = design.positive_rows(left_out.unscored)
        lost = np.array([positives, design.rows_flagged(left_out.unscored, 0) - positives])
        rows = lost + np.array([kept.positive_rows, kept.n_rows - kept.positive_rows])
        of_positives, of_negatives = np.nan_to_num(ratio(lost, rows)).tolist()
        is_plain = whole is None and rows.all() and abs(of_positives - of_negatives) >= _PLAIN_GAP
        is_visible = is_plain or known.by_label or _pvalue(lost, rows) < chance
        by_label = (of_positives, of_negatives) if is_visible else None
        found = Dropped(int(lost[0]), int(lost[1]), by_label=by_label)
    if left_out.unlabelled is not None:
        scored = Context(left_out.unlabelled, kept.provenance)
        pvalue, by_score = _most_unlike(kept, scored)
        is_visible = known.by_score or pvalue < chance
        found = replace(found, scored=scored.n_rows, by_score=by_score if is_visible else None)
    return found


def _most_unlike(kept: Context, lost: Context) -> tuple[float, tuple[float, float, float]]:
    """Find the threshold on whose two sides the shares of dropped rows differ most.

    Return the p-value, and then the threshold with the shares on its flagged and its other side.
    """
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
    """Test that two kinds of rows are dropped at one rate. G is chi-squared with one degree."""
    return math.erfc(math.sqrt(_half_g(dropped, rows)))


def _half_g(dropped: Array, rows: Array) -> float:
    seen = np.array([dropped, rows - dropped], float)
    expected = np.outer(seen.sum(axis=1), rows) / rows.sum()
    return max((seen[seen > 0] * np.log(seen[seen > 0] / expected[seen > 0])).sum(), 0)
