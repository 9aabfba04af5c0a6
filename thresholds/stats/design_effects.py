"""How many times more a rate varies because its rows come in clusters: its design effect.

Each side of a rate, its hits and its misses, has its own. It is measured at the threshold, but
never taken to be less than its class shows at ordinary thresholds. A sample that happens to lack a
large cluster of false alarms would otherwise look both better and surer than it is.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from thresholds.core.metrics import CELLS, Cell, Share, ratio
from thresholds.core.tally import Array, Numbers, Tally
from thresholds.stats.binomial import WeightedCount
from thresholds.stats.cluster_sums import equal_clusters

_GROWTH = 1.15  # of a class's count, from one measured cut to the next
_FEWEST_TELLING_ROWS = 10  # as a variance: fewer rows cannot show how alike they are
_FEWEST_TELLING_CLUSTERS = 10  # with fewer, a cluster's rows are taken to be copies
_FEW_SEEN = 6  # in a count of fewer clusters than this, an exact bound has room to spare
_CLASS_OF_CELL = np.array([0, 1, 0, 1])


def measured_cuts(tally: Tally) -> Array:
    """Cuts at which to measure design effects, closest together where any count is small."""
    last = len(tally.tp) - 1
    n_rows = tally.tp[-1] + tally.fp[-1] if tally.rows is None else tally.rows[-1]
    shares = 0.5 / _GROWTH ** np.arange(1 + np.log(n_rows) / np.log(_GROWTH))
    found = [np.array([0, max(last - 1, 0), last])]
    for totals in (tally.tp, tally.fp):
        marks = np.r_[shares, 1 - shares] * totals[-1]
        marks = np.ceil(marks).astype(totals.dtype) if totals.dtype.kind == "i" else marks
        found.append(totals.searchsorted(marks).clip(max=last))
    return np.unique(np.concatenate(found))


@dataclass(frozen=True, eq=False)
class DesignEffects:
    """The four cells at the measured cuts, and which of those cuts enclose the ones asked about."""

    totals: Array
    squares: Array  # the variances that they would have in independent rows
    products: Array  # see `sums.cell_products`
    usual: Array  # for each class, the effect at ordinary thresholds
    caution: Array  # for each class, a factor for the error in measuring an effect
    unseen: Array  # for each class, the rows in an unseen cluster: alone, and beside the other
    skew: Array  # for each class, how many times heavier than the usual an unseen cluster can be
    first: Numbers = 0
    last: Numbers = 0

    @classmethod
    def measure(cls, totals: Array, squares: Array, products: Array, sizes: Array) -> Self:
        """`sizes` has each cluster's positives and negatives. The last cut flags every row."""
        # The size of the average row's cluster, which is also the effect of exact copies.
        most = np.maximum(_over(products[-1].diagonal(), squares[-1])[:2], 1)
        seen = np.array([_usual_effect(totals, squares, products, own) for own in (0, 1)])
        is_thin = np.count_nonzero(sizes, axis=1) < _FEWEST_TELLING_CLUSTERS
        usual = np.where(is_thin | np.isnan(seen), most, seen.clip(1))
        # Student's t in place of the normal, as Korn and Graubard (1998) have it, to first order.
        caution = 1 + 4 * (1 - 1 / most) / np.maximum(equal_clusters(sizes) - 1, 1)
        # Among n clusters, Gaffke's bound makes the unseen one up to 1 + 3 / (n - 1) times larger.
        unseen = most * (1 + 3 * caution) / 4
        # A class that was hardly seen may come in clusters as large as the other's.
        of_any_class = np.where(is_thin, products[-1].sum() / squares[-1].sum(), 0)
        unseen = np.array([unseen, np.maximum(unseen, of_any_class)])
        squared = sizes**2
        unequal = _over(np.vecdot(squared, sizes) * sizes.sum(axis=1), squared.sum(axis=1) ** 2)
        # Doubled, because a sample that lacks a large cluster also looks more equal than it should.
        skew = 1 + 2 * (unequal.clip(1) - 1) * (1 - 1 / usual)
        return cls(totals, squares, products, usual * caution, caution, unseen, skew)

    def between(self, first: Numbers, last: Numbers) -> Self:
        """For the cuts from one measured cut to another. Only those are kept for a single point."""
        if np.ndim(first):
            return replace(self, first=first, last=last)
        kept = {
            name: getattr(self, name)[first : last + 1]
            for name in ("totals", "squares", "products")
        }
        return replace(self, **kept, first=0, last=int(last - first))

    def usual_for(self, cell: Cell) -> float:
        """The least effect on a cell: that of its class at ordinary thresholds."""
        return self.usual[_CLASS_OF_CELL[CELLS.index(cell)]]

    def unseen_for(self, cell: Cell, mixes_classes: bool) -> float:
        """The rows that a cell would gain from an unseen cluster that fell wholly in it."""
        return self.unseen[int(mixes_classes), _CLASS_OF_CELL[CELLS.index(cell)]]

    def skewed(self, count: WeightedCount, cells: Sequence[Cell]) -> WeightedCount:
        """A count whose unseen cluster is one of the large ones, once many have been seen.

        Where sizes differ, a count that came out low most likely lacks a large cluster. The weight
        that corrects for that is the sum of the sizes' cubes over that of their squares.
        """
        skew = self.skew[_CLASS_OF_CELL[np.isin(CELLS, cells)]].max()
        unit = np.clip(2 * count.total / _FEW_SEEN - count.unit, count.unit, skew * count.unit)
        return replace(count, unit=unit)

    def measured(self, share: Share, scales: Array, by_class: bool) -> list[Numbers]:
        """The largest effect on the hits, and on the misses, among the enclosing cuts.

        `by_class` is for a projection that divides each count by its class's total.
        """
        sides = [np.isin(CELLS, side) for side in (share.hits, share.misses)]
        hits, misses = (self._log_slopes(side * scales[_CLASS_OF_CELL], by_class) for side in sides)
        effects = []
        for side, own, other in [(sides[0], hits, misses), (sides[1], misses, hits)]:
            # Clusters that hold both hits and misses move them together, which steadies the rate.
            together, apart = _covariances(self.products, self.squares, own, own - other)
            effect = np.where(apart > 1e-20, ratio(together, apart), 0)
            effects.append(self._largest(effect) * self.caution[_CLASS_OF_CELL[side]].max())
        return effects

    def _log_slopes(self, amounts: Array, by_class: bool) -> Array:
        """How the logarithm of a weighted sum of cells moves with each cell."""
        slopes = _over(amounts, self.totals @ amounts[:, None])
        if not by_class:
            return slopes
        part, whole = (each[:, :2] + each[:, 2:] for each in (slopes * self.totals, self.totals))
        return slopes - _over(part, whole)[:, _CLASS_OF_CELL]

    def _largest(self, values: Array) -> Numbers:
        ends = np.stack([self.first, self.last + 1], axis=-1)
        return np.maximum.reduceat(np.append(values, 0), ends.ravel()).reshape(ends.shape)[..., 0]


def _usual_effect(totals: Array, squares: Array, products: Array, own: int) -> float:
    """The effect on the share of a class that is flagged, averaged over that share.

    NaN if so few rows differ in score that their likeness does not show.
    """
    flagged, slopes = _over(totals[:, own], totals[-1, own]), np.zeros(totals.shape)
    slopes[:, own], slopes[:, own + 2] = 1 - flagged, -flagged
    together, apart = _covariances(products, squares, slopes, slopes)
    if apart.max() <= _FEWEST_TELLING_ROWS * _over(squares[-1, own], totals[-1, own]) ** 2:
        return np.nan
    steps = np.diff(flagged, prepend=0)
    steps[:-1] += steps[1:]
    return steps @ together / (steps @ apart)


def _covariances(products: Array, squares: Array, one: Array, other: Array) -> tuple[Array, Array]:
    """Of two weighted sums of cells at each cut: in these clusters, and in independent rows."""
    return np.einsum("ci,cij,cj->c", one, products, other), (one * squares * other).sum(axis=1)


def _over(top: Array, bottom: Array) -> Array:
    return top / np.where(bottom > 0, bottom, np.inf)
